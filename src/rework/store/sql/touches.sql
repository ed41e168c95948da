-- One row per successful read or edit of one file. A subagent's log can open with a copy of its
-- parent's history, which touched nothing a second time.
select * exclude (log_id)
from stored.touches
anti join (from own.responses where is_copy and agent_id is not null) as copies
    using (session_id, agent_id, step)
