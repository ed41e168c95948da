"""The relation `traces`. Finding them takes a while, so each session's are kept once found."""

import hashlib
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

import msgspec
from duckdb import DuckDBPyConnection

from rework.files import make_private_folder, sql_of, write_atomically
from rework.logs.events import Event
from rework.store.allowlist import types_of
from rework.store.manifest import Manifest
from rework.store.schema import literal
from rework.study import Study

_BATCH = 1000  # Sessions whose text is in memory at once.

Prompts = list[tuple[int, int, list[str]]]  # Each one's line, points and signs.


def add_traces(connection: DuckDBPyConnection, study: Study, manifest: Manifest) -> None:
    """Make `own.traces`. Only sessions that are new or have changed are read."""
    path = study.derived / "traces.json"
    keys = _keys(study, manifest)
    kept: dict[str, Prompts] = {}
    with suppress(OSError, msgspec.DecodeError, UnicodeDecodeError):
        kept = msgspec.json.decode(path.read_bytes(), type=dict[str, Prompts])
    traces = {id: kept[key] for id, key in keys.items() if key in kept}
    if new := sorted(keys.keys() - traces.keys()):
        traces |= {id: [] for id in new} | dict(_find(connection, study, new))
        with suppress(OSError):  # A study that cannot be written to can still be read.
            make_private_folder(path.parent)
            content = msgspec.json.encode({key: traces[id] for id, key in keys.items()})
            write_atomically(path, content, private=True)
    rows = [
        {"session_id": id, "line": line, "points": points, "signs": signs}
        for id, prompts in traces.items()
        for line, points, signs in prompts
    ]
    shape = '[{"session_id": "VARCHAR", "line": "INT", "points": "INT", "signs": "VARCHAR[]"}]'
    signs = (name for name, kind in types_of("traces").items() if kind == "BOOLEAN")
    flags = ", ".join(f'{literal(sign)} in signs as "{sign}"' for sign in signs)
    connection.execute(
        f"create table own.traces as select session_id, line, points, {flags} "
        f"from (select unnest(from_json(?, '{shape}'), max_depth := 2))",
        [msgspec.json.encode(rows).decode()],
    )


def traces_fingerprint(study: Study) -> str:
    """Changes with the code and the phrases that find traces."""
    package = Path(__file__).parents[1]
    files = [
        *sorted(file for name in ("traces", "phrases") for file in (package / name).glob("*.*")),
        *study.phrase_files,
    ]
    content = b"\0".join(file.read_bytes() for file in files if file.is_file())
    return hashlib.sha256(content + sql_of("store", "conversation").encode()).hexdigest()


def _keys(study: Study, manifest: Manifest) -> dict[str, str]:
    """For each session, a name that changes with anything that its traces depend on."""
    served, fingerprint = manifest.served(), traces_fingerprint(study)
    logs = defaultdict(list)
    for version in served:
        logs[version.log.session_id].append((version.digest, version.normalizer_version))
    ids = (version.log.session_id for version in served if version.log.agent_id is None)
    return {id: manifest.mark((fingerprint, id, sorted(logs[id]))) for id in ids}


def _find(
    connection: DuckDBPyConnection, study: Study, session_ids: list[str]
) -> Iterator[tuple[str, Prompts]]:
    from rework.traces import trace  # Slow to load, and needed for new sessions only.
    from rework.traces.candidates import SCALE
    from rework.traces.exchanges import REPLY_TEXTS, find_exchanges

    phrases = trace.study_phrases(study)
    conversation, needed = sql_of("store", "conversation"), sql_of("store", "trace_events")
    query = f"with conversation as (\n{conversation}\n) from (\n{needed}\n)"
    limits = {
        "replies": REPLY_TEXTS,
        "reply_characters": trace.REPLY_CHARACTERS,
        "prompt_characters": trace.PROMPT_CHARACTERS,
    }
    waiting = iter(session_ids)
    while batch := list(islice(waiting, _BATCH)):
        for id, text in connection.execute(query, limits | {"session_ids": batch}).fetchall():
            events = msgspec.json.decode(text, type=list[Event])
            lines = {event.line for event in events if event.is_prompt}
            prompts = (one for one in find_exchanges(events, phrases) if one.line in lines)
            yield id, [(one.line, SCALE.score(one), sorted(one.signs)) for one in prompts]
