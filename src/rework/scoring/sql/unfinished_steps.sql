-- One row per rework session: the first step that has a line at or after the discovery line.
-- A rejected edit or a revert command surfaces rework in the middle of a step.
select session_id, min(step)::bigint as unfinished_step
from events
join labels using (session_id)
where agent_id is null
    and line >= discovery_line
    and (type = 'assistant' or tool_class is not null)
group by session_id
