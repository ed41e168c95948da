-- One row per session, at its first hand-over after an edit: the lines that it has removed so far
-- and that the contributor's recent sessions had written.
-- A row with no score says why its session is not computable.
with first_edits as (
    select session_id, min(step) as step
    from touches
    where action = 'edit' and place = 'project'
    group by session_id
),

hand_overs as (
    select session_id, min(steps.step) as step, arg_min(last_line, steps.step) as line
    from steps
    inner join first_edits using (session_id)
    where calls = 0 and steps.step >= first_edits.step
    group by session_id
),

scores as (
    select
        hand_overs.session_id,
        hand_overs.step,
        greatest(hand_overs.line, max(lineage.line)) as line,
        coalesce(sum(lines_rewritten), 0) as score,
        list(file) filter (where lines_rewritten > 0) as files
    from hand_overs
    left join lineage
        on hand_overs.session_id = lineage.session_id
        and lineage.link = 'file' and lineage.step <= hand_overs.step
    group by hand_overs.session_id, hand_overs.step, hand_overs.line
)

select * from scores
union all by name
select session_id, 'no hand-over after an edit' as reason
from sessions
anti join scores using (session_id)
