-- Our reading of agentsview's retry.
-- One row per call: the length of the run of identical calls that it ends.
with numbered as (
    select
        session_id,
        step,
        line,
        row_number() over in_order as number,
        repeat_key = lag(repeat_key) over in_order as is_repeat
    from calls
    window in_order as (partition by session_id order by line, block)
)

select session_id, step, line, number - max(if(is_repeat, 1, number)) over so_far + 1 as score
from numbered
window so_far as (partition by session_id order by number rows unbounded preceding)
