-- One row per link to an earlier session.
select session_id, line, earlier_session_id, link, file, coalesce(lines_rewritten, 0), hours_between
from lineage
order by all
