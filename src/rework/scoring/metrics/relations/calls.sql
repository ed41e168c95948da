-- One row per tool call of the main thread. Its outcome and result are known from `result_line`.
with results as (
    select
        session_id,
        line,
        call_id,
        min(repeat_key) as result_key,
        bool_or(cue = 'failing') as shows_failure
    from events
    where agent_id is null and type in ('tool_result', 'error') and call_id is not null
    group by session_id, line, call_id
)

select
    calls.session_id, step, calls.line, block, tool, tool_class, action, path, command_classes,
    characters, repeat_key, result_line,
    -- The person's no is a trace, so it reads like any other call that did not run.
    if(outcome in ('rejected', 'denied', 'cancelled'), 'not_run', outcome::varchar) as outcome,
    if(outcome in ('ok', 'failed'), result_key, null) as result_key,
    coalesce(outcome in ('ok', 'failed') and shows_failure, false) as shows_failure
from events as calls
left join results
    on results.session_id = calls.session_id
    and results.line = calls.result_line
    and results.call_id = calls.call_id
where agent_id is null and type = 'tool_use'
