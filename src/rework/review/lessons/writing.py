"""Puts a lesson's line into a file, or takes it out, as a change that the loop can undo."""

import os
from dataclasses import dataclass
from difflib import ndiff
from pathlib import Path

from rework import changes
from rework.changes import Change
from rework.errors import ReworkError
from rework.files import encoding_of
from rework.logs.setup import MAX_FILE_BYTES
from rework.loop.hooks.feedback import PAUSED, entries
from rework.loop.hooks.markdown import heading, prose_lines
from rework.loop.state import State

_HEADING = "## Lessons"
_ADVICE = "How to apply: "
_TITLE = "Lesson of "
_REASON = "Lesson "  # How the log of changes names ours.


@dataclass
class Draft:
    """A file as it is, and its lines as they are to be. All other bytes stay as they were."""

    path: Path
    original: bytes | None
    lines: list[str]  # Each with its own line end.

    @classmethod
    def of(cls, path: Path) -> "Draft":
        path = Path(os.path.realpath(path))  # CLAUDE.md is often a link to AGENTS.md.
        if not path.exists():
            return cls(path, None, [])
        if not path.is_file() or path.stat().st_size > MAX_FILE_BYTES:
            raise ReworkError(f"{path} is no file that a client would read; name another.")
        if not os.access(path, os.W_OK):
            raise ReworkError(f"{path} is read-only; make it writable, or name another file.")
        original = path.read_bytes()
        try:
            return cls(path, original, _lines_of(original))
        except UnicodeError:
            raise ReworkError(f"{path} is not text; save it as UTF-8.") from None

    @property
    def text(self) -> str:
        return "\n".join(line.rstrip("\r\n") for line in self.lines)

    def holds(self, text: str) -> bool:
        return any(line.strip().removeprefix("- ") == text for line in prose_lines(self.text))

    def preview(self) -> list[str]:
        """The lines that go and those that come, blank ones aside."""
        old = [line.rstrip() for line in _lines_of(self.original or b"")]
        difference = ndiff(old, [line.rstrip() for line in self.lines])
        return [line for line in difference if line[0] in "+-" and line[1:].strip()]

    def add_instruction(self, text: str) -> None:
        """At the end of the list under our heading, which is made if need be."""
        prose = [line.strip() for line in prose_lines(self.text)]
        if _HEADING not in prose:
            self._append([_HEADING, "", f"- {text}"])
            return
        start = prose.index(_HEADING)
        end = next((n for n in range(start + 1, len(prose)) if heading(prose[n])), len(prose))
        self._insert(max(n for n in range(start, end) if self.lines[n].strip()) + 1, [f"- {text}"])

    def add_feedback(self, text: str, day: str) -> None:
        """As an entry in the file's own style: the hook tells entries by their level of heading."""
        known, lines = entries(self.text), list(self.lines)
        for marks in ("## ", "### ", "#### ", "# ", "**", "- "):
            title = f"{marks}{_TITLE}{day}" + ("**" if marks == "**" else "")
            self._append([title, _ADVICE + text])
            if entries(self.text) == [*known, (_TITLE + day, text)]:
                return
            self.lines = list(lines)
        raise ReworkError(f"The hook would miss a new entry in {self.path}; add it by hand.")

    def pause(self, entry: tuple[str, str]) -> None:
        """Mark the title of a feedback entry, so that the hook passes over it."""
        wanted = entries(self.text)
        title, advice = entry
        wanted[wanted.index(entry)] = f"{title} {PAUSED}", advice
        for at, line in enumerate(list(self.lines)):
            if title in " ".join(line.split()):
                end = len(
                    line.rstrip().removesuffix("**") if heading(line.strip()) else line.rstrip()
                )
                self.lines[at] = f"{line[:end]} {PAUSED}{line[end:]}"
                if entries(self.text) == wanted:
                    return
                self.lines[at] = line
        raise ReworkError(f"That entry of {self.path} cannot be marked; add {PAUSED} to its title.")

    def replace(self, old: str, new: str | None) -> None:
        """Only a line that still reads as it was written. None takes it out."""
        for at, line in reversed(list(enumerate(self.lines))):
            if line.strip() not in (f"- {old}", _ADVICE + old):
                continue
            if new is not None:
                self.lines[at] = new.join(line.rsplit(old, 1))
            else:
                has_title = line.startswith(_ADVICE) and at and _TITLE in self.lines[at - 1]
                del self.lines[at - bool(has_title) : at + 1]

    def apply(self, number: int, deed: str) -> Change:
        encoding = encoding_of(self.original or b"")
        content = "".join(self.lines).encode(encoding, "surrogateescape")
        name, reason = self.path.as_posix(), f"{_REASON}{number} was {deed}."
        return changes.apply(State(), {name: content}, reason, expected={name: self.original})

    def _append(self, lines: list[str]) -> None:
        gap = [""] if self.lines and self.lines[-1].strip() else []
        self._insert(len(self.lines), gap + lines)

    def _insert(self, at: int, lines: list[str]) -> None:
        end = "\r\n" if self.lines and self.lines[0].endswith("\r\n") else "\n"
        if at and not self.lines[at - 1].endswith(("\n", "\r")):
            self.lines[at - 1] += end
        self.lines[at:at] = [line + end for line in lines]


def undo_latest(*, force: bool) -> Change:
    state = State()
    undone = changes.undone_changes(state)
    for change in reversed(changes.read_changes(state)):
        if change.reason.startswith(_REASON) and change.id not in undone:
            return changes.undo(state, change.id, force=force)
    raise ReworkError("No lesson has changed a file, so there is nothing to undo.")


def _lines_of(content: bytes) -> list[str]:
    return content.decode(encoding_of(content), "surrogateescape").splitlines(keepends=True)
