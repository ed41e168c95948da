-- One row per session with text that a person steered.
select session_id, contributor, project, coalesce(parse_filename(project), 'no project'), project, client
from sessions
where has_text and not is_automated
