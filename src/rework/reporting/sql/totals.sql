-- One row per client: how much of its logs the study holds, subagents included.
with read as (
    select
        client,
        count(*) as logs,
        count(agent_id) as subagent_logs,
        count(*) filter (not has_session) as orphan_logs,
        sum(lines)::double as lines,
        sum(damaged + oversized)::double as damaged_lines,
        sum(unknown)::double as unknown_records
    from logs
    group by client
),

clients as (
    select session_id, min(client) as client from logs group by session_id
),

spent as (
    select
        client,
        count(*) as responses,
        sum(output_tokens::double) as output_tokens,
        sum(input_tokens::double) as input_tokens,
        sum(cache_creation_tokens::double) as cache_creation_tokens,
        sum(cache_read_tokens::double) as cache_read_tokens
    from responses
    join clients using (session_id)
    group by client
)

select * from read left join spent using (client) order by client
