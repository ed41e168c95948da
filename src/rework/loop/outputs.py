"""A page that is written again and again may replace its earlier self, and nothing else."""

import re
from pathlib import Path

from rework.errors import ReworkError

_HEAD_BYTES = 4_000


def refuse_unrelated(path: Path, what: str, opening: re.Pattern[str]) -> None:
    """Fail unless the file is missing, is empty, or has the opening of our own `what`."""
    if not path.exists():
        return
    if path.is_file():
        with path.open("rb") as file:
            head = file.read(_HEAD_BYTES).decode("utf-8-sig", "replace")
        if not head or opening.match(head):
            return
    raise ReworkError(f"{path} exists and is no earlier {what}; name another file, or delete it.")
