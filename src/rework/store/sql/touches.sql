-- One row per successful read or edit of one file.
select * exclude (log_id)
from stored.touches
