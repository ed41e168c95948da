-- Whether any step of this turn was given more than $tokens tokens of context.
select max(input_tokens + cache_creation_tokens + cache_read_tokens) > $tokens
from steps, delivery
where steps.line > delivery.line
