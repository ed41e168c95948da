-- One row each time a subagent is set to work: its steps after `after_step` belong to `line` of
-- the main thread. One that is resumed gets a new task, so its nth task goes with the nth call.
with recursive calls as (
    select
        session_id,
        child_id as agent_id,
        events.agent_id as parent_id,
        line,
        row_number() over (partition by session_id, child_id order by line, block) as ordinal
    from events
    where child_id is not null and type <> 'user'
),

tasks as (
    select
        session_id,
        agent_id,
        step,
        row_number() over (partition by session_id, agent_id order by step) as ordinal
    from (select distinct session_id, agent_id, step from events where kind = 'task')
),

delegations as (
    select session_id, agent_id, if(ordinal = 1, 0, tasks.step) as after_step, line
    from calls
    left join tasks using (session_id, agent_id, ordinal)
    where parent_id is null and (ordinal = 1 or tasks.step is not null)
    union
    select calls.session_id, calls.agent_id, 0, parents.line
    from calls
    inner join delegations as parents
        on calls.session_id = parents.session_id and calls.parent_id = parents.agent_id
    where calls.ordinal = 1 and parents.after_step = 0
)

from delegations
