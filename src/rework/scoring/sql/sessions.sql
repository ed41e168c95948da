-- One row per session: its label, and what else scoring needs of it. No metric reads this.
-- A session that has gone on since it was labelled counts as far as its label's giver saw it.
with stepped as (
    select
        session_id,
        count(*) as seen_steps,
        arg_max(calls, step) > 0 as is_cut_mid_turn,
        bool_or(is_undercounted) as is_undercounted,
        max(step) filter (where line < cause_line) as cause_step,
        max(step) filter (where line < discovery_line) as discovery_step
    from steps
    left join labels using (session_id)
    where line <= coalesce(lines_seen, line)
    group by session_id
),

prompted as (
    select session_id, count(*) as seen_prompts, count(*) filter (origin = 'human') as seen_typed
    from events
    inner join labels using (session_id)
    where agent_id is null and is_prompt and line <= lines_seen
    group by session_id
),

touched as (
    select
        session_id,
        count(*) filter (action = 'edit' and via = 'tool') as seen_edits,
        bool_or(in_declared_scope is not null) as is_declared,
        min(step) filter (where action = 'edit' and via = 'tool') as first_edit_step,
        min(line) filter (where action = 'edit' and via = 'tool') as first_edit_line
    from touches
    left join labels using (session_id)
    where agent_id is null and line <= coalesce(lines_seen, line)
    group by session_id
)

select
    sessions.* replace (
        least(lines, lines_seen) as lines,
        if(lines > lines_seen, coalesce(seen_steps, 0), sessions.steps) as steps,
        if(lines > lines_seen, coalesce(seen_prompts, 0), prompts) as prompts,
        if(lines > lines_seen, coalesce(seen_typed, 0), human_prompts) as human_prompts,
        if(lines > lines_seen, coalesce(seen_edits, 0), edits) as edits,
        if(lines > lines_seen, coalesce(is_cut_mid_turn, false), ends_mid_turn) as ends_mid_turn
    ),
    label, labels.kind, size, labelled_by, cause_line, discovery_line,
    coalesce(cause_is_earlier, false) as cause_is_earlier,
    coalesce(is_undercounted, false) as is_undercounted,
    case
        when is_declared then 'declared'
        when session_id in (select session_id from planned_paths) then 'inferred'
        else 'none'
    end as scope,
    first_edit_step,
    first_edit_line,
    if(cause_line > 0, coalesce(cause_step, 0), null) as cause_step,
    if(discovery_line > 0, coalesce(discovery_step, 0), null) as discovery_step
from sessions
left join labels using (session_id)
left join stepped using (session_id)
left join prompted using (session_id)
left join touched using (session_id)
order by session_id
