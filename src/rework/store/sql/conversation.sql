-- One row per event of the given sessions that a digest or a trace can draw on. A subagent's
-- revert has no line in the main thread, so it stands behind that thread's last call before it.
with given as not materialized (
    from own.events
    where session_id in (select unnest($session_ids))
),

main_thread as (
    from given
    where
        agent_id is null
        and (
            is_prompt
            or kind in ('text', 'interruption', 'rollback', 'shell')
            or (
                type = 'tool_use'
                and (action = 'edit' or revert is not null or 'commit' in command_classes)
            )
        )
),

subagent_reverts as (
    from given
    where agent_id is not null and type = 'tool_use' and (action = 'edit' or revert is not null)
    -- Like the main agent within its turn, a subagent may try things and drop them.
    qualify revert is not null and (
        revert in ('revert', 'reset')
        or count(*) filter (revert is null)
            over (partition by session_id, agent_id order by line, block) = 0
    )
),

calls as (
    select session_id, timestamp, max(line) as line, max(step) as step
    from given
    where agent_id is null and type = 'tool_use'
    group by session_id, timestamp
),

placed_reverts as (
    select reverts.* replace (
        calls.line as line,
        calls.step as step,
        1000 + row_number() over (
            partition by calls.session_id order by reverts.timestamp, agent_id, reverts.line, block
        ) as block
    )
    from subagent_reverts as reverts
    asof inner join calls
        on reverts.session_id = calls.session_id and reverts.timestamp >= calls.timestamp
)

select
    session_id, agent_id, line, block, step, type, origin, kind, is_prompt,
    strftime(timestamp, '%Y-%m-%dT%H:%M:%SZ') as timestamp,
    outcome, path, action, command_classes, revert, is_rewind, has_image,
    case when type <> 'tool_use' or revert is not null then text end as text
from (from main_thread union all by name from placed_reverts)
order by session_id, line, block
