-- One row per whole window after the baseline: its tokens per edit, as a multiple of the baseline.
-- A row with no score says why its session is not computable.
with spending as (
    select
        session_id,
        (step - 1) // $window_steps as number,
        max(step) as step,
        max(last_line) as line,
        sum(output_tokens + input_tokens + cache_creation_tokens) as tokens
    from steps
    group by session_id, number
    having count(*) = $window_steps
),

edits as (
    select
        session_id,
        (step - 1) // $window_steps as number,
        count(*) as progress,
        list(file) as files
    from touches
    where via = 'tool' and action = 'edit'
    group by session_id, number
),

-- A window's progress is known once its last attempt to edit has succeeded or failed.
attempts as (
    select session_id, (step - 1) // $window_steps as number, max(result_line) as line
    from calls
    where tool_class = 'edit'
    group by session_id, number
),

windows as (
    select
        session_id,
        number,
        spending.step,
        max(greatest(spending.line, attempts.line)) over so_far as line,
        tokens,
        progress,
        files,
        count(progress) over so_far as count_with_progress
    from spending
    left join edits using (session_id, number)
    left join attempts using (session_id, number)
    window so_far as (partition by session_id order by number)
),

baselines as (
    select session_id, max(number) as last_number, median(tokens / progress) as baseline
    from windows
    where progress is not null and count_with_progress <= $baseline_windows
    group by session_id
    having count(*) = $baseline_windows
),

scores as (
    select
        session_id,
        step,
        line,
        tokens / greatest(progress, $min_progress) / baseline as score,
        files
    from windows
    inner join baselines using (session_id)
    where number > last_number and baseline > 0
),

reasons as (
    select
        session_id,
        case
            when baseline is null then 'too few windows with progress'
            when baseline > 0 then 'no window after the baseline'
            else 'no tokens in the baseline'
        end as reason
    from sessions
    left join baselines using (session_id)
    anti join scores using (session_id)
)

select * from scores
union all by name
select * from reasons
