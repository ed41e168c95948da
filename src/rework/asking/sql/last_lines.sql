-- One row per session: the last line at which the person or the agent said or did anything.
select session_id, max(line) as line
from events
where agent_id is null and (is_prompt or origin = 'model')
group by session_id
