"""What a study has forgotten. It keeps salted hashes, called marks, so no name is left behind."""

import json
import re
import zipfile
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from itertools import pairwise
from pathlib import Path

import msgspec

from rework.errors import ReworkError
from rework.files import decode_text
from rework.logs.events import Log
from rework.store.folders import (
    as_log_folder,
    folders_of,
    plain_parts,
    repositories_of,
    repository_name,
)
from rework.store.manifest import Marks, manifest_path, read_manifest
from rework.study import Study

MIN_QUOTE = 20  # Shorter words are anybody's.
_PATH = re.compile(r"""(?:[A-Za-z]:)?(?:[/\\]+[^\s"'`:,/\\]+)+""")


@dataclass
class Gone:
    """What is being forgotten, for whatever keeps text outside the store."""

    marks: Marks
    sessions: set[str]
    folders: set[str]  # With all below them. One may be a bare name.
    quotes: set[str] = field(default_factory=set)  # Prompts and lessons, each on one line.
    forks: set[str] = field(default_factory=set)  # Which lose the turns that they copied.
    originals: set[str] = field(default_factory=set)  # Which stay, and were copied from.
    files: set[str] = field(default_factory=set)  # Made from these sessions' prompts alone.
    lines: set[tuple[str, str]] = field(default_factory=set)  # A file, and a lesson's line in it.

    def add_quote(self, text: str) -> None:
        if len(words := " ".join(text.split())) >= MIN_QUOTE:
            self.quotes.add(words)

    def holds(self, path: str) -> bool:
        return bool(path) and is_forgotten_folder(self.marks, path)

    def is_quoted_in(self, text: str) -> bool:
        """Whether a text has a prompt, or a forgotten folder's full path."""
        words = " ".join(text.split())
        return any(quote in words for quote in self.quotes) or bool(self._paths.search(text))

    def is_in(self, text: str) -> bool:
        """Whether a text that we wrote names it in any way."""
        paths = _PATH.findall(text)
        return (
            bool(self._names.search(text)) or self.is_quoted_in(text) or any(map(self.holds, paths))
        )

    @cached_property
    def _paths(self) -> re.Pattern[str]:
        full = {folder for folder in self.folders if "/" in folder or "\\" in folder}
        return _any_of({*full, *(json.dumps(folder)[1:-1] for folder in full)}, r"(?![\w-])")

    @cached_property
    def _names(self) -> re.Pattern[str]:
        folders = {f"-{as_log_folder(folder).lstrip('-')}" for folder in self.folders}
        return _any_of(folders | {id for id in self.sessions if len(id) >= 8}, r"(?![^\W_])")


def _any_of(texts: Iterable[str], end: str) -> re.Pattern[str]:
    return re.compile(f"(?:{'|'.join(map(re.escape, texts)) or '(?!)'}){end}", re.IGNORECASE)


def forgotten_among(study: Study, session_ids: Iterable[str]) -> set[str]:
    """A page that was open, or a file that git brought back, may still name such sessions."""
    try:
        status = (path := manifest_path(study)).stat()
        marks = _marks(path, (status.st_ino, status.st_size, status.st_mtime_ns))
    except (OSError, ValueError):
        marks = read_manifest(study)  # It is empty, or says what is wrong.
    return forgotten_in(marks, session_ids)


@lru_cache(1)
def _marks(path: Path, stamp: tuple[int, int, int]) -> Marks:
    """Far quicker to read than the whole manifest, and each answer asks for them several times."""
    return msgspec.json.decode(path.read_bytes(), type=Marks)


def turn_starts(log: Log) -> list[int]:
    own = (event for event in log.events if event.agent_id == log.agent_id)
    return sorted({event.line for event in own if event.is_prompt or event.kind == "task"})


def copied_turns(marks: Marks, log: Log) -> list[range]:
    """The lines of each turn that holds a forgotten session's response."""
    responses = log.responses if marks.forgotten_turns else ()
    lines = [one.line for one in responses if marks.mark(one.message_id) in marks.turns]
    bounds = sorted({1, *turn_starts(log), log.lines + 1}) if lines else []
    turns = (range(start, end) for start, end in pairwise(bounds))
    return [turn for turn in turns if any(line in turn for line in lines)]


def forgotten_in(marks: Marks, session_ids: Iterable[str]) -> set[str]:
    if not marks.forgotten:
        return set()
    return {id for id in set(session_ids) if marks.mark(id) in marks.forgotten}


def refuse_forgotten(study: Study, session_ids: Iterable[str]) -> None:
    if gone := forgotten_among(study, session_ids):
        raise ReworkError(f"Session {min(gone)} was forgotten, so nothing was saved; skip it.")


def folder_mark(marks: Marks, folder: str) -> str:
    """Keeps out a folder and all below it: a full path there alone, and a name wherever it is."""
    return marks.mark("\0".join(("folder", *plain_parts(folder))))


def repository_mark(marks: Marks, name_or_remote: str) -> str:
    """Keeps out the worktrees and clones of a repository that lie elsewhere."""
    return marks.mark(f"repository\0{name_or_remote}")


def is_forgotten_folder(marks: Marks, folder: str) -> bool:
    return not marks.forgotten.isdisjoint(_folder_marks(marks, folder))


def is_kept_out(marks: Marks, log: Log) -> bool:
    return bool(marks.forgotten and marks.forgotten & _log_marks(marks, log))


def let_in(marks: Marks, log: Log) -> None:
    """Take back whatever keeps out this log, and its project."""
    name = repository_mark(marks, repository_name(log.project or ""))
    marks.forgotten -= {name, *_log_marks(marks, log)}
    marks.forgotten_turns.pop(marks.mark(log.session_id), None)


def _log_marks(marks: Marks, log: Log) -> set[str]:
    return {
        marks.mark(log.session_id),
        *(mark for folder in folders_of(log) for mark in _folder_marks(marks, folder)),
        *(repository_mark(marks, repository) for repository in repositories_of(log)),
    }


def _folder_marks(marks: Marks, folder: str) -> set[str]:
    parts = plain_parts(folder)
    ends = range(1, len(parts) + 1)
    names = {"/".join(parts[start:end]) for end in ends for start in range(end)}
    names.add(as_log_folder(folder))
    return {marks.mark(folder), *(folder_mark(marks, name) for name in names)}


def text_of(path: Path) -> str:
    if not path.is_file():
        return ""
    if path.suffix == ".zip" and zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            return "\n".join(
                decode_text(archive.read(one), "replace") for one in archive.namelist()
            )
    return decode_text(path.read_bytes(), "replace")
