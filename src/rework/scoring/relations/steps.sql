-- One row per model response of the main thread.
select
    session_id, step, line, last_line, model,
    input_tokens, output_tokens, cache_creation_tokens, cache_read_tokens,
    characters, calls, active_seconds, is_undercounted
from steps
