-- How private names become shareable ones. Equal names get equal hashes within a study.
create macro hashed(name) as left(sha256(stored.salt() || name), 10);

-- For ids that need only differ within a session.
create macro hashed_number(id) as ('0x' || left(hashed(id), 8))::bigint >> 1;

create macro hashed_unless(name, known) as if(regexp_full_match(name, known), name, hashed(name));

-- Part by part, so that folders and endings still match. A rule may ask for a redacted part.
create macro hashed_path(path) as array_to_string(
    list_transform(
        string_split(replace(path, '\', '/'), '/'),
        lambda part: case
            when part in ('', '.', '..') then part
            when contains(part, 'REDACTED') then 'REDACTED'
            else hashed(part)
        end
    ),
    '/'
);

create macro session_or_hashed(id) as if(id in (select session_id from stored.logs), id, hashed(id));
