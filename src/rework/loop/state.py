"""What the loop remembers, outside the setup that it audits. Light enough for hooks."""

import json
import os
import sys
import time
import zlib
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from pathlib import Path
from typing import Any, NamedTuple

from rework.config import Config
from rework.errors import ReworkError, require_format
from rework.files import locked, read_text, write_atomically
from rework.logs.locations import config_folder

STATE_FORMAT = 1
FAULTS = "hook-faults.jsonl"
FINDINGS = "findings.json"
_MAX_FAULT_BYTES = 200_000
# Ends each pending verification that is ours to remove. All other lines are the user's.
_TAG = "<!-- rework -->"


class State:
    """The state folder of one setup. Reading creates nothing."""

    def __init__(self) -> None:
        self.setup = Path(os.path.realpath(config_folder()))
        states = os.environ.get("XDG_STATE_HOME") or "~/.local/state"
        root = Path(os.environ.get("REWORK_STATE_DIR") or Path(states, "rework")).expanduser()
        key = zlib.crc32(os.fsencode(os.path.normcase(self.setup)))
        self.folder = root.absolute() / f"{self.setup.name.lstrip('.')}-{key:08x}"

    def create(self) -> Path:
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        return self.folder

    def read(self, name: str) -> dict[str, Any]:
        """A JSON document of the folder; empty if there is none yet."""
        path = self.folder / name
        try:
            document: dict[str, Any] = json.loads(read_text(path))
            found = document.pop("format", None)
        except (FileNotFoundError, NotADirectoryError):
            return {}
        except (ValueError, TypeError, AttributeError):
            raise ReworkError(f"{path} is damaged; delete it, and it starts afresh.") from None
        require_format(str(path), found, STATE_FORMAT)
        return document

    def write(self, name: str, document: dict[str, Any]) -> None:
        text = json.dumps({"format": STATE_FORMAT} | document, indent=1) + "\n"
        write_atomically(self.create() / name, text, private=True)

    def append(self, name: str, row: dict[str, Any]) -> None:
        """Add a line to a JSON Lines file in one write, so that writers need no lock.

        When this returns, the whole line is on the disk.
        """
        line = json.dumps({"format": STATE_FORMAT} | row).encode() + b"\n"
        path = self.create() / name
        # Except on Windows, where appending is a seek and then a write.
        lock = self.locked(name) if sys.platform == "win32" else nullcontext()
        with lock, open(path, "a+b", buffering=0) as file:
            file.seek(max(file.seek(0, os.SEEK_END) - 1, 0))
            is_torn = file.read(1) not in (b"", b"\n")
            rest = b"\n" + line if is_torn else line
            try:
                while rest:  # A full disk takes a part in silence, and refuses the next write.
                    rest = rest[file.write(rest) :]
                os.fsync(file.fileno())
            except OSError as error:
                raise OSError(error.errno, error.strerror, str(path)) from None

    def rows(self, name: str) -> list[dict[str, Any]]:
        """The rows of a JSON Lines file, without any line that a crash has torn."""
        path = self.folder / name
        rows = []
        for line in read_text(path, "replace").split("\n") if path.is_file() else ():
            with suppress(ValueError):
                if isinstance(row := json.loads(line), dict):
                    require_format(str(path), row.pop("format", None), STATE_FORMAT)
                    rows.append(row)
        return rows

    def locked(self, name: str = "state", seconds: float = 10) -> AbstractContextManager[None]:
        """Hold a lock around a read-then-write. Too slow to import for a per-prompt hook."""
        return locked(self.create() / f"{name}.lock", seconds)

    def record_fault(self, hook: str, fault: BaseException | str) -> None:
        """Note what went wrong in a hook, for the next audit to show. It never raises."""
        is_worded = isinstance(fault, str | ReworkError)
        message = str(fault) if is_worded else f"{type(fault).__name__}: {fault}"
        with suppress(OSError, ReworkError):
            path = self.folder / FAULTS
            if path.exists() and path.stat().st_size > _MAX_FAULT_BYTES:
                path.replace(self.folder / f"older-{FAULTS}")
            self.append(FAULTS, {"time": time.time(), "hook": hook, "message": message[:500]})

    def faults(self) -> list[dict[str, Any]]:
        return self.rows(f"older-{FAULTS}") + self.rows(FAULTS)

    def open_findings(self) -> int:
        """How many findings are neither resolved nor acknowledged."""
        findings = self.read(FINDINGS).get("findings", [])
        return sum(not finding["acknowledged"] for finding in findings)


class MarkerSettings(NamedTuple):
    """The table [markers]."""

    targets: dict[str, float] = {}  # noqa: RUF012  # By marker: the share of turns, 0 to 1.
    turns: int = 20  # A rate looks at this many of the latest turns,
    min_turns: int = 5  # and says nothing on fewer than this.
    pending_file: str = ""


def pending_file(config: Config, state: State) -> Path:
    """It lists the rules below their target, among the user's own lines."""
    named = config.table("markers", MarkerSettings).pending_file
    if named:
        return config.path_of(named)
    return state.folder / "pending-verifications.md"


def pending_verifications(config: Config, state: State) -> list[str]:
    """The file's lines, the user's included, without headings and blank lines."""
    lines = (line.strip() for line in _lines(pending_file(config, state)))
    return [line.removesuffix(_TAG).rstrip() for line in lines if line and line[0] != "#"]


def write_pending(path: Path, entries: Sequence[str]) -> None:
    """Make these our lines of the file, and leave the user's as they are."""
    old = _lines(path, "surrogateescape")  # Bytes of a legacy code page stay as they are.
    ours = [f"- {entry} {_TAG}" for entry in entries]
    if ours != [line for line in old if _is_ours(line)]:
        new = [line for line in old if not _is_ours(line)] + ours
        end = "\r\n" if old and b"\r" in path.read_bytes() else "\n"
        text = "".join(line + end for line in new)
        write_atomically(path, text.encode("utf-8", "surrogateescape"))


def _is_ours(line: str) -> bool:
    return line.rstrip().endswith(_TAG)


def _lines(path: Path, errors: str = "replace") -> list[str]:
    text = read_text(path, errors) if path.is_file() else ""
    return text.removesuffix("\n").split("\n") if text else []
