-- One row per step that makes a call, from the first edit on: six weighted terms of ln(1 + count).
-- A row with no score says why its session is not computable.
with edits as (
    select
        session_id,
        step,
        file_class,
        not exists (
            from planned_paths as plan
            where plan.session_id = touches.session_id and plan.line <= touches.line
                and contains('/' || touches.file || '/', '/' || plan.path || '/')
        ) as is_unplanned
    from touches
    where action = 'edit' and place = 'project'
),

-- What each step adds. A prompt bears the number of the step before it.
additions as (
    select session_id, step, 1 as edit, (file_class = 'ui')::int as ui_edit,
        is_unplanned::int as unplanned
    from edits
    union all by name
    select
        session_id,
        step,
        result_line,
        (tool_class = 'browser' or list_contains(command_classes, 'browser'))::int as look,
        (
            list_has_any(command_classes, ['test', 'lint', 'build'])
            and (outcome = 'failed' or shows_failure)
        )::int as failed_check
    from calls
    union all by name
    select session_id, step + 1 as step, 1 as prompt from prompts
    union all by name
    select session_id, step, lines_rewritten from lineage where link = 'file'
),

by_step as (
    select
        session_id,
        step,
        greatest(last_line, max(result_line)) as line,
        calls = 0 as is_hand_over,
        coalesce(cue = 'try_it', false) as is_try_it,
        coalesce(sum(columns(additions.* exclude (session_id, step, result_line))), 0)
    from steps
    left join additions using (session_id, step)
    group by session_id, step, last_line, calls, cue
),

numbered as (
    select
        *,
        count_if(is_hand_over) over so_far - is_hand_over::int as turn,
        count_if(look > 0) over so_far as looks
    from by_step
    window so_far as (partition by session_id order by step)
),

turns as (
    select
        *,
        sum(edit) over (partition by session_id, turn order by step) as turn_edits,
        sum(ui_edit) over (partition by session_id, looks order by step) as unseen_ui_edits
    from numbered
),

scores as (
    select
        session_id,
        step,
        max(line) over so_far as line,
        $asks_to_try * ln(1 + count_if(is_try_it and turn_edits > 0) over so_far)
        + $unseen_ui_edits * ln(1 + unseen_ui_edits)
        + $failed_checks * ln(1 + sum(failed_check) over so_far)
        + $earlier_lines_rewritten * ln(1 + sum(lines_rewritten) over so_far)
        + $unplanned_edits * ln(1 + sum(unplanned) over so_far)
        + $prompts_so_far * ln(1 + sum(prompt) over so_far) as score
    from turns
    window so_far as (partition by session_id order by step)
    qualify not is_hand_over and sum(edit) over so_far > 0
)

select * from scores
union all by name
select session_id, 'no edit in the project' as reason
from sessions
anti join scores using (session_id)
