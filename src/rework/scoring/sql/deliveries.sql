-- One row per delivery: its outcome, and why it is left out if it is. No query can read this.
-- The review asks first about what is likely to be rework, and a person who picks episodes to
-- confirm picks the bad ones. So an answer counts only if all that were drawn with it are answered
-- too or, where there was no draw, all of its session.
with judged as (
    select
        turns.*,
        answers.round,
        answers.answered_by,
        count(*) filter (raises_rework) over so_far
        + count(*) filter (turns.redone) over earlier = 0 as is_before_first_rework
    from parts.judged_turns as turns
    left join answers using (session_id, line)
    window
        so_far as (partition by session_id order by line),
        earlier as (so_far rows between unbounded preceding and 1 preceding)
),

deliveries as (
    select
        *,
        row_number() over (partition by session_id order by line) as position,
        count(*) filter (reply_line is not null and redone is null)
            over (partition by coalesce(round, session_id)) = 0 as is_complete
    from judged
    where is_delivery
)

select
    session_id,
    line::bigint as line,
    contributor,
    normalizer_version,
    position,
    redone,
    is_before_first_rework and coalesce(discovery_line > last_line, true) as is_before_first_rework,
    if(by_answer is null, labelled_by, answered_by) as labelled_by,
    case
        when reply_line is null then 'no reply'
        when label = 'exclude' then 'excluded'
        when redone is null then 'unanswered'
        when by_label is null and not is_complete then 'only a sample was answered'
    end as drop_reason
from deliveries
inner join sessions using (session_id)
left join labels using (session_id)
order by session_id, line
