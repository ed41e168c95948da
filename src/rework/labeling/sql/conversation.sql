-- One row per main-thread event of the given sessions that a digest or a trace can draw on.
select * replace (
    strftime(timestamp, '%Y-%m-%dT%H:%M:%SZ') as timestamp,
    case when type <> 'tool_use' or revert is not null then text end as text
)
from events
where
    session_id in (select unnest($session_ids))
    and agent_id is null
    and (type in ('user', 'tool_use') or (type = 'assistant' and kind = 'text'))
order by session_id, line, block
