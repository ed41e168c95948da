-- One row per compaction of the main thread's context: its boundary, its summary, or both.
select session_id, step, min(line) as line
from events
where agent_id is null and kind in ('compaction', 'summary')
group by session_id, step
