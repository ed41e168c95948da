"""Where OpenCode keeps sessions: a database in either of two schemas, and before that, files.

The database also holds credentials. Only the tables of sessions and messages are ever read.
"""

import os
import sqlite3
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import msgspec

from rework.logs.clients import Store, Stored
from rework.logs.events import Tally
from rework.logs.lines import EntryDecoder, embedded_json
from rework.logs.opencode.messages import flat, header

_SQLITE = b"SQLite format 3\0"
_ROW_BYTES = 3000  # About. Measuring would mean reading every row.
_MAX_DEPTH = 20
# The tables of sessions and of their messages. An upgrade leaves the older pair behind.
_SCHEMAS = {"session_v2": "session_message", "session": "message"}
_OBJECTS = EntryDecoder(dict[str, Any])

Object = dict[str, Any]


def store_at(path: Path) -> Store | None:
    if path.parent.parent.parts[-2:] == ("storage", "session"):
        return _Files(path)
    if not path.is_file():  # A pipe can be read only once.
        return None
    with path.open("rb") as file:
        return _Database(path) if file.read(len(_SQLITE)) == _SQLITE else None


class _Database:
    def __init__(self, path: Path) -> None:
        self._path = Path(os.path.realpath(path))

    def sessions(self) -> list[Stored]:
        found: dict[str, Stored] = {}
        with self._snapshot() as database:
            for table in reversed(_session_tables(database)):
                # Parts are written while their message stays as it is. An index counts them.
                parts = "(select count(*) from part where session_id = s.id)"
                rows = database.execute(f"""
                    select s.id, s.parent_id, count(*) + {parts if table == "session" else 0},
                        max(m.time_updated), s.time_updated
                    from {table} as s join {_SCHEMAS[table]} as m on m.session_id = s.id
                    group by s.id
                """)
                for id, parent, count, written, changed in rows:
                    size = count * _ROW_BYTES + (found[id].stamp[0] if id in found else 0)
                    times = (_nanoseconds(written), _nanoseconds(changed))
                    latest = max(times, found[id].stamp[1:]) if id in found else times
                    found[id] = Stored(id, bool(parent), (size, *latest))
        return list(found.values())

    def lines(self, session_id: str) -> Iterator[bytes]:
        with self._snapshot() as database:
            tables = _session_tables(database)
            table = max(tables, key=lambda table: _last_message(database, table, session_id))
            if not (row := _session(database, table, session_id)):
                raise OSError("A session was deleted while it was read")
            info = _info(row)
            for _ in range(_MAX_DEPTH):  # A subagent may have subagents.
                if row and row["parent_id"]:
                    info["rootID"] = row["parent_id"]
                    row = _session(database, table, row["parent_id"])
            messages = _with_parts if table == "session" else _in_sequence
            lines = list(map(_line, (header(info), *messages(database, session_id))))
        return iter(lines)

    @contextmanager
    def _snapshot(self) -> Iterator[sqlite3.Connection]:
        """One state of the database, though its client be writing. Nothing on disk changes."""
        # SQLite makes a write-ahead log even to read, and then leaves it. If there is none,
        # nobody has the database open, and it only has to stay as it is.
        before = self._path.stat().st_mtime_ns
        is_idle = not any(os.path.exists(f"{self._path}-{log}") for log in ("wal", "journal"))
        address = f"{self._path.as_uri()}?mode=ro&immutable={is_idle:d}"
        try:
            with closing(sqlite3.connect(address, uri=True, isolation_level=None)) as database:
                database.row_factory = sqlite3.Row
                database.text_factory = lambda text: text.decode("utf-8", "replace")
                database.execute("begin")
                yield database
        except (sqlite3.Error, IndexError) as error:
            raise OSError(f"It is no OpenCode database that can be read: {error}") from None
        if is_idle and self._path.stat().st_mtime_ns != before:
            raise OSError("OpenCode wrote to it while it was read")


def _session_tables(database: sqlite3.Connection) -> list[str]:
    names = {name for (name,) in database.execute("select name from sqlite_master")}
    if tables := [table for table, messages in _SCHEMAS.items() if {table, messages} <= names]:
        return tables
    raise sqlite3.DatabaseError("it has no table of sessions")


def _session(database: sqlite3.Connection, table: str, id: str) -> Object | None:
    row = database.execute(f"select * from {table} where id = ?", (id,)).fetchone()
    return dict(row) if row else None


def _last_message(database: sqlite3.Connection, table: str, id: str) -> int:
    """A session that both schemas hold is read from the one in which it went on."""
    query = f"select max(time_created) from {_SCHEMAS[table]} where session_id = ?"
    return _nanoseconds(database.execute(query, (id,)).fetchone()[0])


def _info(row: Object) -> Object:
    """A session's row as an export gives it."""
    return {
        **{name: row.get(name) for name in ("id", "directory", "title", "version")},
        **{name: embedded_json(row.get(name) or "") for name in ("permission", "revert")},
        "parentID": row["parent_id"],
        "time": {"created": row.get("time_created")},
    }


def _with_parts(database: sqlite3.Connection, session_id: str) -> Iterator[Object]:
    parts: dict[str, list[Object]] = defaultdict(list)
    query = "select id, message_id, data from part where session_id = ? order by id"
    for id, message_id, data in database.execute(query, (session_id,)):
        parts[message_id].append(_object(data) | {"id": id})
    query = "select id, data from message where session_id = ? order by time_created, id"
    for id, data in database.execute(query, (session_id,)):
        yield flat(_object(data) | {"id": id, "parts": parts[id]})


def _in_sequence(database: sqlite3.Connection, session_id: str) -> Iterator[Object]:
    query = "select id, type, data from session_message where session_id = ? order by seq"
    for id, type, data in database.execute(query, (session_id,)):
        yield _object(data) | {"id": id, "type": type}


class _Files:
    """One session's file, with a folder of messages, and a folder of parts for each of those."""

    def __init__(self, path: Path) -> None:
        self._path, self._storage = path, path.parents[2]

    def sessions(self) -> list[Stored]:
        if any(self._storage.parent.glob("opencode*.db")):
            return []  # The client has moved them there.
        messages = self._files("message", self._path.stem)
        written = max((file.stat().st_mtime_ns for file in messages), default=0)
        stamp = (len(messages) * _ROW_BYTES, written, self._path.stat().st_mtime_ns)
        is_subagent = "parentID" in _object(self._path.read_bytes())
        return [Stored(self._path.stem, is_subagent, stamp)] if messages else []

    def lines(self, session_id: str) -> Iterator[bytes]:
        yield _line(header(_object(self._path.read_bytes())))
        for file in self._files("message", session_id):
            parts = [_object(part.read_bytes()) for part in self._files("part", file.stem)]
            yield _line(flat(_object(file.read_bytes()) | {"parts": parts}))

    def _files(self, kind: str, owner: str) -> list[Path]:
        return sorted((self._storage / kind / owner).glob("*.json"))


def _object(data: str | bytes | None) -> Object:
    encoded = data.encode() if isinstance(data, str) else data or b""
    return next(iter(_OBJECTS.entries(encoded, Tally())), {})


def _line(entry: Object) -> bytes:
    return msgspec.json.encode(entry) + b"\n"


def _nanoseconds(milliseconds: object) -> int:
    return int(milliseconds) * 10**6 if isinstance(milliseconds, int | float) else 0
