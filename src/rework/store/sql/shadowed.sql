-- One row per session of a bundle that the store also has from a better source, so that each
-- counts once: the study's own log comes first, then the bundle that holds the most of it.
with offers as (
    select
        file_index::bigint as bundle,
        session_id,
        max(lines) filter (agent_id is null) as main_lines,
        sum(lines) as all_lines
    from stored.bundled_logs
    group by bundle, session_id
    union all
    select -1, session_id, max(lines) filter (agent_id is null), sum(lines)
    from stored.logs
    group by session_id
)

select bundle, session_id as id
from offers
qualify row_number() over (
    partition by session_id
    order by main_lines is null, bundle = -1 desc, main_lines desc, all_lines desc, bundle
) > 1
