"""Drafts a lesson's line into one file, or out of it. All other bytes stay as they were."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from rework.changes import Draft, content_of
from rework.errors import ReworkError
from rework.files import encoding_of
from rework.logs.disk import imports
from rework.logs.setup import MAX_FILE_BYTES, real
from rework.loop.hooks.feedback import PAUSED, entries
from rework.loop.hooks.markdown import heading, prose_lines

_HEADING = "## Lessons"
_ADVICE = "How to apply: "
_TITLE = "Lesson of "
_MENTION = re.compile(r"`[^`]+`|(?<![A-Za-z0-9])(@[\w.~/](?:[^\s`]*[\w/])?)")
_NOT_UTF8 = re.compile("[\udc80-\udcff]")


def as_written(text: str) -> str:
    """A bare @path would bring that file into every session, so it goes into backticks."""
    line = _quoting_paths(text)
    if imports(f"- {line}", Path()):
        raise ReworkError("An @ in that line would import a file; put its path in backticks.")
    return line


def _quoting_paths(text: str) -> str:
    return _MENTION.sub(lambda match: f"`{match[1]}`" if match[1] else match[0], text)


@dataclass(frozen=True)
class Markdown:
    path: Path
    original: bytes | None
    lines: tuple[str, ...]  # Each with its own line end.

    @classmethod
    def of(cls, path: Path) -> "Markdown":
        path = real(path)  # CLAUDE.md is often a link to AGENTS.md.
        if path.exists() and (not path.is_file() or path.stat().st_size > MAX_FILE_BYTES):
            raise ReworkError(f"{path} is no file that a client would read; name another.")
        if path.exists() and not os.access(path, os.W_OK):
            raise ReworkError(f"{path} is read-only; make it writable, or name another file.")
        original = content_of(path)
        try:
            text = (original or b"").decode(encoding_of(original or b""), "surrogateescape")
        except UnicodeError:
            raise ReworkError(f"{path} is not text; save it as UTF-8.") from None
        return cls(path, original, tuple(re.findall(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+", text)))

    @property
    def text(self) -> str:
        return "\n".join(line.rstrip("\r\n") for line in self.lines)

    def draft(self) -> Draft:
        content = "".join(self.lines).encode(encoding_of(self.original or b""), "surrogateescape")
        return Draft(self.path, self.original, content)

    def with_instruction(self, text: str) -> Iterator["Markdown"]:
        """Each place for the line, best first: in our list, at the end, before a heading.

        The end may lie in a fence or comment that is never closed, or past a client's limit.
        """
        item = f"- {self._fit(text)}"
        for ours in self._our_lists():
            yield self._inserted(max(n for n in ours if self.lines[n].strip()) + 1, [item])
            if items := self._items(ours):  # The file's own text may follow our list.
                yield self._inserted(items[0], [item])
        yield self._appended([_HEADING, "", item])
        prose = prose_lines(self.text)
        headings = [at for at, line in enumerate(prose) if line.startswith(("# ", "## "))]
        for at in dict.fromkeys([*headings[1:][-1:], *headings[1:2], self._body_start()]):
            yield self._inserted(at, [_HEADING, "", item, ""])

    def with_feedback(self, text: str, day: str) -> "Markdown":
        """As an entry in the file's own style: the hook tells entries by their level of heading."""
        line = self._fit(text)
        for marks in ("## ", "### ", "#### ", "# ", "**", "- "):
            title = f"{marks}{_TITLE}{day}" + ("**" if marks == "**" else "")
            added = self._appended([title, _ADVICE + line])
            if entries(added.text) == [*entries(self.text), (_TITLE + day, line)]:
                return added
        raise ReworkError(f"The hook would miss a new entry in {self.path}; add it by hand.")

    def with_paused(self, entry: tuple[str, str]) -> "Markdown":
        """Mark the title of a feedback entry, so that the hook passes over it."""
        wanted = entries(self.text)
        title, advice = entry
        wanted[wanted.index(entry)] = f"{title} {PAUSED}", advice
        for at, line in enumerate(self.lines):
            if title in " ".join(line.split()):
                bare = line.rstrip().removesuffix("**") if heading(line.strip()) else line.rstrip()
                marked = self._spliced(at, at + 1, [f"{bare} {PAUSED}{line[len(bare) :]}"])
                if entries(marked.text) == wanted:
                    return marked
        raise ReworkError(f"That entry of {self.path} cannot be marked; add {PAUSED} to its title.")

    def replaced(self, old: str, new: str | None) -> "Markdown":
        """Only one line, under our own heading, that reads as it was written. None takes it out."""
        forms = {old, _quoting_paths(old)}
        for at, (line, prose) in enumerate(zip(self.lines, prose_lines(self.text), strict=False)):
            is_advice = at > 0 and _TITLE in self.lines[at - 1]
            lead = _ADVICE if is_advice else "- "
            if prose.strip() not in {lead + form for form in forms}:
                continue
            if not is_advice and not any(at in ours for ours in self._our_lists()):
                continue
            if new is not None:
                end = line[len(line.rstrip()) :]
                return self._spliced(at, at + 1, [lead + self._fit(new) + end])
            if is_advice:
                return self._spliced(at - 1, at + 1, [])
            return self._spliced(at, at + 1, [])._without_empty_list(at)
        return self

    def _fit(self, text: str) -> str:
        if not text.isascii() and _NOT_UTF8.search(self.text):
            raise ReworkError(
                f"{self.path} is not UTF-8, so a client would garble this line; save it as UTF-8."
            )
        return as_written(text)

    def _our_lists(self) -> list[range]:
        """The lines from each heading of ours up to the next heading."""
        prose = [line.strip() for line in prose_lines(self.text)][: len(self.lines)]
        starts = [at for at, line in enumerate(prose) if heading(line)]
        spans = zip(starts, [*starts[1:], len(prose)], strict=False)
        return [range(start, end) for start, end in spans if prose[start] == _HEADING]

    def _items(self, ours: range) -> list[int]:
        return [at for at in ours if self.lines[at].startswith("- ")]

    def _without_empty_list(self, removed: int) -> "Markdown":
        for ours in self._our_lists():
            if not "".join(self.lines[ours.start + 1 : ours.stop]).strip():
                is_last = ours.start and ours.stop == len(self.lines)
                has_gap = bool(is_last and not self.lines[ours.start - 1].strip())
                return self._spliced(ours.start - has_gap, ours.stop, [])
            around = "".join(self.lines[removed - 1 : removed + 1])
            if ours.start == removed - 2 and not around.strip() and not self._items(ours):
                return self._spliced(ours.start, removed + 1, [])  # It stood above the file's text.
        return self

    def _body_start(self) -> int:
        rules = [at for at, line in enumerate(self.lines) if line.strip() == "---"]
        return rules[1] + 1 if len(rules) > 1 and rules[0] == 0 else 0

    def _appended(self, lines: list[str]) -> "Markdown":
        gap = [""] if self.lines and self.lines[-1].strip() else []
        return self._inserted(len(self.lines), gap + lines)

    def _inserted(self, at: int, lines: list[str]) -> "Markdown":
        end = "\r\n" if self.lines and self.lines[0].endswith("\r\n") else "\n"
        new = [line + end for line in lines]
        if at and not self.lines[at - 1].endswith(("\n", "\r")):
            return self._spliced(at - 1, at, [self.lines[at - 1] + end, *new])
        return self._spliced(at, at, new)

    def _spliced(self, start: int, stop: int, lines: list[str]) -> "Markdown":
        return Markdown(self.path, self.original, (*self.lines[:start], *lines, *self.lines[stop:]))
