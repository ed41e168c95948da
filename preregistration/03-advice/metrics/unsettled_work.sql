-- A sum of three signs that use no trace: deliveries piling up without a commit, a long request,
-- and no edit of documentation.
with last_commit as (
    select coalesce(max(line), 0) as line
    from calls
    where 'commit' in command_classes
),

uncommitted as (
    select count(*) as deliveries
    from deliveries, last_commit
    where deliveries.line > last_commit.line
),

request as (
    select max(characters) as characters
    from prompts
    inner join delivery using (line)
),

docs as (
    select count(*) > 0 as is_changed
    from touches, delivery
    where touches.line > delivery.line and action = 'edit' and place = 'project' and file_class = 'doc'
)

select
    $deliveries_since_a_commit * ln(1 + deliveries)
    + $prompt_length * ln(1 + coalesce(characters, 0))
    + $changed_docs * is_changed::int
from uncommitted, request, docs
