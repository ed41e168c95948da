-- One row per turn. A delivery gains its reply, which runs up to the next change of a file, and
-- the cost of the turns that answer it.
with turns as materialized (
    from parts.logged_turns
),

replies as (
    select
        session_id,
        replies_to as line,
        min(turns.line) as reply_line,
        max(turns.line) as last_prompt_line,
        max(coalesce(first_change_line - 1, end_line)) as reply_end_line,
        arg_min(is_copy, turns.line) as is_reply_copied,
        sum(steps)::bigint as answer_steps,
        sum(active_seconds)::bigint as answer_active_seconds,
        sum(tokens)::bigint as answer_tokens
    from turns
    group by session_id, replies_to
)

select
    *,
    -- A fork's copy of a delivery counts only if the fork has a reply of its own to it.
    first_change_line is not null
    and not coalesce(is_reply_copied, is_copy and steps = 0) as is_delivery
from turns
left join replies using (session_id, line)
