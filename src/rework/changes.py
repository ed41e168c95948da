"""How a person's files are changed: shown first, logged, all or nothing, and undoable.

A change is marked as unfinished until its last write, so the next audit knows of one that a
kill or a power cut has left half done.
"""

from __future__ import annotations

import difflib
import hashlib
import os
import shutil
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from rework.errors import ReworkError
from rework.files import decode_text, write_atomically
from rework.signals import unwinding_on_signals

if TYPE_CHECKING:
    from rework.loop.state import State

CHANGES = "changes.jsonl"
_FOLDER = "folder"

# New contents by path in the setup, or by full path, with forward slashes. None removes a file or
# a folder.
Edits = Mapping[str, bytes | None]


@dataclass(frozen=True)
class Draft:
    """A file's bytes as they are and as they are to be; None where there is no file."""

    path: Path
    before: bytes | None
    after: bytes | None

    def difference(self) -> list[str]:
        """The lines of a unified diff, without its heading."""
        old, new = (decode_text(data or b"", "replace") for data in (self.before, self.after))
        return list(difflib.unified_diff(old.splitlines(), new.splitlines(), n=2, lineterm=""))[2:]


class Target(msgspec.Struct):
    path: str
    before: str | None  # Checksums; None where there is nothing.
    after: str | None


class Change(msgspec.Struct):
    id: int
    date: str
    reason: str
    targets: list[Target]
    revert: str
    undoes: int | None = None


def content_of(path: Path) -> bytes | None:
    try:
        return path.read_bytes()
    except FileNotFoundError:
        return None


def read_changes(state: State) -> list[Change]:
    try:
        return msgspec.convert(state.rows(CHANGES), list[Change])
    except msgspec.ValidationError as error:
        raise ReworkError(f"{state.folder / CHANGES} is damaged ({error}); correct it.") from None


def folder_of(state: State, id: int) -> Path:
    """Where a change keeps what it replaced."""
    return state.folder / "changes" / str(id)


def undone_changes(state: State) -> set[int]:
    """The changes that have been reverted in full."""
    changes = read_changes(state)
    return {c.undoes for c in changes if c.undoes and not _unfinished_mark(state, c).exists()}


def unfinished_changes(state: State) -> dict[int, Change]:
    """Each change that was cut off, or whose undoing was, by the number that puts it back."""
    undone = undone_changes(state)
    cut_off = (change for change in read_changes(state) if _unfinished_mark(state, change).exists())
    return {id: change for change in cut_off if (id := change.undoes or change.id) not in undone}


@unwinding_on_signals()
def apply(
    state: State,
    edits: Edits,
    reason: str,
    *,
    expected: Edits | None = None,
    executable: Collection[str] = (),
    snapshot: bytes | None = None,
) -> Change:
    """Make the edits, unless a path no longer holds the content `expected` of it."""
    with state.locked("changes"):
        for name, content in (expected or {}).items():
            if checksum_at(state.setup / name) != _checksum(content):
                raise ReworkError(f"{name} changed meanwhile, so nothing was applied; try again.")
        change = _log(state, {name: _checksum(content) for name, content in edits.items()}, reason)
        kept = folder_of(state, change.id)
        # Text that moves to a new file is written there before it leaves the old one.
        names = sorted(edits, key=lambda name: os.path.lexists(state.setup / name))
        try:
            with _under_way(state, change):
                if snapshot:
                    write_atomically(kept / "snapshot.zip", snapshot, private=True)
                for name in names:
                    path = state.setup / name
                    _replace(path, edits[name], _original(state, change, name))
                    if name in executable:
                        path.chmod(path.stat().st_mode | 0o100)
        except BaseException:
            _revert(state, change, f"Change {change.id} failed part-way and was rolled back.")
            raise
    return change


def apply_drafts(state: State, drafts: Sequence[Draft], reason: str) -> Change:
    """Refuses if a file has changed since its draft was made. A link stays a link."""
    named = {Path(os.path.realpath(draft.path)).as_posix(): draft for draft in drafts}
    edits = {name: draft.after for name, draft in named.items()}
    return apply(state, edits, reason, expected={name: named[name].before for name in named})


