-- One row per line of a main thread that holds a prompt, with its traces.
with prompts as (
    select
        session_id,
        line,
        epoch(min(timestamp)) as said_at,
        coalesce(string_agg(text, e'\n' order by block), '') as whole_text,
        bool_or(origin = 'plan') as is_plan,
        bool_or(kind = 'command') as is_command
    from events
    where agent_id is null and is_prompt
    group by session_id, line
)

select
    prompts.*,
    coalesce(points, 0) as points,
    coalesce(complaint, false) as complains,
    coalesce(rework, false) as has_rework_phrase,
    coalesce(follows_work, false) as follows_work,
    coalesce(opens_session, false) as opens_session,
    coalesce(queued, false) as is_queued,
    coalesce(housekeeping, false) as is_housekeeping
from prompts
left join traces using (session_id, line)
order by session_id, line
