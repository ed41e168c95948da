-- One row per other session that holds a response of the given ones.
select distinct session_id
from own.shared_responses
where
    session_id not in (select unnest($session_ids))
    and message_id in (
        select message_id
        from own.shared_responses
        where session_id in (select unnest($session_ids))
    )
