-- One row per tool, over every thread. Custom tools have hashed names, and share one row.
with calls as (
    select session_id, tool, count(*) as calls, count(*) filter (outcome = 'failed') as failed
    from events
    where type = 'tool_use'
    group by session_id, tool
),

named as (
    select * replace (if(tool is null or regexp_full_match(tool, $hash), 'custom', tool) as tool)
    from calls
)

select
    tool,
    sum(calls)::bigint as calls,
    sum(failed)::bigint as failed,
    count(distinct session_id) as sessions
from named
group by tool
order by calls desc, tool
