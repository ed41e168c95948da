"""What hooks remember between their runs.

Hooks run side by side and have no time to import a lock. So each fact is a file of its own,
made exclusively or replaced whole.
"""

import os
import time
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from rework import __version__
from rework.errors import ReworkError
from rework.loop.state import State

SESSIONS = "sessions"
CACHE = "cache"


def checksum(data: str | bytes) -> str:
    raw = data.encode("utf-8", "surrogatepass") if isinstance(data, str) else data
    return f"{zlib.crc32(raw):08x}{zlib.crc32(raw[::-1]):08x}"


def file_name(session_id: str) -> str:
    """A name for the session that cannot lead out of a folder."""
    is_plain = session_id.isascii() and session_id.replace("-", "").isalnum()
    return session_id if is_plain and len(session_id) <= 64 else checksum(session_id)


class Memory:
    """The facts of one session."""

    def __init__(self, state: State, session_id: str) -> None:
        self._state = state
        self._name = f"{SESSIONS}/{file_name(session_id)}"
        self._folder = state.folder / self._name

    def read(self, name: str) -> dict[str, Any]:
        return self._state.read(f"{self._name}/{name}.json")

    def write(self, name: str, document: dict[str, Any]) -> None:
        self._state.write(f"{self._name}/{name}.json", document)

    def drop(self, name: str) -> None:
        (self._folder / f"{name}.json").unlink(missing_ok=True)

    def written_at(self, name: str) -> int | None:
        """When a document was written, in nanoseconds by the clock that stamps files."""
        path = self._folder / f"{name}.json"
        return path.stat().st_mtime_ns if path.exists() else None

    def first_time(self, kind: str, key: str) -> bool:
        """True once for each key, in exactly one of any processes that ask."""
        try:
            self._token(kind, key).touch(exist_ok=False)
        except FileExistsError:
            return False
        return True

    def has_had(self, kind: str, key: str) -> bool:
        """Whether `first_time` has been asked about this key."""
        return self._token(kind, key).exists()

    def forget(self, kind: str) -> None:
        for token in self._folder.glob(f"{kind}-*"):
            token.unlink(missing_ok=True)

    def post(self, notice: str) -> None:
        """Keep a notice until a later hook collects it."""
        self.write(f"notice-{time.time_ns()}-{os.getpid()}", {"text": notice})

    def collect(self) -> list[str]:
        notices = []
        for path in sorted(self._folder.glob("notice-*.json")):
            notices.append(self.read(path.stem)["text"])
            path.unlink()
        return notices

    def owner(self, event: bytes, candidate: str) -> str:
        """The first candidate that asked about this event. Empty while another is still asking."""
        token = self._token("event", event)
        with suppress(FileExistsError), token.open("xb") as file:
            file.write(os.fsencode(candidate))
        return os.fsdecode(token.read_bytes())

    def _token(self, kind: str, key: str | bytes) -> Path:
        self._state.create()
        self._folder.mkdir(parents=True, exist_ok=True)
        return self._folder / f"{kind}-{checksum(key)}"


def cached(state: State, key: str | bytes, compute: Callable[[], Any]) -> Any:
    """A result that takes a slow import to compute. Without a usable cache it is only slower."""
    name = _cache_name(key)
    with suppress(OSError, ReworkError, KeyError):
        return state.read(name)["value"]
    value = compute()
    with suppress(OSError, TypeError):
        state.write(name, {"value": value})
    return value


def is_cached(state: State, key: str) -> bool:
    return (state.folder / _cache_name(key)).exists()


def _cache_name(key: str | bytes) -> str:
    return f"{CACHE}/{__version__}-{checksum(key)}.json"
