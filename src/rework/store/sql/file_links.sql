-- The rows of `lineage` with the link `file`. Each edit in a main thread is linked to the last
-- sessions that edited its file, and to the last that added each line that it removes.
--
-- "The last" are 8, where a session counts once for each day. Linking an edit to all of them
-- would take quadratic memory for a file that every session edits.
with edits as materialized (
    select
        row_number() over () as edit_id,
        dense_rank() over (order by logs.contributor, projects.project, touches.file) as file_id,
        touches.session_id,
        touches.agent_id,
        touches.line,
        touches.step,
        touches.file,
        touches.timestamp,
        -- The checksum -1 stands for the file as a whole, so that one search finds both kinds.
        list_append(touches.added_checksums, -1) as added,
        list_append(touches.removed_checksums, -1) as removed,
        logs.started_at,
        responses.message_id,
        coalesce(responses.is_copy, false) as is_copy
    from stored.touches as touches
    inner join stored.logs as logs on touches.session_id = logs.session_id and logs.agent_id is null
    inner join stored.projects as projects on logs.log_id = projects.log_id
    left join own.responses as responses
        on touches.session_id = responses.session_id
        and touches.agent_id is not distinct from responses.agent_id
        and touches.step = responses.step
    where touches.action = 'edit' and touches.place = 'project' and touches.timestamp is not null
),

removals as (
    select file_id, unnest(removed) as checksum, timestamp, session_id, edit_id
    from edits
    where agent_id is null
),

additions as (
    select file_id, checksum, min(timestamp), session_id, arg_min(edit_id, (timestamp, line))
    from (select *, unnest(added) as checksum from edits where not is_copy)
    semi join removals using (file_id, checksum)
    group by file_id, checksum, session_id, timestamp::date
),

-- Both in the order of time, with the number of the line's additions so far.
timeline as (
    select
        file_id,
        checksum,
        edit_id,
        is_addition,
        count_if(is_addition) over (
            partition by file_id, checksum
            order by timestamp, is_addition, session_id rows unbounded preceding
        )::bigint as addition
    from (select *, false as is_addition from removals union all select *, true from additions)
),

edit_pairs as (
    select
        later.edit_id,
        earlier.edit_id as earlier_edit_id,
        list(checksum) filter (checksum != -1) as rewritten
    from (
        select * replace (addition - unnest(range(least(addition, 8))) as addition)
        from timeline
        where not is_addition
    ) as later
    inner join (from timeline where is_addition) as earlier using (file_id, checksum, addition)
    group by later.edit_id, earlier.edit_id
),

candidates as (
    select
        later.session_id,
        later.line,
        max(later.step) as step,
        earlier.session_id as earlier_session_id,
        later.file_id,
        any_value(later.file) as file,
        min(later.timestamp) as timestamp,
        list_unique(flatten(coalesce(
            list(rewritten) filter (
                earlier.timestamp >= later.timestamp - interval 14 days
                and inherited.message_id is null
            ),
            []
        )))::bigint as lines_rewritten
    from edit_pairs
    inner join edits as later using (edit_id)
    inner join edits as earlier on edit_pairs.earlier_edit_id = earlier.edit_id
    anti join own.shared_responses as copied
        on later.message_id = copied.message_id and earlier.session_id = copied.session_id
    left join own.shared_responses as inherited
        on earlier.message_id = inherited.message_id and later.session_id = inherited.session_id
    where earlier.started_at < later.started_at
    group by later.session_id, later.line, earlier.session_id, later.file_id
)

select
    candidates.session_id,
    candidates.line,
    candidates.step,
    candidates.earlier_session_id,
    'file' as link,
    candidates.file,
    candidates.lines_rewritten,
    date_sub('hour', latest.timestamp, candidates.timestamp) as hours_between
from candidates
asof inner join (from edits where not is_copy) as latest
    on candidates.file_id = latest.file_id
    and candidates.earlier_session_id = latest.session_id
    and candidates.timestamp > latest.timestamp
anti join own.shared_responses as inherited
    on latest.message_id = inherited.message_id and candidates.session_id = inherited.session_id
where latest.timestamp >= candidates.timestamp - interval 14 days
