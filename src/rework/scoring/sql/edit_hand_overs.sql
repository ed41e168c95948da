-- One row per hand-over that is the first after some edit by the main thread's file tools.
with edits as (
    select distinct session_id, step
    from touches
    where agent_id is null and action = 'edit' and via = 'tool'
),

hand_overs as (
    select session_id, step
    from steps
    left join labels using (session_id)
    where calls = 0 and line <= coalesce(lines_seen, line)
)

select distinct edits.session_id, hand_overs.step::bigint as step
from edits
asof join hand_overs on edits.session_id = hand_overs.session_id and edits.step < hand_overs.step
