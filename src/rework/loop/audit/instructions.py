"""The instructions that the client puts into every session at its start."""

import os
import re
import sys
from collections import deque
from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from rework.loop.audit.setup import files_under, json_object, real, split_frontmatter, text_of

MANAGED_FOLDER = Path(
    {
        "darwin": "/Library/Application Support/ClaudeCode",
        "win32": "C:/Program Files/ClaudeCode",
    }.get(sys.platform, "/etc/claude-code")
)
_MAX_HOPS = 4
_MEMORY_LINES = 200
_MEMORY_BYTES = 25_000
_FENCE = r"^[ \t]*(?P<mark>`{3,}|~{3,})[^`\n]*\n.*?(?:^[ \t]*(?P=mark)|\Z)"
_COMMENT = r"^ {0,3}<!--.*?(?:(?P<closed>-->)(?:[ \t]*\n)?|\Z)"
_FENCE_OR_COMMENT = re.compile(f"{_FENCE}|{_COMMENT}", re.DOTALL | re.MULTILINE)
_CODE = re.compile(rf"{_FENCE}|``[^\n]*?``|`[^`\n]*`", re.DOTALL | re.MULTILINE)
_IMPORT = re.compile(r"(?<!\S)@((?:\\ |[^\s#])+)")


def loaded_instructions(setup: Path, project: Path | None = None) -> dict[Path, int]:
    """The bytes that each file adds. With a project: all that a session there starts with."""
    settings = settings_for(setup, project)
    excludes = settings.get("claudeMdExcludes")
    excludes = [str(glob) for glob in excludes] if isinstance(excludes, list) else []
    loaded: dict[Path, int] = {}
    seen: set[Path] = set()
    queue = deque((path, 0) for path in _entry_files(setup, project))
    while queue:
        path, hops = queue.popleft()
        text = text_of(path)
        if not text or real(path) in seen or any(_matches(path, glob) for glob in excludes):
            continue
        seen.add(real(path))
        body = _FENCE_OR_COMMENT.sub(_without_comment, split_frontmatter(text)[1])
        loaded[path] = len(body.encode())
        if hops < _MAX_HOPS:
            queue.extend((target, hops + 1) for target in imports(body, real(path).parent))
    if project and settings.get("autoMemoryEnabled") is not False:
        memory = _memory_folder(setup, project, settings) / "MEMORY.md"
        if lines := text_of(memory).splitlines(keepends=True)[:_MEMORY_LINES]:
            loaded[memory] = min(len("".join(lines).encode()), _MEMORY_BYTES)
    return loaded


def imports(text: str, folder: Path) -> list[Path]:
    """The paths that a text in this folder imports with `@path`, whether or not they exist."""
    names = (name.replace("\\ ", " ") for name in _IMPORT.findall(_CODE.sub(" ", text)))
    paths = (folder / os.path.expanduser(name) for name in names if "\0" not in name)
    return [Path(os.path.normpath(path)) for path in paths]


def settings_for(setup: Path, project: Path | None) -> dict[str, Any]:
    """The user's settings under a project's. As in the client, lists and tables add up."""
    files = [setup / "settings.json"]
    if project:
        files += [project / ".claude" / name for name in ("settings.json", "settings.local.json")]
    settings: dict[str, Any] = {}
    for file in files:
        for key, value in (json_object(file) or {}).items():
            old = settings.get(key)
            if isinstance(old, list) and isinstance(value, list):
                value = old + value
            elif isinstance(old, dict) and isinstance(value, dict):
                value = old | value
            settings[key] = value
    return settings


def _entry_files(setup: Path, project: Path | None) -> Iterator[Path]:
    yield setup / "CLAUDE.md"
    yield from _unscoped_rules(setup)
    if not project:
        return
    yield MANAGED_FOLDER / "CLAUDE.md"
    folders = (project, *project.parents)
    names = ("CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md")
    own = [folder / name for folder in folders for name in names]
    own = [path for path in own if os.path.isfile(path) and real(path.parent) != setup]
    yield from own or [project / "AGENTS.md"]
    for folder in folders:
        yield from _unscoped_rules(folder / ".claude")


def _unscoped_rules(folder: Path) -> Iterator[Path]:
    for path in files_under(folder / "rules", ".md"):
        if split_frontmatter(text_of(path))[0].get("paths") in (None, "", [], "**", ["**"]):
            yield path


def _without_comment(match: re.Match[str]) -> str:
    return "" if match["closed"] else match[0]


def _matches(path: Path, glob: str) -> bool:
    return any(fnmatchcase(form.as_posix(), glob) for form in (path, real(path)))


def _memory_folder(setup: Path, project: Path, settings: dict[str, Any]) -> Path:
    if isinstance(named := settings.get("autoMemoryDirectory"), str):
        return Path(os.path.expanduser(named))
    roots = (folder for folder in (project, *project.parents) if os.path.exists(folder / ".git"))
    return setup / "projects" / re.sub("[^A-Za-z0-9]", "-", str(next(roots, project))) / "memory"
