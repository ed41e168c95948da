-- One row per link from a session to an earlier one of the same contributor, known at `line`:
--   handoff  the session whose plan it carries out;
--   project  the session of its project that was active last before it began;
--   file     for each edit in its main thread, each earlier session that had edited the file.
-- A link uses nothing later than its line, and looks back 14 days. History that two sessions
-- share through a fork links neither to the other.
with sessions as (
    select session_id, contributor, project, started_at, ended_at, handoff_from
    from stored.logs
    where agent_id is null
),

responses as (
    select session_id, agent_id, step, message_id, timestamp, is_copy
    from own.responses
),

copies as (
    select copy.message_id, copy.session_id, other.session_id as other_id
    from responses as copy
    inner join responses as other
        on copy.message_id = other.message_id and copy.session_id != other.session_id
),

-- Each pair of sessions, with the time of the earlier one's last response before the later began.
pairs as (
    select later.session_id, earlier.session_id as earlier_session_id, later.started_at
    from sessions as later
    inner join sessions as earlier using (contributor, project)
    where
        earlier.started_at < later.started_at
        and earlier.ended_at >= later.started_at - interval 14 days
    union
    select later.session_id, earlier.session_id, later.started_at
    from sessions as later
    inner join sessions as earlier
        on later.handoff_from = earlier.session_id and later.contributor = earlier.contributor
    where earlier.started_at < later.started_at
),

pauses as (
    select
        pairs.session_id,
        pairs.earlier_session_id,
        date_sub('millisecond', responses.timestamp, pairs.started_at) as milliseconds
    from pairs
    asof inner join (from responses where not is_copy) as responses
        on pairs.earlier_session_id = responses.session_id
        and pairs.started_at >= responses.timestamp
),

handoff_links as (
    select
        events.session_id,
        min(events.line) as line,
        min(events.step) as step,
        pauses.earlier_session_id,
        'handoff' as link,
        min(pauses.milliseconds) // 3600000 as hours_between
    from stored.events as events
    inner join sessions using (session_id)
    inner join pauses
        on sessions.session_id = pauses.session_id
        and sessions.handoff_from = pauses.earlier_session_id
    where events.agent_id is null and events.origin = 'plan'
    group by events.session_id, pauses.earlier_session_id
),

project_links as (
    select
        pauses.session_id,
        1 as line,
        0 as step,
        pauses.earlier_session_id,
        'project' as link,
        pauses.milliseconds // 3600000 as hours_between
    from pauses
    inner join sessions as later using (session_id)
    inner join sessions as earlier
        on pauses.earlier_session_id = earlier.session_id and later.project = earlier.project
    anti join copies
        on pauses.session_id = copies.session_id and pauses.earlier_session_id = copies.other_id
    where pauses.milliseconds <= 14 * 24 * 3600000
    qualify row_number() over (
        partition by pauses.session_id order by pauses.milliseconds, pauses.earlier_session_id
    ) = 1
),

edits as (
    select
        touches.*,
        sessions.contributor,
        sessions.project,
        sessions.started_at,
        responses.message_id,
        coalesce(responses.is_copy, false) as is_copy
    from stored.touches as touches
    inner join sessions using (session_id)
    left join responses
        on touches.session_id = responses.session_id
        and touches.agent_id is not distinct from responses.agent_id
        and touches.step = responses.step
    where touches.action = 'edit' and touches.place = 'project'
),

edit_pairs as (
    select
        later.session_id,
        later.line,
        later.step,
        earlier.session_id as earlier_session_id,
        later.file,
        list_intersect(later.removed_checksums, earlier.added_checksums) as rewritten,
        date_sub('hour', earlier.timestamp, later.timestamp) as hours_between
    from edits as later
    inner join edits as earlier using (contributor, project, file)
    anti join copies as shared_later
        on later.message_id = shared_later.message_id
        and earlier.session_id = shared_later.session_id
    anti join copies as shared_earlier
        on earlier.message_id = shared_earlier.message_id
        and later.session_id = shared_earlier.session_id
    where
        later.agent_id is null
        and not earlier.is_copy
        and earlier.started_at < later.started_at
        and earlier.timestamp < later.timestamp
        and earlier.timestamp >= later.timestamp - interval 14 days
),

file_links as (
    select
        session_id,
        line,
        max(step) as step,
        earlier_session_id,
        'file' as link,
        file,
        list_unique(flatten(list(rewritten)))::bigint as lines_rewritten,
        min(hours_between) as hours_between
    from edit_pairs
    group by session_id, line, earlier_session_id, file
)

from file_links
union all by name
from handoff_links
union all by name
from project_links
