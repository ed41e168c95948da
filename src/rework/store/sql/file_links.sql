-- The rows of `lineage` with the link `file`. Each edit in a main thread is linked to the last 4
-- sessions that edited its file, and to the last 8 that added each line that it removes. A session
-- counts once for each day on which it did so. Links to all of them would take quadratic memory
-- for a file that every session edits.
with numbered_edits as (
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

-- Small numbers stand for a session's edits of one file, and for those on one line of its log.
edits as materialized (
    select
        *,
        min(edit_id) over (partition by file_id, session_id) as editor_id,
        arg_max(edit_id, step) over (partition by file_id, session_id, agent_id, line) as line_id
    from numbered_edits
),

main_edits as not materialized (
    from edits where agent_id is null
),

original_edits as not materialized (
    from edits where not is_copy
),

removals as (
    select line_id, file_id, unnest(removed) as checksum, timestamp
    from main_edits
),

additions as (
    select
        file_id,
        checksum,
        session_id,
        min(timestamp) as timestamp,
        arg_min(edit_id, (timestamp, line)) as edit_id
    from (select *, unnest(added) as checksum from original_edits) as lines
    semi join removals using (file_id, checksum)
    group by file_id, checksum, session_id, lines.timestamp::date
),

-- For each moment at which a line was added, the edits that had added it last.
histories as (
    select file_id, checksum, timestamp, list(edit_id) over last_8 as edit_ids
    from additions
    window
        in_order as (partition by file_id, checksum order by timestamp, session_id),
        last_8 as (in_order rows 7 preceding)
    qualify timestamp is distinct from lead(timestamp) over in_order
),

-- `range`, unlike `unnest`, tells the planner that these are many, so it hashes `edits` instead.
edit_pairs as (
    select
        line_id,
        removals.checksum,
        if(removals.checksum = -1, edit_ids[-4:], edit_ids)[place] as earlier_edit_id
    from removals
    asof inner join histories
        on removals.file_id = histories.file_id
        and removals.checksum = histories.checksum
        and removals.timestamp > histories.timestamp
    cross join range(1, 9) as places (place)
),

links as (
    select
        edit_pairs.line_id,
        earlier.editor_id,
        count(distinct checksum) filter (
            checksum != -1
            and earlier.timestamp >= later.timestamp - interval 14 days
            and inherited.message_id is null
        ) as lines_rewritten
    from edit_pairs
    inner join edits as later on edit_pairs.line_id = later.edit_id
    inner join edits as earlier on edit_pairs.earlier_edit_id = earlier.edit_id
    left join own.shared_responses as inherited
        on earlier.message_id = inherited.message_id and later.session_id = inherited.session_id
    where earlier.started_at < later.started_at
    group by edit_pairs.line_id, earlier.editor_id
),

-- Each link, with the earlier session's last edit of the file.
dated_links as (
    select later.edit_id, latest.edit_id as earlier_edit_id, lines_rewritten
    from links
    inner join main_edits as later on links.line_id = later.edit_id
    asof inner join original_edits as latest
        on links.editor_id = latest.editor_id and later.timestamp > latest.timestamp
)

select
    later.session_id,
    later.line,
    later.step,
    earlier.session_id as earlier_session_id,
    'file' as link,
    later.file,
    lines_rewritten,
    date_sub('hour', earlier.timestamp, later.timestamp) as hours_between
from dated_links
inner join main_edits as later using (edit_id)
inner join original_edits as earlier on dated_links.earlier_edit_id = earlier.edit_id
anti join own.shared_responses as copied
    on later.message_id = copied.message_id and earlier.session_id = copied.session_id
anti join own.shared_responses as inherited
    on earlier.message_id = inherited.message_id and later.session_id = inherited.session_id
where earlier.timestamp >= later.timestamp - interval 14 days
