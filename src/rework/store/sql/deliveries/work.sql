-- One row per response and per change of a project's file, at a line of the main thread.
-- A subagent that no call names has a place only if it wrote into the main log itself.
with own_lines as (
    select
        session_id,
        agent_id,
        step,
        line,
        false as is_change,
        active_seconds,
        list_sum([input_tokens, output_tokens, cache_creation_tokens]::double[]) as tokens,
        is_undercounted or input_tokens is null or output_tokens is null as is_undercounted
    from responses
    union all by name
    select session_id, agent_id, step, line, true as is_change
    from touches
    where action = 'edit' and place = 'project'
)

select
    own_lines.* replace (coalesce(delegations.line, own_lines.line) as line)
from own_lines
asof left join parts.delegations as delegations
    on own_lines.session_id = delegations.session_id
    and own_lines.agent_id = delegations.agent_id
    and own_lines.step > delegations.after_step
left join logs on own_lines.session_id = logs.session_id and own_lines.agent_id = logs.agent_id
where delegations.line is not null or logs.agent_id is null
