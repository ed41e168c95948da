-- The score of recent_complaints.sql, with three signs from the work itself: deliveries piling up
-- without a commit, a long request, and no edit of documentation.
with prompts_so_far as (
    select
        1 / (1 + exp(($even_odds - points) / $points_per_log_odds)) as likelihood,
        row_number() over (order by line desc) - 1 as age
    from traces
),

complaints as (
    select sum(likelihood * $fading ** age) as recent
    from prompts_so_far
),

uncommitted as (
    select count(*) as deliveries
    from deliveries
    where line > (select coalesce(max(line), 0) from calls where 'commit' in command_classes)
),

request as (
    select coalesce(max(characters), 0) as characters
    from prompts
    inner join delivery using (line)
),

docs as (
    select count(*) > 0 as is_changed
    from touches, delivery
    where
        touches.line > delivery.line and action = 'edit' and place = 'project' and file_class = 'doc'
)

select
    $recent_complaints * recent
    + $deliveries_since_a_commit * ln(1 + deliveries)
    + $prompt_length * ln(1 + characters)
    + $changed_docs * is_changed::int
from complaints, uncommitted, request, docs
