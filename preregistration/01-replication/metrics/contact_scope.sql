-- One row per contact: the share of out-of-scope contacts among the last $window_contacts.
-- A row with no score says why its session is not computable.
with contacts as (
    select
        *,
        -- With a slash on each side, paths match by whole parts.
        '/' || file || '/' as parts
    from touches
    where via = 'tool' and place = 'project' and file is not null
),

plan as (
    select
        *,
        '/' || path || '/' as parts,
        '/' || regexp_replace(path, '[^/]*$', '') as folder
    from planned_paths
),

plan_starts as (
    select session_id, min(line) as line
    from plan
    group by session_id
),

files as (
    select distinct
        session_id,
        parts,
        '/' || regexp_replace(file, '[^/]*$', '') as folder
    from contacts
),

-- The line from which the plan covers a file.
covered as (
    select files.session_id, files.parts, min(plan.line) as line
    from files
    inner join plan using (session_id)
    where ends_with(files.parts, plan.parts)
        or (plan.is_folder and contains(files.folder, plan.parts))
        or (not plan.is_folder and plan.folder <> '/' and ends_with(files.folder, plan.folder))
    group by files.session_id, files.parts
),

-- A contact is judged once, by the plan of its moment. Before any plan it is not counted.
judged as (
    select
        contacts.*,
        not coalesce(contacts.in_declared_scope, covered.line <= contacts.line, false) as is_outside
    from contacts
    left join plan_starts using (session_id)
    left join covered using (session_id, parts)
    where contacts.in_declared_scope is not null or plan_starts.line <= contacts.line
),

scores as (
    select
        session_id,
        step,
        line,
        count_if(is_outside) over recent / count(*) over recent as score,
        list(file) filter (where is_outside) over recent as files
    from judged
    window recent as (
        partition by session_id order by line, block, position
        rows between $window_contacts - 1 preceding and current row
    )
    qualify count(*) over recent >= $min_contacts
),

planned as (
    select session_id from plan_starts
    union
    select session_id from judged
),

reasons as (
    select
        session_id,
        if(planned.session_id is null, 'no planned path', 'too few contacts') as reason
    from sessions
    left join planned using (session_id)
    anti join scores using (session_id)
)

select * from scores
union all by name
select * from reasons
