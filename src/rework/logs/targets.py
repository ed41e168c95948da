"""What a call sets out to do to a file, and the lines that an edit adds and removes."""

import re
from collections.abc import Iterable
from zlib import crc32

from msgspec import Struct, field

from rework.logs.events import Action

_DISTINCTIVE_CHARACTERS = 12  # Shorter lines, such as a lone brace, are anybody's.
_PATCH_HEADER = re.compile(r"^\*\*\* (Add|Update|Delete) File: *(.+?)\r?$", re.MULTILINE)


class Change(Struct, gc=False):
    added: list[str] = field(default_factory=list)
    removed: list[str] = field(default_factory=list)
    is_new: bool | None = None
    start_line: int | None = None
    is_blind: bool = False  # It replaces a whole file, and the log lacks what was there.

    @classmethod
    def between(cls, old: str, new: str) -> "Change":
        before, after = _lines(old), _lines(new)
        if not before:
            return cls(after)
        kept = set(before).intersection(after)
        return cls([x for x in after if x not in kept], [x for x in before if x not in kept])

    @classmethod
    def of_diff(cls, lines: Iterable[str]) -> "Change":
        added, removed = [], []
        for line in filter(None, lines):
            if line[0] == "+":
                added.append(line[1:])
            elif line[0] == "-":
                removed.append(line[1:])
        return cls(added, removed)

    def difference(self) -> str:
        return "\n".join([*(f"-{x}" for x in self.removed), *(f"+{x}" for x in self.added)])


class Target(Struct, gc=False):
    """A file that a call names. It becomes a touch once the call has succeeded."""

    action: Action
    path: str
    read_range: str | None = None
    change: Change | None = None
    is_patch: bool = False  # Codex applies a patch with its own tool, even from a shell command.


def patch_targets(patch: str) -> list[Target]:
    """The files of a patch in the `*** Begin Patch` form."""
    _, *sections = _PATCH_HEADER.split(patch)
    targets = []
    for verb, path, body in zip(sections[::3], sections[1::3], sections[2::3], strict=True):
        change = Change.of_diff(body.split("\n"))
        change.is_new = verb == "Add"
        moved = re.search(r"^\*\*\* Move to: *(.+?)\r?$", body, re.MULTILINE)
        targets.append(Target("edit", moved[1] if moved else path, None, change, is_patch=True))
    return targets


def checksums(lines: Iterable[str]) -> set[int]:
    stripped = map(str.strip, lines)
    return {crc32(line.encode()) for line in stripped if len(line) >= _DISTINCTIVE_CHARACTERS}


def _lines(text: str) -> list[str]:
    return text.removesuffix("\n").split("\n") if text else []
