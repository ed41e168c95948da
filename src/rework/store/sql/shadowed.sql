-- One row per session of a bundle that the store also has from a better source, so that each
-- counts once. The study's own log comes first, then the bundle that holds the most of it, and
-- among equals the later export: the one with the newer normalizer, or with more logs.
with offers as (
    select
        bundle,
        session_id,
        max(lines) filter (agent_id is null) as main_lines,
        sum(lines) as all_lines,
        count(*) over (partition by bundle) as bundle_size
    from stored.bundled_logs
    group by bundle, session_id
    union all
    select -1, session_id, max(lines) filter (agent_id is null), null, null
    from stored.logs
    group by session_id
)

select bundle, session_id as id
from offers
left join stored.bundled_sessions using (bundle, session_id)
qualify row_number() over (
    partition by session_id
    order by
        main_lines is null,
        bundle = -1 desc,
        main_lines desc,
        all_lines desc,
        normalizer_version desc,
        bundle_size desc,
        bundle
) > 1
