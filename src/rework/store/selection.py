"""Which sessions an ingest takes in."""

from dataclasses import dataclass
from datetime import date
from fnmatch import fnmatchcase
from pathlib import Path

from rework.logs.events import Log


@dataclass(frozen=True)
class Selection:
    projects: tuple[str, ...] = ()
    excluded: tuple[str, ...] = ()
    since: date | None = None

    def excludes(self, path: Path) -> bool:
        return any(matches(pattern, str(path)) for pattern in self.excluded)

    def takes(self, log: Log) -> bool:
        project = log.project or ""
        if self.projects and not any(matches(pattern, project) for pattern in self.projects):
            return False
        if any(matches(pattern, project) for pattern in self.excluded):
            return False
        return self.since is None or (log.ended_at or "") >= self.since.isoformat()


def matches(pattern: str, path: str) -> bool:
    """Whether a name, a path or a glob matches whole parts of a path, in any letter case."""
    if pattern == "." or pattern.startswith(("./", "../", "~/")):
        pattern = str(Path(pattern).expanduser().resolve())
    pattern, path = (text.replace("\\", "/").strip("/").casefold() for text in (pattern, path))
    return f"/{pattern}/" in f"/{path}/" or fnmatchcase(f"/{path}/", f"*/{pattern}/*")
