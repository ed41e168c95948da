-- One row per hand-over, from the first edit on: six weighted terms of ln(1 + count).
-- A row with no score says why its session is not computable.

-- What each step adds. A prompt bears the number of the step before it.
with additions as (
    select session_id, step, 1 as edit, (via = 'shell')::int as shell_edit,
        lines_added + lines_removed as lines_changed
    from touches
    where action = 'edit' and place = 'project'
    union all by name
    select session_id, step, result_line, list_contains(command_classes, 'commit')::int as commit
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
        count_if(is_hand_over) over (partition by session_id order by step)
        - is_hand_over::int as turn
    from by_step
),

turns as (
    select
        *,
        sum(edit) over this_turn as turn_edits,
        sum(lines_changed) over this_turn as lines_in_turn
    from numbered
    window this_turn as (partition by session_id, turn order by step)
),

scores as (
    select
        session_id,
        step,
        max(line) over so_far as line,
        $asks_to_try * ln(1 + count_if(is_try_it and turn_edits > 0) over so_far)
        + $earlier_lines_rewritten * ln(1 + sum(lines_rewritten) over so_far)
        + $lines_in_turn * ln(1 + lines_in_turn)
        + $commits * ln(1 + sum(commit) over so_far)
        + $prompts_so_far * ln(1 + sum(prompt) over so_far)
        + $shell_edits * ln(1 + sum(shell_edit) over so_far) as score
    from turns
    window so_far as (partition by session_id order by step)
    qualify is_hand_over and sum(edit) over so_far > 0
)

select * from scores
union all by name
select session_id, 'no hand-over after an edit' as reason
from sessions
anti join scores using (session_id)
