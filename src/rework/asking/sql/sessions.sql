-- One row per session, in the order in which they began, with what decides its eligibility.
select
    session_id,
    contributor,
    project,
    title,
    strftime(started_at, '%Y-%m-%dT%H:%M:%SZ') as started_at,
    lines,
    prompts,
    human_prompts,
    edits,
    is_automated,
    has_text
from sessions
order by sessions.started_at, session_id
