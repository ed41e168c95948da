-- The rows of `lineage` that link a session as a whole to an earlier one:
--   handoff  the session whose plan it carries out;
--   project  the session of its project that was active last before it began.
with sessions as (
    select session_id, contributor, projects.project, started_at, handoff_from
    from stored.logs
    left join stored.projects using (log_id)
    where agent_id is null
),

responses as (
    select session_id, message_id, timestamp, is_copy
    from own.responses
),

-- A stint is a run of one session's responses that no other session of the project interrupts.
stints as (
    select contributor, project, session_id, timestamp
    from responses
    inner join sessions using (session_id)
    where not is_copy and timestamp is not null
    qualify session_id is distinct from lag(session_id) over (
        partition by contributor, project order by timestamp, session_id
    )
),

-- The last 8 stints leave room for forks; all pairs of a project would take quadratic memory.
histories as (
    select contributor, project, timestamp, list(session_id) over last_8 as session_ids
    from stints
    window
        in_order as (partition by contributor, project order by timestamp, session_id),
        last_8 as (in_order rows 7 preceding)
    qualify timestamp is distinct from lead(timestamp) over in_order
),

pairs as (
    select session_id, unnest(session_ids) as earlier_session_id
    from sessions
    asof inner join histories
        on sessions.contributor = histories.contributor
        and sessions.project = histories.project
        and sessions.started_at >= histories.timestamp
    union
    select session_id, handoff_from from sessions where handoff_from is not null
),

-- Each pair, with the time from the earlier one's last response to the later one's start.
pauses as (
    select
        pairs.session_id,
        pairs.earlier_session_id,
        later.project = earlier.project as is_same_project,
        date_sub('millisecond', responses.timestamp, later.started_at) as milliseconds
    from pairs
    inner join sessions as later using (session_id)
    inner join sessions as earlier
        on pairs.earlier_session_id = earlier.session_id and later.contributor = earlier.contributor
    asof inner join (from responses where not is_copy) as responses
        on pairs.earlier_session_id = responses.session_id
        and later.started_at >= responses.timestamp
    where earlier.started_at < later.started_at
),

forks as (
    select pairs.*
    from pairs
    inner join own.shared_responses as shared using (session_id)
    semi join own.shared_responses as other
        on pairs.earlier_session_id = other.session_id and shared.message_id = other.message_id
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
        session_id,
        1 as line,
        0 as step,
        earlier_session_id,
        'project' as link,
        milliseconds // 3600000 as hours_between
    from pauses
    anti join forks using (session_id, earlier_session_id)
    where is_same_project and milliseconds <= 14 * 24 * 3600000
    qualify row_number() over (
        partition by session_id order by milliseconds, earlier_session_id
    ) = 1
)

from handoff_links
union all by name
from project_links
