"""Reads the logs under some paths, or the user's own, one at a time."""

from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from pathlib import Path

from rework.errors import ReworkError
from rework.logs.clients import default_log_folders, is_owned
from rework.logs.events import Log
from rework.logs.lines import NotALog
from rework.logs.locations import log_files
from rework.logs.reader import read_logs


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

    for start in paths or filter(Path.exists, default_log_folders()):
        for path in log_files(start, skip, is_owned):
            try:
                yield from read_logs(path, since.timestamp() if since else 0, nested=nested)
            except NotALog:
                if path == start:  # Other JSON Lines files lie among logs; this one was asked for.
                    raise
            except (OSError, ReworkError) as error:
                skip(error)
