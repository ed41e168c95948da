-- Whether this turn edited source or user-interface files, and not only tests, docs or settings.
select count(*) > 0
from touches, delivery
where
    touches.line > delivery.line
    and action = 'edit'
    and place = 'project'
    and file_class in ('source', 'ui')
