-- Our reading of agentsview's edit churn.
-- One row per edit: the edits of its file within the last $window_steps, up to this one.
select
    session_id,
    step,
    line,
    count(*) over earlier_steps + row_number() over this_step as score
from touches
where via = 'tool' and action = 'edit' and file is not null
window
    earlier_steps as (
        partition by session_id, file order by step
        range between $window_steps - 1 preceding and 1 preceding
    ),
    this_step as (partition by session_id, file, step order by line, block, position)
