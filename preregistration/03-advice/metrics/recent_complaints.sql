-- How much the session's prompts so far, this delivery's own among them, looked like complaints.
-- Each prompt's trace points give its chance of raising rework, and older prompts count for less.
with prompts_so_far as (
    select
        1 / (1 + exp(($even_odds - points) / $points_per_log_odds)) as likelihood,
        row_number() over (order by line desc) - 1 as age
    from traces
)

select sum(likelihood * $fading ** age)
from prompts_so_far
