-- One row per session whose prompts, title, project, day, id, edited files and note hold each word.
with texts as (
    select session_id, text
    from events
    where agent_id is null and is_prompt
    union all
    select session_id, concat_ws(' ', session_id, title, project, started_on)
    from sessions
    union all
    select session_id, file
    from touches
    where action = 'edit' and place = 'project'
    union all
    select unnest($noted::varchar[]), unnest($notes::varchar[])
),

words as (
    select unnest($words) as word
)

select session_id
from texts
join words on contains(lower(nfc_normalize(text)), lower(nfc_normalize(word)))
group by session_id
having count(distinct word) = len($words)
