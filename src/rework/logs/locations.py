"""Where agents keep their logs, and which files under a folder may be logs."""

import os
from collections.abc import Callable, Iterator
from pathlib import Path

LOG_SUFFIXES = (".jsonl", ".jsonl.gz", ".jsonl.zst")


def config_folder() -> Path:
    """Claude Code's config folder."""
    return Path(os.environ.get("CLAUDE_CONFIG_DIR") or "~/.claude").expanduser()


def default_log_folders() -> list[Path]:
    """The folders in which this user's agents would keep logs, whether or not they exist."""
    configs = [config_folder()]
    if not os.environ.get("CLAUDE_CONFIG_DIR"):
        configs.append(Path(os.environ.get("XDG_CONFIG_HOME") or "~/.config", "claude"))
    codex = Path(os.environ.get("CODEX_HOME") or "~/.codex")
    folders = [config / "projects" for config in configs]
    folders += [codex / "sessions", codex / "archived_sessions"]
    return [folder.expanduser() for folder in folders]


def log_files(start: Path, on_error: Callable[[OSError], object]) -> Iterator[Path]:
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
            if name.lower().endswith(LOG_SUFFIXES) and not name.startswith("._")
        )
