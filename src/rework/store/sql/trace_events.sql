-- One row per session: its `conversation` as JSON, less the text that no trace is looked for in.
with numbered as (
    select *, count(*) filter (is_prompt) over (partition by session_id order by line, block) as prompt
    from conversation
),

needed as (
    select * exclude (prompt, timestamp) replace (
        case
            when kind = 'text' then left(text, $reply_characters)
            when is_prompt then left(text, $prompt_characters)
            else text
        end as text
    )
    from numbered
    qualify
        kind is distinct from 'text'
        or row_number() over (partition by session_id, prompt, kind order by line, block) <= $replies
)

select session_id, to_json(list(needed order by line, block))::varchar
from needed
group by session_id
