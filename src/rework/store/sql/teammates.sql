-- One row per result that names a teammate, with that teammate's log as `child_id`. A name can
-- have several logs; it is the one that got a task nearest in time. Either side may lack the team.
with tasks as (
    select logs.session_id, split_part(spawned_by, '@', 1) as name, logs.agent_id, events.timestamp
    from stored.logs as logs
    left join (from stored.events where kind = 'task') as events using (log_id)
    where logs.spawned_by like '%@%' and logs.agent_id is not null
)

select
    log_id,
    line,
    block,
    first(tasks.agent_id order by abs(epoch(tasks.timestamp - results.timestamp)), tasks.agent_id)
        as child_id
from stored.events as results
inner join tasks
    on results.session_id = tasks.session_id and split_part(results.child_id, '@', 1) = tasks.name
group by log_id, line, block
