-- One row per session, day and instruction or memory file that it changed, at the first change.
-- The command /memory opens such a file for the person, and the log does not say which.
with changes as (
    select
        session_id,
        if(agent_id is null, line, null) as line,
        timestamp,
        file,
        difference,
        place = 'agent' and regexp_matches(file, '/(agent-)?memor(y|ies)/') as is_memory
    from touches
    where
        action = 'edit'
        and (
            is_memory
            or regexp_matches(file, '(^|/)\.github/copilot-instructions\.md$')
            or regexp_matches(file, '(^|/)(CLAUDE|AGENTS)(\.local|\.override)?\.md$')
            or regexp_matches(file, '(^|/)\.claude/(rules/.*|feedback)\.md$')
        )
    union all by name
    select session_id, line, timestamp
    from events
    where kind = 'builtin' and text like '/memory%'
)

select
    session_id, arg_min(line, timestamp) as line, epoch(min(timestamp)) as changed_at, file, is_memory,
    left(string_agg(difference, e'\n' order by timestamp, line), 4000) as difference
from changes
group by session_id, file, is_memory, timestamp::date
order by changed_at, session_id, file
