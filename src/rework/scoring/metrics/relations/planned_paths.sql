-- One row per path that the plan names, from its line on.
select session_id, step, line, source, path, is_folder
from planned_paths
