-- One row per delivery, known from its `last_line`. Whether it was redone is left out.
select session_id, line, last_line, reply_line, reply_end_line
from deliveries