def undo(state: State, id: int | None = None, *, force: bool = False) -> Change:
    """Revert a change, by default the latest that stands. Returns the change reverted."""
    with state.locked("changes"):
        changes, undone = read_changes(state), undone_changes(state)
        standing = [c for c in changes if c.id not in undone and (c.id == id or not c.undoes)]
        change = next((c for c in reversed(standing) if id in (None, c.id)), None)
        if change is None:
            which = "no change" if id is None else f"no change {id}"
            raise ReworkError(f"There is {which} to undo; see `rework audit changes`.")
        for target in change.targets:
            current = checksum_at(state.setup / target.path)
            original = _original(state, change, target.path)
            is_kept = os.path.lexists(original)
            if target.before and not is_kept and current != target.before:
                raise ReworkError(f"{original} is gone, so change {change.id} cannot be undone.")
            is_refilled = current == _FOLDER and is_kept
            if not force and (is_refilled or current not in (target.before, target.after)):
                raise ReworkError(
                    f"{target.path} has changed since; add --force to undo that too (it is kept)."
                )
        _revert(state, change, f"Undid change {change.id}.")
    return change


def _revert(state: State, change: Change, reason: str) -> None:
    """Put the originals back. This is a change too, so it destroys nothing either."""
    targets = {
        target.path: target.before
        for target in change.targets
        if os.path.lexists(_original(state, change, target.path)) or target.before is None
    }
    reverting = _log(state, targets, reason, undoes=change.id)
    with _under_way(state, reverting):
        for name in sorted(targets, key=lambda name: targets[name] is None):
            path, checksum = state.setup / name, targets[name]
            original, kept = _original(state, change, name), _original(state, reverting, name)
            if checksum not in (None, _FOLDER) and path.is_file():
                if checksum_at(path) != checksum:
                    _replace(path, original.read_bytes(), kept)
                continue
            _replace(path, None, kept)
            if checksum:
                _move(original, path)


@contextmanager
def _under_way(state: State, change: Change) -> Iterator[None]:
    """The mark stays if the work ends in any way but by finishing."""
    write_atomically(_unfinished_mark(state, change), b"")
    yield
    _unfinished_mark(state, change).unlink()


def _original(state: State, change: Change, name: str) -> Path:
    """Where a change keeps what stood at a path. One outside the setup goes by its checksum."""
    path = Path(name)
    inner = f"elsewhere/{_checksum(os.fsencode(name))}/{path.name}" if path.is_absolute() else name
    return folder_of(state, change.id) / "before" / inner


def _unfinished_mark(state: State, change: Change) -> Path:
    return folder_of(state, change.id) / "unfinished"


def _log(
    state: State, checksums: Mapping[str, str | None], reason: str, undoes: int | None = None
) -> Change:
    id = max((change.id for change in read_changes(state)), default=0) + 1
    while folder_of(state, id).exists():
        id += 1
    targets = [
        Target(name, checksum_at(state.setup / name), new) for name, new in checksums.items()
    ]
    date = datetime.now(UTC).isoformat(timespec="seconds")
    change = Change(id, date, reason, targets, f"rework audit undo {id}", undoes)
    state.append(CHANGES, msgspec.to_builtins(change))
    return change


def _replace(path: Path, content: bytes | None, kept: Path) -> None:
    if content is None:
        if os.path.lexists(path):
            _move(path, kept)
        return
    if path.exists():
        write_atomically(kept, path.read_bytes(), private=True)
        shutil.copystat(path, kept)
        if path.stat().st_nlink > 1:  # Renaming over it would part it from its other names.
            path.write_bytes(content)
            return
    write_atomically(path, content)


def _move(source: Path, destination: Path) -> None:
    destination.parent.mkdir(parents=True, exist_ok=True)
    shutil.move(source, destination)


def _checksum(content: bytes | None) -> str | None:
    return None if content is None else hashlib.sha256(content).hexdigest()


def checksum_at(path: Path) -> str | None:
    if path.is_dir():
        return _FOLDER
    return _checksum(path.read_bytes() if path.is_file() else None)
