-- One row per row of `metric`. Rounding keeps a float's last bit from deciding an alert.
select
    session_id::varchar as session_id,
    step::bigint as step,
    line::bigint as line,
    round(score::double, 9) as score,
    reason::varchar as reason,
    isfinite(score::double) and step is not null and line is not null as is_sound
from metric
