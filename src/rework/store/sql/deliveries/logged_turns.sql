-- One row per turn of a session that a person steered, as the log alone shows it.
-- A message typed mid-turn starts no turn. What a fork copied costs nothing a second time.
with prompts as (
    select session_id, line, bool_and(kind in ('queued', 'feedback')) as is_mid_turn
    from events
    where
        agent_id is null
        and is_prompt
        and session_id in (select session_id from sessions where not is_automated)
    group by session_id, line
),

starts as (
    select session_id, line
    from prompts
    qualify not is_mid_turn or line = min(line) over (partition by session_id)
),

extents as (
    select
        starts.session_id,
        starts.line,
        max(events.line) filter (origin in ('model', 'tool')) as last_line,
        max(events.line) as end_line
    from (from events where agent_id is null) as events
    asof inner join starts on events.session_id = starts.session_id and events.line >= starts.line
    group by starts.session_id, starts.line
),

threads as (
    select
        starts.session_id,
        starts.line,
        agent_id,
        min(work.line) filter (is_change) as first_change_line,
        count(*) filter (not is_change) as steps,
        sum(active_seconds) as active_seconds,
        sum(tokens) as tokens,
        bool_or(is_undercounted) as is_undercounted
    from parts.work as work
    asof inner join starts on work.session_id = starts.session_id and work.line >= starts.line
    group by starts.session_id, starts.line, agent_id
),

costs as (
    select
        session_id,
        line,
        min(first_change_line) as first_change_line,
        sum(steps) as steps,
        -- The main thread's wait for its subagents has counted already, up to five minutes.
        coalesce(sum(active_seconds) filter (agent_id is null), 0)
        + greatest(max(active_seconds) filter (agent_id is not null) - 300, 0) as active_seconds,
        sum(tokens) as tokens,
        bool_or(is_undercounted) as is_undercounted
    from threads
    group by session_id, line
)

select
    extents.session_id,
    extents.line,
    coalesce(extents.last_line, extents.line) as last_line,
    end_line,
    first_change_line,
    max(extents.line) filter (first_change_line is not null) over (
        partition by extents.session_id order by extents.line
        rows between unbounded preceding and 1 preceding
    ) as replies_to,
    coalesce(first_steps.is_copy, false) as is_copy,
    coalesce(costs.steps, 0)::bigint as steps,
    coalesce(costs.active_seconds, 0)::bigint as active_seconds,
    least(coalesce(costs.tokens, 0), 1e15)::bigint as tokens,  -- Whatever a log claims, sums fit.
    coalesce(costs.is_undercounted, false) as is_undercounted
from extents
left join costs using (session_id, line)
asof left join steps as first_steps
    on extents.session_id = first_steps.session_id and extents.line < first_steps.line
