-- One row per delivery that has a reply, in order.
select session_id, line, reply_line, reply_end_line
from deliveries
where reply_line is not null
order by session_id, line
