"""The instructions that OpenCode puts into every session at its start. Its two lines differ."""

import os
import re
from collections.abc import Iterator
from glob import glob
from pathlib import Path

from rework.logs.clients import opencode_config
from rework.logs.disk import Disk, folders_up_to_git_root
from rework.logs.lines import embedded_json

_NAMES = ("AGENTS.md", "CLAUDE.md", "CONTEXT.md")
_CONFIGS = (
    "opencode.json",
    "opencode.jsonc",
    ".opencode/opencode.json",
    ".opencode/opencode.jsonc",
)
_NOT_JSON = re.compile(r'(?s)("(?:\\.|[^"\\])*")|//[^\n]*|/\*.*?\*/|,(?=\s*[\]}])')


def sent(folder: Path, disk: Disk, version: str | None = None) -> dict[Path, str]:
    """The text that each file gives a session begun in this folder.

    Without a version, only the files that both lines send.
    """
    if version:
        files = _of_first(folder, disk) if version[:2] in ("0.", "1.") else _of_second(folder)
        return disk.texts(files)
    return disk.texts(file for file in _of_first(folder, disk) if file in _of_second(folder))


def _of_first(folder: Path, disk: Disk) -> list[Path]:
    folders = folders_up_to_git_root(folder)
    if not os.path.exists(folders[-1] / ".git"):
        folders = [folder, *folder.parents]
    own = disk.first([opencode_config() / "AGENTS.md", Path.home() / ".claude" / "CLAUDE.md"])
    # A name that any of the folders has hides the later names in all of them.
    found = disk.first(each / name for name in _NAMES for each in folders)
    shared = [each / found.name for each in folders] if found else []
    return [*filter(None, [own]), *shared, *_listed(folders, disk)]


def _of_second(folder: Path) -> list[Path]:
    folders = [folder, *folder.parents]
    top = Path.home() if Path.home() in folders else folders_up_to_git_root(folder)[-1]
    return [each / "AGENTS.md" for each in (opencode_config(), *folders[: folders.index(top) + 1])]


def _listed(folders: list[Path], disk: Disk) -> Iterator[Path]:
    """The files that `instructions` names in its settings."""
    for config in (each / name for each in (opencode_config(), *folders) for name in _CONFIGS):
        settings = embedded_json(_NOT_JSON.sub(r"\1", _NOT_JSON.sub(r"\1", disk.text(config))))
        patterns = settings.get("instructions") if isinstance(settings, dict) else None
        for pattern in map(str, patterns) if isinstance(patterns, list) else ():
            pattern = os.path.expanduser(pattern.replace("\0", ""))
            for each in folders:
                yield each / pattern  # It may be only drafted.
                yield from (each / name for name in glob(pattern, root_dir=each, recursive=True))
