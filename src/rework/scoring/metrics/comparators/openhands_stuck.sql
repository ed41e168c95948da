-- Our reading of OpenHands' stuck detector, which looks back as far as the last prompt.
-- One row per call that ran: the longest of three runs, each as a share of its limit.
with ran as (
    select calls.*, prompts.line as prompt_line
    from calls
    asof left join prompts on calls.session_id = prompts.session_id and calls.line > prompts.line
    where outcome in ('ok', 'failed')
),

compared as (
    select
        session_id,
        prompt_line,
        step,
        result_line as line,
        outcome = 'failed' as is_failure,
        row_number() over in_order as number,
        repeat_key = lag(repeat_key) over in_order as is_same_call,
        result_key = lag(result_key) over in_order as is_same_result,
        repeat_key = lag(repeat_key, 2) over in_order
            and result_key = lag(result_key, 2) over in_order as is_return
    from ran
    window in_order as (partition by session_id, prompt_line order by result_line, ran.line, block)
),

-- For each run, the number of the last call before it.
runs as (
    select
        *,
        max(if(is_same_call and is_same_result, 0, number - 1)) over so_far as before_repeats,
        max(if(is_failure, if(is_same_call, 0, number - 1), number)) over so_far as before_failures,
        max(if(is_same_call, number - 1, if(is_return, 0, number - 2))) over so_far as before_turns
    from compared
    window so_far as (partition by session_id, prompt_line order by number rows unbounded preceding)
)

select
    session_id,
    step,
    line,
    greatest(
        (number - before_repeats) / $repeats,
        (number - before_failures) / $failures,
        (number - greatest(before_turns, 0)) / $alternations
    ) as score
from runs
