-- One row per link from a session to an earlier one, known at its line.
select session_id, step, line, earlier_session_id, link, file, lines_rewritten, hours_between
from lineage
