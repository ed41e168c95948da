-- One row per event. (session_id, agent_id, line, block) is its key.
-- Where the parent's log does not name a subagent, the subagent's own file may name the call.
-- Its result then speaks for the subagent, or the call itself if it got none.
with spawns as (
    select session_id, spawned_by as call_id, min(agent_id) as child_id
    from stored.logs
    where spawned_by is not null
    group by session_id, spawned_by
)

select events.* exclude (log_id) replace (
    coalesce(teammates.child_id, events.child_id, if(result_line is null, spawns.child_id, null))
        as child_id
)
from stored.events as events
left join spawns on events.session_id = spawns.session_id and events.call_id = spawns.call_id
left join own.teammates as teammates using (log_id, line, block)
