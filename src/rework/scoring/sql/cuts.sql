-- One row for each of the three longest sessions: the last line before its middle step.
with longest as (
    select session_id, steps as count_steps
    from sessions
    order by count_steps desc, session_id
    limit 3
)

select session_id, line - 1 as line
from steps
inner join longest using (session_id)
where step = count_steps // 2 + 1
order by session_id
