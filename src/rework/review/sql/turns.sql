-- One row per turn, with what the agent said in it.
with turns as materialized (
    from parts.judged_turns
),

last_changes as (
    select turns.session_id, turns.line, max(work.line) as last_change_line
    from (from parts.work where is_change) as work
    asof inner join turns on work.session_id = turns.session_id and work.line >= turns.line
    group by turns.session_id, turns.line
),

texts as (
    select turns.session_id, turns.line, said.line as said_line, block, left(text, 3000) as text
    from (from events where agent_id is null and kind = 'text') as said
    asof inner join turns on said.session_id = turns.session_id and said.line >= turns.line
),

words as (
    select
        session_id,
        line,
        left(arg_min(text, (said_line, block)), 600) as opening,
        arg_max(text, (said_line, block)) as closing,
        arg_max(text, (length(text), said_line)) filter (said_line > last_change_line) as report
    from texts
    left join last_changes using (session_id, line)
    group by session_id, line
)

select
    session_id, line, last_line, is_delivery, is_copy, replies_to, reply_line, reply_end_line,
    by_label, raises_by_label, steps, active_seconds / 60 as minutes, tokens, is_undercounted,
    coalesce(opening, ''), coalesce(closing, ''), coalesce(report, '')
from turns
left join words using (session_id, line)
order by session_id, line
