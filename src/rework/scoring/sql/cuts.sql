-- Two rows for each of the three longest sessions: the last line before its middle step, and that
-- before its middle typed prompt, since rework mostly surfaces in one.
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
union
select session_id, quantile_disc(line, 0.5) - 1
from events
inner join longest using (session_id)
where agent_id is null and kind = 'typed' and step > 0
group by session_id
order by all
