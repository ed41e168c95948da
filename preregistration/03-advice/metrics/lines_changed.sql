-- The size of the change: ln(1 + the lines that this turn's edits added and removed).
select ln(1 + coalesce(sum(lines_added + lines_removed), 0))
from touches, delivery
where touches.line > delivery.line and action = 'edit' and place = 'project'
