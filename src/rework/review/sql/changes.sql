-- One row per change of a project's file, at its line of the main thread.
select distinct touches.session_id, coalesce(delegations.line, touches.line) as line, file
from touches
asof left join parts.delegations as delegations
    on touches.session_id = delegations.session_id
    and touches.agent_id = delegations.agent_id
    and touches.step > delegations.after_step
where action = 'edit' and place = 'project' and (touches.agent_id is null or delegations.line is not null)
order by all
