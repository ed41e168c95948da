-- One row per row of `metric` for one session, with the files that it says are behind the score.
select
    session_id::varchar as session_id,
    step::bigint as step,
    line::bigint as line,
    round(score::double, 9) as score,
    reason::varchar as reason,
    files::varchar[] as files,
    isfinite(score::double) and step is not null and line is not null as is_sound
from metric
where session_id = $_session
