-- One row per prompt of the given sessions, with the first and last response that follow it.
-- `original` is the session that it was copied from, if another one.
with prompts as (
    select session_id, line, list(text order by block) as texts
    from own.events
    where agent_id is null and is_prompt and session_id in (select unnest($session_ids))
    group by session_id, line
),

responses as (
    select responses.session_id, responses.line, message_id, originals.session_id as original
    from own.responses as responses
    inner join (from own.responses where not is_copy) as originals using (message_id)
    where responses.agent_id is null
),

turns as (
    select
        prompts.session_id,
        prompts.line,
        [arg_min(message_id, responses.line), arg_max(message_id, responses.line)] as message_ids,
        arg_max(original, responses.line) as original
    from responses
    asof inner join prompts
        on responses.session_id = prompts.session_id and responses.line >= prompts.line
    group by prompts.session_id, prompts.line
)

select session_id, texts, coalesce(message_ids, []), coalesce(original, session_id) as original
from prompts
left join turns using (session_id, line)
