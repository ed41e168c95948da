-- One row per turn with a step: the model that took most of them and, for a delivery, the most
-- tokens that one of them was given, if that is known.
select
    turns.session_id,
    turns.line,
    max(nullif(input_tokens + cache_creation_tokens + cache_read_tokens, 0))
        filter (is_delivery) as context,
    mode(model order by steps.line) as model
from steps
asof inner join parts.judged_turns as turns
    on steps.session_id = turns.session_id and steps.line >= turns.line
group by turns.session_id, turns.line
