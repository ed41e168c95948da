-- One row per event, with its call's number in the thread, which stands in for the call's id.
with first_lines as (
    select
        *,
        if(
            call_id is null,
            null,
            min(line::bigint << 20 | block) over (partition by session_id, agent_id, call_id)
        ) as first_seen
    from own.events
)

select
    *,
    if(
        call_id is null,
        null,
        dense_rank() over (partition by session_id, agent_id order by first_seen nulls last)
    ) as call_number
from first_lines
