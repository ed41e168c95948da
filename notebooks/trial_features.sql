-- One row per step from a session's first edit on, with every feature that the search tried.
-- It runs as a metric does: over the allow-listed relations, using nothing after its step.
-- A turn runs from one hand-over to the next. Code is any edited file that is no document.
with edits as (
    select
        *,
        file_class <> 'doc' as is_code,
        coalesce(lines_added + lines_removed, 0) as lines_changed,
        row_number() over same_file as count_on_file,
        coalesce(abs(start_line - lag(start_line) over same_file) <= 10, false) as is_same_region,
        lag(line) over same_file as previous_line
    from touches
    where action = 'edit' and place = 'project'
    window same_file as (partition by session_id, file order by line, block, position)
),

plan_cover as (
    select edits.session_id, edits.line, edits.file
    from edits
    semi join planned_paths as plan
        on edits.session_id = plan.session_id and plan.line <= edits.line
        and contains('/' || edits.file || '/', '/' || plan.path || '/')
),

edit_steps as (
    select
        session_id,
        step,
        count(*) as edits,
        count_if(is_code) as code_edits,
        count_if(file_class = 'ui') as ui_edits,
        count_if(file_class = 'test') as test_edits,
        count_if(file_class = 'config') as config_edits,
        count_if(via = 'shell') as shell_edits,
        count_if(count_on_file = 1) as files,
        count_if(is_new) as new_files,
        count_if(is_same_region) as same_regions,
        count_if(plan_cover.file is null) as unplanned,
        count_if(previous_line < prompts.line) as reopened,
        max(count_on_file) as most_on_file,
        sum(lines_changed) as lines_changed,
        sum(lines_undone) as lines_undone
    from edits
    left join (select distinct * from plan_cover) as plan_cover using (session_id, line, file)
    asof left join (select distinct session_id, line from prompts) as prompts using (session_id, line)
    group by session_id, step
),

numbered_calls as (
    select
        *,
        coalesce(list_has_any(command_classes, ['test', 'lint', 'build']), false) as is_check,
        coalesce(outcome = 'failed' or shows_failure, false) as is_failure,
        row_number() over (partition by session_id, repeat_key order by line, block) > 1 as is_repeat
    from calls
),

call_steps as (
    select
        session_id,
        step,
        max(result_line) as line,
        count_if(list_contains(command_classes, 'test')) as tests,
        count_if(list_has_any(command_classes, ['run', 'http'])) as runs,
        count_if(tool_class = 'browser' or list_contains(command_classes, 'browser')) as looks,
        count_if(list_contains(command_classes, 'commit')) as commits,
        count_if(is_check) as checks,
        count_if(is_check and is_failure) as failed_checks,
        count_if(is_failure) as failures,
        count_if(tool_class = 'edit' and is_failure) as failed_edits,
        count_if(tool_class = 'shell' and is_repeat) as repeated_commands,
        count_if(tool_class in ('read', 'search')) as reads,
        count_if(tool_class = 'agent') as subagents,
        count_if(tool_class = 'web') as lookups
    from numbered_calls
    group by session_id, step
),

-- A prompt bears the number of the step before it, and is first known at the next.
prompt_steps as (
    select
        session_id,
        step + 1 as step,
        count(*) as prompts,
        count_if(origin = 'plan') as handoffs,
        sum(characters) as asked
    from prompts
    group by all
),

lineage_steps as (
    select
        session_id,
        greatest(step, 1) as step,
        sum(lines_rewritten) as lines_rewritten,
        count(distinct line) filter (where link = 'file' and hours_between < 24) as recent_edits,
        count(distinct earlier_session_id) filter (where link = 'file') as earlier_editors,
        count_if(link = 'project' and hours_between < 1) as follows_closely
    from lineage
    group by all
),

joined as (
    select
        session_id,
        step,
        greatest(steps.last_line, call_steps.line) as line,
        steps.calls = 0 as is_hand_over,
        coalesce(steps.cue::varchar, '') as cue,
        steps.characters as said,
        input_tokens + cache_creation_tokens + cache_read_tokens as context_tokens,
        coalesce(columns(edit_steps.* exclude (session_id, step)), 0),
        coalesce(columns(call_steps.* exclude (session_id, step, line)), 0),
        coalesce(columns(prompt_steps.* exclude (session_id, step)), 0),
        coalesce(columns(lineage_steps.* exclude (session_id, step)), 0)
    from steps
    left join edit_steps using (session_id, step)
    left join call_steps using (session_id, step)
    left join prompt_steps using (session_id, step)
    left join lineage_steps using (session_id, step)
),

