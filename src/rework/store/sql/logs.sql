-- One row per log, with what became of its lines. A subagent's log belongs to its session's
-- contributor; `has_session` is false if the session's main log is not in the store.
select
    logs.session_id,
    logs.agent_id,
    coalesce(parents.contributor, logs.contributor) as contributor,
    logs.client,
    parents.session_id is not null as has_session,
    logs.lines,
    logs.tally.damaged,
    logs.tally.salvaged,
    logs.tally.oversized,
    logs.tally.repeated,
    logs.tally.metadata,
    coalesce(list_sum(map_values(logs.tally.unknown)), 0)::bigint as unknown,
    list_sort(map_keys(logs.tally.unknown)) as unknown_types,
    logs.size as bytes,
    logs.digest as sha256
from stored.logs as logs
left join stored.logs as parents
    on logs.session_id = parents.session_id and parents.agent_id is null
