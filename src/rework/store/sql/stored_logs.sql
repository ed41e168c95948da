-- One row per log that the store serves, from the manifest's versions as JSON ($1).
select
    version.log_id,
    version.contributor,
    version.normalizer_version,
    version.digest,
    version.size,
    unnest(version.log)
from unnest(from_json($1, '[{
    "log_id": "integer", "contributor": "varchar", "normalizer_version": "integer",
    "digest": "varchar", "size": "bigint",
    "log": {
        "session_id": "varchar", "agent_id": "varchar", "client": "varchar",
        "client_version": "varchar", "project": "varchar", "title": "varchar",
        "started_at": "timestamp", "ended_at": "timestamp", "lines": "bigint",
        "handoff_from": "varchar", "is_automated": "boolean", "ends_mid_turn": "boolean",
        "folder": "varchar", "spawned_by": "varchar", "is_only_copy": "boolean",
        "tally": {
            "damaged": "bigint", "salvaged": "bigint", "oversized": "bigint",
            "repeated": "bigint", "metadata": "bigint", "unknown": "map(varchar, bigint)"
        }
    }
}]')) as versions (version)
where version.log.is_only_copy is not true
