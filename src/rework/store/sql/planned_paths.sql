-- One row per path that an opening prompt or an approved plan names.
select * exclude (log_id)
from stored.planned_paths
