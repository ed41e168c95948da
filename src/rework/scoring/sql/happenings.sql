-- One row per prompt, compaction and step with edits of one session, with its private text.
select line, step, if(is_prompt, 'prompt', 'compaction') as what, text
from events
where session_id = $session and agent_id is null and (is_prompt or kind = 'compaction')
union all
select min(line), step, 'edit', string_agg(distinct file, ', ' order by file)
from touches
where session_id = $session and agent_id is null and via = 'tool' and action = 'edit'
group by step
order by all
