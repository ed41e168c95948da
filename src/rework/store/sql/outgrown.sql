-- One row per labelled session that has gone on past the lines that its label covers.
select distinct session_id, lines_seen
from labels
inner join events using (session_id)
where agent_id is null and line > lines_seen and (is_prompt or origin = 'model')
