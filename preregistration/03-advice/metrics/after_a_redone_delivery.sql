-- Whether the session's previous delivery was redone. It is false for a first delivery.
select coalesce(arg_max(redone, line), false)
from deliveries
