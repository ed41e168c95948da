-- One row per session's first score and new high: all that any threshold's first alert needs.
select *, null::varchar as reason, true as is_sound
from (
    select
        session_id,
        arg_min(step, (line, step))::bigint as step,
        min(line)::bigint as line,
        round(score::double, 9) as score
    from metric
    group by session_id, metric.score
)
qualify line = min(line) over (partition by session_id order by score desc)