marked as (
    select
        *,
        count_if(is_hand_over) over so_far - is_hand_over::int as turn,
        count_if(checks + runs + looks > 0) over so_far as any_check_number,
        count_if(tests + runs + looks > 0) over so_far as execution_number,
        count_if(looks > 0) over so_far as look_number,
        last(if(checks > 0, failed_checks > 0, null) ignore nulls) over so_far as is_failing,
        last(nullif(asked, 0) ignore nulls) over so_far as last_asked
    from joined
    window so_far as (partition by session_id order by step)
),

turned as (
    select
        *,
        sum(edits) over this_turn as turn_edits,
        sum(tests + runs + looks) over this_turn as turn_executions
    from marked
    window this_turn as (partition by session_id, turn order by step)
)

select
    session_id,
    step,
    max(line) over so_far as line,
    is_hand_over,
    -- Was it checked?
    sum(code_edits) over (partition by session_id, any_check_number order by step) as unchecked_edits,
    sum(code_edits) over (partition by session_id, execution_number order by step) as unrun_edits,
    sum(ui_edits) over (partition by session_id, look_number order by step) as unseen_ui_edits,
    coalesce(is_failing, false)::int as last_check_failed,
    sum(failed_checks) over so_far as failed_checks,
    sum(if(is_failing, test_edits, 0)) over so_far as test_edits_while_failing,
    sum(if(turn_executions = 0, code_edits - new_files, 0)) over this_turn as edits_before_a_run,
    sum(code_edits - test_edits) over so_far / (1 + sum(test_edits) over so_far) as code_per_test_edit,
    sum(code_edits) over so_far / (1 + sum(tests) over so_far) as edits_per_test_run,
    count_if(cue = 'try_it' and turn_edits > 0) over so_far as asks_to_try,
    count_if(cue = 'question') over so_far as closing_questions,
    -- Is it going in circles?
    sum(lines_undone) over so_far as own_lines_undone,
    sum(lines_undone) over this_turn as own_lines_undone_in_turn,
    sum(same_regions) over so_far as region_returns,
    max(most_on_file) over so_far as edits_of_one_file,
    sum(reopened) over so_far as files_reopened,
    sum(repeated_commands) over so_far as repeated_commands,
    sum(failed_edits) over so_far as failed_edits,
    sum(failures) over so_far as failed_calls,
    sum(lookups) over so_far as web_lookups,
    -- How big is it, and for how thin a request?
    sum(lines_changed) over this_turn as lines_in_turn,
    sum(lines_changed) over this_turn / (20 + coalesce(last_asked, 0)) as lines_per_request_character,
    sum(lines_changed) over so_far as lines_changed,
    sum(files) over so_far as files_edited,
    sum(new_files) over so_far as new_files,
    sum(unplanned) over so_far as unplanned_edits,
    sum(ui_edits) over so_far / sum(edits) over so_far as ui_share,
    sum(config_edits) over so_far / sum(edits) over so_far as config_share,
    sum(code_edits) over so_far / sum(edits) over so_far as code_share,
    sum(shell_edits) over so_far as shell_edits,
    sum(reads) over this_turn / (1 + turn_edits) as reads_per_edit,
    sum(subagents) over so_far as subagents,
    sum(commits) over so_far as commits,
    sum(handoffs) over so_far as plan_handoffs,
    coalesce(last_asked, 0) as request_characters,
    said as response_characters,
    -- Does it take up an earlier session's work?
    sum(lines_rewritten) over so_far as earlier_lines_rewritten,
    sum(recent_edits) over so_far as edits_of_recent_files,
    max(earlier_editors) over so_far as earlier_editors,
    max(follows_closely) over so_far as follows_within_an_hour,
    -- Mere exposure, for comparison.
    step as steps_so_far,
    count(*) over this_turn as steps_in_turn,
    context_tokens,
    sum(prompts) over so_far as prompts_so_far,
    count_if(is_hand_over and turn_edits > 0) over so_far as deliveries
from turned
window
    so_far as (partition by session_id order by step),
    this_turn as (partition by session_id, turn order by step)
qualify sum(edits) over so_far > 0
