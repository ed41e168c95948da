-- One row per session that a person steered.
select
    session_id, has_text, contributor, project, coalesce(project_name, 'no project'), folder,
    client, client_version
from sessions
where not is_automated
