-- Our reading of agentsview's failure streak, which is also claude-doctor's error loop.
-- One row per call that ran: the length of the run of failures that it ends.
with numbered as (
    select
        session_id,
        step,
        result_line as line,
        outcome,
        row_number() over (partition by session_id order by result_line, calls.line, block) as number
    from calls
    where outcome in ('ok', 'failed')
)

select session_id, step, line, number - max(if(outcome = 'ok', number, 0)) over so_far as score
from numbered
window so_far as (partition by session_id order by number rows unbounded preceding)
