-- One row per read: the share of reloads among the last $window_reads.
-- A row with no score says why its session is not computable.
with file_touches as (
    select
        touches.*,
        compactions.line as compaction_line,
        count_if(action = 'edit') over (
            partition by touches.session_id, file order by touches.line, block, position
        ) as count_edits
    from touches
    asof left join compactions
        on touches.session_id = compactions.session_id and touches.line > compactions.line
    where via = 'tool' and file is not null
),

-- Two reads with the same last compaction and count of edits have neither between them.
reads as (
    select
        *,
        row_number() over (
            partition by session_id, file, read_range, count_edits, compaction_line
            order by line, block, position
        ) > 1 as is_reload
    from file_touches
    where action = 'read'
),

scores as (
    select
        session_id,
        step,
        line,
        count_if(is_reload) over recent / count(*) over recent as score,
        list(file) filter (where is_reload) over recent as files
    from reads
    window recent as (
        partition by session_id order by line, block, position
        rows between $window_reads - 1 preceding and current row
    )
    qualify count(*) over recent >= $min_reads
),

reasons as (
    select session_id, 'too few reads' as reason
    from sessions
    anti join scores using (session_id)
)

select * from scores
union all by name
select * from reasons
