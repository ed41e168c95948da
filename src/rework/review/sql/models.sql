-- One row per session, model and quarter of an hour, so that no row spans midnight in any zone.
select session_id, model, epoch(min(timestamp)) as first_at, count(*) as responses
from responses
where agent_id is null and model is not null and not is_copy
group by session_id, model, time_bucket(interval 15 minutes, timestamp)
order by first_at, session_id, model
