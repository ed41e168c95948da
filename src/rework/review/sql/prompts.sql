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
    coalesce(points, 0) as trace_weight,
    traces.* exclude (session_id, line, points)  -- The signs, in their order.
from prompts
left join traces using (session_id, line)
order by session_id, line
