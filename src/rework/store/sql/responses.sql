-- One row per response in each log. Of those that share a message id all but one are copies.
-- The original is one that its log does not show to be inherited, in a main thread before a
-- subagent's, in the log that began first and then in the one that ended first.
select
    responses.* exclude (log_id),
    row_number() over (
        partition by responses.message_id
        order by
            responses.is_inherited,
            responses.agent_id is not null,
            responses.output_tokens desc,  -- A fork can be cut in the middle of a response.
            logs.started_at,
            logs.ended_at,
            responses.session_id,
            responses.agent_id,
            responses.line
    ) > 1 as is_copy
from stored.responses as responses
inner join stored.logs as logs using (log_id)
