-- Our reading of claude-doctor's edit thrashing.
-- One row per edit: the edits of its file so far.
select
    session_id,
    step,
    line,
    row_number() over (partition by session_id, file order by line, block, position) as score
from touches
where via = 'tool' and action = 'edit' and file is not null
