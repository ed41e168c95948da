-- One row per turn of a session with text, with the agent's last words in it.
with turns as materialized (
    from parts.judged_turns
    where session_id in (select session_id from sessions where has_text)
),

closings as (
    select turns.session_id, turns.line, arg_max(left(text, 3000), (said.line, block)) as closing
    from (from events where agent_id is null and kind = 'text') as said
    asof inner join turns on said.session_id = turns.session_id and said.line >= turns.line
    group by turns.session_id, turns.line
)

select
    session_id, line, is_delivery, is_copy, replies_to, reply_line, reply_end_line,
    redone, raises_by_label, steps, active_seconds / 60 as minutes, tokens, is_undercounted,
    coalesce(closing, '') as closing
from turns
left join closings using (session_id, line)
order by session_id, line
