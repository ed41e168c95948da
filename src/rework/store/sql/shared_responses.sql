-- One row per session and response that more than one log holds, as a fork and its original do.
select distinct session_id, message_id
from stored.responses
where message_id in (
    select message_id from stored.responses group by message_id having count(*) > 1
)
