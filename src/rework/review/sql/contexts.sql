-- One row per delivery whose context is known: the most tokens that one of its own steps was given.
with contexts as (
    select session_id, line, input_tokens + cache_creation_tokens + cache_read_tokens as context
    from steps
)

select turns.session_id, turns.line, max(context) as context
from contexts
asof inner join parts.judged_turns as turns
    on contexts.session_id = turns.session_id and contexts.line >= turns.line
where is_delivery and context > 0
group by turns.session_id, turns.line
