-- Whether the session's previous delivery was redone. A first delivery has no value.
select redone
from deliveries
order by line desc
limit 1
