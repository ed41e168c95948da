-- One row per session. Its counts are of the main thread, and its model took the most steps.
with steps_by_model as (
    select session_id, model, count(*) as steps
    from stored.responses
    where agent_id is null
    group by session_id, model
),

step_counts as (
    select
        session_id,
        sum(steps)::bigint as steps,
        first(model order by model is null, steps desc, model) as model
    from steps_by_model
    group by session_id
),

prompt_counts as (
    select session_id, count(*) as prompts, count(*) filter (origin = 'human') as human_prompts
    from stored.events
    where agent_id is null and is_prompt
    group by session_id
),

edit_counts as (
    select session_id, count(*) as edits
    from stored.touches
    where agent_id is null and action = 'edit' and via = 'tool'
    group by session_id
)

select
    session_id,
    contributor,
    projects.project,
    project_name,
    folder,
    client,
    client_version,
    model,
    title,
    started_at,
    ended_at,
    started_at::date as started_on,
    lines,
    coalesce(steps, 0) as steps,
    coalesce(prompts, 0) as prompts,
    coalesce(human_prompts, 0) as human_prompts,
    coalesce(edits, 0) as edits,
    is_automated,
    ends_mid_turn,
    handoff_from,
    normalizer_version,
    true as has_text
from stored.logs
left join stored.projects as projects using (log_id)
left join step_counts using (session_id)
left join prompt_counts using (session_id)
left join edit_counts using (session_id)
where agent_id is null
