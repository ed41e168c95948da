"""Reads the logs under some paths, or the user's own, one at a time."""

from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from pathlib import Path

from rework.errors import ReworkError
from rework.logs.clients import default_log_folders
from rework.logs.events import Log
from rework.logs.lines import NotALog
from rework.logs.locations import log_files
from rework.logs.reader import read_log


def recent_logs(
    paths: Sequence[Path],
    since: datetime | None,
    warn: Callable[[str], object],
    *,
    nested: bool = False,
) -> Iterator[Log]:
    """The logs written to since then. One that cannot be read is named and passed over."""

    def skip(error: Exception) -> None:
        warn(f"Skipped: {error}")

    for start in paths or filter(Path.is_dir, default_log_folders()):
        for path in log_files(start, skip):
            try:
                if since is None or path.stat().st_mtime >= since.timestamp():
                    yield read_log(path, nested=nested)
            except NotALog:
                if path == start:  # Other JSON Lines files lie among logs; this one was asked for.
                    raise
            except (OSError, ReworkError) as error:
                skip(error)
