-- Whether the agent ran a test command after its last edit, whatever the tests then said.
with last_edit as (
    select max(touches.line) as line
    from touches, delivery
    where touches.line > delivery.line and action = 'edit' and place = 'project'
)

select count(*) > 0
from calls, last_edit
where calls.line > last_edit.line and 'test' in command_classes
