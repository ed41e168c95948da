-- Our reading of CodeBurn's retry: edit a file, run a shell command, edit it again.
-- One row per edit: the retries so far. An edit after a new prompt starts afresh.
with moments as (
    select session_id, step, line, block, position, file, 'edit' as what
    from touches
    where via = 'tool' and action = 'edit' and file is not null
    union all by name
    select session_id, result_line as line, 'shell' as what
    from calls
    where tool_class = 'shell' and outcome in ('ok', 'failed')
    union all by name
    select session_id, line, 'prompt' as what
    from prompts
),

edits as (
    select
        *,
        max(if(what = 'shell', line, 0)) over so_far as shell_line,
        max(if(what = 'prompt', line, 0)) over so_far as prompt_line
    from moments
    window so_far as (partition by session_id order by line, what rows unbounded preceding)
    qualify what = 'edit'
),

retries as (
    select *, lag(line) over same_file between prompt_line and shell_line as is_retry
    from edits
    window same_file as (partition by session_id, file order by line, block, position)
)

select session_id, step, line, count(*) filter (where is_retry) over so_far as score
from retries
window so_far as (partition by session_id order by line, block, position rows unbounded preceding)
