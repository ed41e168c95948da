-- One row per event. (session_id, agent_id, line, block) is its key.
select * exclude (log_id)
from stored.events
