"""Which sessions an ingest takes in."""

import re
import unicodedata
from dataclasses import dataclass
from datetime import date
from fnmatch import fnmatchcase
from pathlib import Path

from rework.logs.events import Log
from rework.store.projects import folders_of


@dataclass(frozen=True)
class Selection:
    projects: tuple[str, ...] = ()
    excluded: tuple[str, ...] = ()
    since: date | None = None

    def excludes(self, path: Path, place: Path) -> bool:
        """A bare name is not looked for above the place of the search, where all files have it."""
        below = path.relative_to(place.parent)
        return any(
            matches(pattern, str(below if Path(pattern).name == pattern else path))
            for pattern in self.excluded
        )

    def takes(self, log: Log) -> bool:
        def is_among(patterns: tuple[str, ...]) -> bool:
            folders = folders_of(log) or [""]
            return any(matches(pattern, folder) for pattern in patterns for folder in folders)

        if (self.projects and not is_among(self.projects)) or is_among(self.excluded):
            return False
        return self.since is None or (log.ended_at or "") >= self.since.isoformat()


def matches(pattern: str, path: str) -> bool:
    """Whether a name, a path or a glob matches whole parts of a path, in any letter case."""
    pattern = in_full(pattern)
    if pattern == re.sub("[^A-Za-z0-9]", "-", path):  # As Claude Code names a project's folder.
        return True
    pattern, path = _plain(pattern), _plain(path)
    return f"/{pattern}/" in f"/{path}/" or fnmatchcase(f"/{path}/", f"*/{pattern}/*")


def in_full(pattern: str) -> str:
    """A path from the current or the home folder is spelt out. Any other pattern stays."""
    first = pattern.replace("\\", "/").partition("/")[0]
    return str(Path(pattern).expanduser().resolve()) if first in (".", "..", "~") else pattern


def plain_parts(path: str) -> list[str]:
    """The parts by which paths are compared. The first is empty if the path begins at the root."""
    return [""] * path.startswith(("/", "\\")) + _plain(path).split("/")


def _plain(path: str) -> str:
    """macOS stores accents and Hangul decomposed, and a keyboard types them composed."""
    return unicodedata.normalize("NFC", path).replace("\\", "/").strip("/").casefold()
