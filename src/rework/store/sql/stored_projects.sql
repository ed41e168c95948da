-- One row per session that has a folder: its project, from `projects_of` as JSON ($1).
select unnest(project)
from unnest(from_json($1, '[{
    "log_id": "integer", "project": "varchar", "project_name": "varchar"
}]')) as projects (project)
