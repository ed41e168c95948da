-- One row per score, with the files that the metric says are behind it.
select
    session_id::varchar as session_id,
    step::bigint as step,
    line::bigint as line,
    round(score::double, 9) as score,
    reason::varchar as reason,
    files::varchar[] as files,
    true as is_sound
from metric
