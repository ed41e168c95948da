-- One row per delivery: a turn in which the agent or its subagents changed a file of the project.
select
    session_id, line, last_line, reply_line, reply_end_line,
    steps, active_seconds, tokens, is_undercounted,
    answer_steps, answer_active_seconds, answer_tokens,
    redone, coalesce(raises_rework, false) as is_redo
from parts.judged_turns
where is_delivery
