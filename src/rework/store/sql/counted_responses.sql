-- One row per response, copies left out. Its tokens include those of the side requests near it,
-- so that sums over these rows are whole. `steps` has those of its own request alone.
with responses as (
    select
        *,
        if(side_input_tokens + side_cache_creation_tokens + side_cache_read_tokens > 0, 0, null)
            as if_unknown
    from stored.all_responses
    where not is_copy
)

select * exclude (if_unknown) replace (
    coalesce(input_tokens, if_unknown) + coalesce(side_input_tokens, 0) as input_tokens,
    coalesce(output_tokens, if_unknown) + coalesce(side_output_tokens, 0) as output_tokens,
    coalesce(cache_creation_tokens, if_unknown) + coalesce(side_cache_creation_tokens, 0)
        as cache_creation_tokens,
    coalesce(cache_read_tokens, if_unknown) + coalesce(side_cache_read_tokens, 0)
        as cache_read_tokens
)
from responses
