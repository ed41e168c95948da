-- One row per successful read or edit of one file by the main thread, at the line of its result.
-- A subagent's lines and steps are its own, so its touches have no place in this order.
select
    session_id, step, line, block, position, action, via, place, file, file_class, read_range,
    in_declared_scope, is_new, start_line, lines_added, lines_removed, lines_undone
from touches
where agent_id is null
