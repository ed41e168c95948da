-- One row per message that a person typed in a session after its first prompt, in order of time.
with prompts as (
    select session_id, line, block, timestamp, kind, text
    from events
    where is_prompt and agent_id is null
    qualify line > min(line) over (partition by session_id)
)

select contributor, session_id, line, timestamp, text
from prompts
inner join sessions using (session_id)
where kind in ('typed', 'queued', 'feedback') and text is not null and not is_automated
qualify row_number() over (partition by session_id, line order by block) = 1
order by timestamp, session_id, line
