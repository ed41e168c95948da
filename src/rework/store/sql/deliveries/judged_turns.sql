-- One row per turn, with what labels and answers say of it: null where neither can tell.
-- A delivery's own answer comes before its session's label.
with raised as (
    select
        session_id,
        list_append(rework_lines, discovery_line) as raised_at,
        -- Without `rework_lines`, a label names the first episode and tells nothing after it.
        least(lines_seen, if(rework_lines = [], discovery_line, null), 2147483647) as known_until
    from labels
    where label in ('rework', 'normal')
),

turns as materialized (
    select
        replies.*,
        case
            when reply_line is null then null
            -- "Fine" says nothing of a reply that has gone on since.
            when not answers.redone and last_prompt_line > answers.lines_seen then null
            else answers.redone
        end as by_answer,
        coalesce(answers.lines_seen, 2147483647) as answered_until,
        case
            when reply_line is null then null
            when list_bool_or([n between last_line + 1 and reply_end_line for n in raised_at])
                then true
            when last_prompt_line <= known_until then false
        end as by_label,
        case
            when list_bool_or([n between replies.line and last_line for n in raised_at]) then true
            when replies.line <= known_until then false
        end as raises_by_label
    from parts.replies as replies
    left join raised using (session_id)
    left join answers using (session_id, line)
)

select
    turns.*,
    coalesce(turns.by_answer, turns.by_label) as redone,
    -- An answer stands for each prompt that was seen, unless the label agrees and so tells which.
    coalesce(
        if(turns.line <= earlier.answered_until, nullif(earlier.by_answer, earlier.by_label), null),
        turns.raises_by_label
    ) as raises_rework
from turns
left join turns as earlier
    on turns.session_id = earlier.session_id and turns.replies_to = earlier.line
