-- One row for each of a session's five most edited files. The counts stay here.
select file
from touches
where session_id = $session_id and action = 'edit' and place = 'project'
group by file
order by count(*) desc, file
limit 5
