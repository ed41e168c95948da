-- One row per prompt of a session with text: what tells it again in a changed log, and its turn.
with prompts as (
    select
        session_id,
        line,
        epoch_ms(min(timestamp)) as said_at,
        md5(coalesce(string_agg(text, e'\n' order by block), '')) as words
    from own.events
    where agent_id is null and is_prompt
    group by session_id, line
)

select
    prompts.*,
    turns.is_copy,
    prompts.line = turns.line and is_delivery as is_delivery,
    if(prompts.line = turns.line, replies_to, null) as replies_to
from prompts
asof inner join parts.replies as turns
    on prompts.session_id = turns.session_id and prompts.line >= turns.line
order by prompts.session_id, prompts.line
