-- One row per main-thread event of the given sessions that a digest or a trace can draw on.
select
    session_id, agent_id, line, block, step, type, origin, kind, is_prompt,
    strftime(timestamp, '%Y-%m-%dT%H:%M:%SZ') as timestamp,
    outcome, path, action, command_classes, revert, is_rewind, has_image,
    case when type <> 'tool_use' or revert is not null then text end as text
from own.events
where
    session_id in (select unnest($session_ids))
    and agent_id is null
    and (
        is_prompt
        or kind in ('text', 'interruption', 'rollback', 'shell')
        or (
            type = 'tool_use'
            and (action = 'edit' or revert is not null or 'commit' in command_classes)
        )
    )
order by session_id, line, block
