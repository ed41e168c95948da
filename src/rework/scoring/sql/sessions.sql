-- One row per session: what scoring needs of it beside its label. No metric reads this.
with points as (
    select unnest(
        from_json($points, '[{"id": "VARCHAR", "cause": "BIGINT", "discovery": "BIGINT"}]'),
        recursive := true
    )
),

stepped as (
    select
        session_id,
        bool_or(is_undercounted) as is_undercounted,
        max(step) filter (where line < cause) as cause_step,
        max(step) filter (where line < discovery) as discovery_step
    from steps
    left join points on id = session_id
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
    coalesce(is_undercounted, false) as is_undercounted,
    case
        when is_declared then 'declared'
        when session_id in (select session_id from planned_paths) then 'inferred'
        else 'none'
    end as scope,
    first_edit_step,
    first_edit_line,
    cause_step,
    discovery_step
from sessions
left join stepped using (session_id)
left join touched using (session_id)
order by session_id
