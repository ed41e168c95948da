-- Our reading of claude-doctor's rule on reads over edits, which it applies to whole sessions.
-- One row per touch, from the first edit on: the reads per edit so far.
select
    session_id,
    step,
    line,
    count_if(action = 'read') over so_far / count_if(action = 'edit') over so_far as score
from touches
where via = 'tool'
window so_far as (partition by session_id order by line, block, position rows unbounded preceding)
qualify count_if(action = 'edit') over so_far > 0
