-- One row per model response of the main thread. Its cue is that of its last words.
with cues as (
    select session_id, step, arg_max_null(cue, (line, block)) as cue
    from events
    where agent_id is null and type = 'assistant' and kind = 'text'
    group by session_id, step
)

select
    session_id, step, line, last_line, model,
    input_tokens, output_tokens, cache_creation_tokens, cache_read_tokens,
    characters, calls, active_seconds, is_undercounted, cue
from steps
left join cues using (session_id, step)
