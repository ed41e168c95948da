"""Claude Code's config folder, and which files under a folder may be logs."""

import os
from collections.abc import Callable, Iterator
from pathlib import Path

from rework.files import folder_from

LOG_SUFFIXES = (".jsonl", ".jsonl.gz", ".jsonl.zst")


def config_folder() -> Path:
    """Claude Code's config folder."""
    return folder_from("CLAUDE_CONFIG_DIR", "~/.claude")


def log_files(
    start: Path,
    on_error: Callable[[OSError], object],
    also: Callable[[str, str], bool] = lambda folder, name: False,
) -> Iterator[Path]:
    """The files named like logs at or under a path, in name order. Links are followed once."""
    if not start.is_dir():
        yield start
        return
    visited: set[str] = set()
    for folder, subfolders, names in os.walk(start, onerror=on_error, followlinks=True):
        real = os.path.realpath(folder)
        if real in visited:
            subfolders.clear()
            continue
        visited.add(real)
        if "HEAD" in names and {"objects", "refs"} <= set(subfolders):  # A bare repository.
            subfolders.clear()
        subfolders[:] = sorted(set(subfolders) - {".git", "node_modules"})
        # macOS leaves a `._name` file beside each file on a foreign disk.
        yield from (
            Path(folder, name)
            for name in sorted(names)
            if not name.startswith("._")
            and (name.lower().endswith(LOG_SUFFIXES) or also(folder, name))
        )
