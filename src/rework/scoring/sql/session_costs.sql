-- One row per labelled session: what its main thread spent in all, and between cause and discovery.
-- Cache reads are left out of tokens: they count the same context again at every step.
with spending as (
    select
        session_id,
        line > cause_line and line < discovery_line as is_in_span,
        list_sum([
            input_tokens, output_tokens, cache_creation_tokens,
            side_input_tokens, side_output_tokens, side_cache_creation_tokens
        ]::double[]) as tokens,
        active_seconds::double as active_seconds,
        is_undercounted or input_tokens is null or output_tokens is null as is_undercounted
    from labels
    join steps using (session_id)
    where line <= coalesce(lines_seen, line)
)

select
    session_id,
    count(*) as all_steps,
    sum(tokens) as all_tokens,
    sum(active_seconds) as all_active_seconds,
    count(*) filter (is_in_span) as steps,
    sum(tokens) filter (is_in_span) as tokens,
    sum(active_seconds) filter (is_in_span) as active_seconds,
    bool_or(is_undercounted) filter (is_in_span) as is_unreliable
from spending
group by session_id
