-- One row per prompt of the main thread. Feedback on a rejected call is a trace, and is left out.
select session_id, step, line, block, origin, kind, characters
from events
where agent_id is null and is_prompt and kind is distinct from 'feedback'
