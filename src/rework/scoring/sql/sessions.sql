-- One row per session: its label, and what else scoring needs of it. No metric reads this.
with stepped as (
    select
        session_id,
        bool_or(is_undercounted) as is_undercounted,
        max(step) filter (where line < cause_line) as cause_step,
        max(step) filter (where line < discovery_line) as discovery_step
    from steps
    left join labels using (session_id)
    group by session_id
),

touched as (
    select
        session_id,
        bool_or(in_declared_scope is not null) as is_declared,
        min(step) filter (where action = 'edit' and via = 'tool') as first_edit_step,
        min(line) filter (where action = 'edit' and via = 'tool') as first_edit_line
    from touches
    where agent_id is null
    group by session_id
)

select
    sessions.*,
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
left join touched using (session_id)
order by session_id
