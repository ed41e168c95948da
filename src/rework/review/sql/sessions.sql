-- One row per session with text that a person steered.
select session_id, contributor, project, coalesce(project_name, 'no project'), folder, client
from sessions
where has_text and not is_automated
