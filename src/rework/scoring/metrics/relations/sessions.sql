-- One row per session: whose it is and when it began. Nothing here depends on how it went.
select session_id, contributor, project, started_on
from sessions
