-- One row: how much the study holds, subagents included.
with read as (
    select
        count(*) as logs,
        count(agent_id) as subagent_logs,
        count(*) filter (not has_session) as orphan_logs,
        coalesce(sum(lines), 0)::bigint as lines,
        coalesce(sum(damaged + oversized), 0)::bigint as damaged_lines,
        coalesce(sum(unknown), 0)::bigint as unknown_records
    from logs
),

spent as (
    select
        count(*) as responses,
        coalesce(sum(output_tokens), 0)::double as output_tokens,
        coalesce(sum(input_tokens), 0)::double as input_tokens,
        coalesce(sum(cache_creation_tokens), 0)::double as cache_creation_tokens,
        coalesce(sum(cache_read_tokens), 0)::double as cache_read_tokens
    from responses
)

select * from read, spent
