-- One row per link from a session to an earlier one of the same contributor, known at `line`.
-- A link uses nothing later than its line, and looks back 14 days. History that two sessions
-- share through a fork links neither to the other.
from own.file_links
union all by name
from own.session_links
