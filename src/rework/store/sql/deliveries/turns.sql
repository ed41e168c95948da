-- One row per turn: the agent's work from one prompt to the next.
select
    session_id, line, last_line, is_delivery, replies_to, is_copy,
    steps, active_seconds, tokens, is_undercounted, raises_rework
from parts.judged_turns
