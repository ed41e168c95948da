"""The instructions that Codex puts into every session at its start."""

import tomllib
from pathlib import Path
from typing import Any

from rework.logs.clients import codex_home
from rework.logs.disk import Disk, folders_up_to_git_root
from rework.logs.setup import real

_NAMES = ("AGENTS.override.md", "AGENTS.md")
_MAX_BYTES = 32 * 1024  # Of all the project's files together, from its root down.


def sent(folder: Path, disk: Disk, version: str | None = None) -> dict[Path, str]:
    """The text that each file gives a session begun in this folder."""
    own = (codex_home() / name for name in _NAMES)
    texts = dict([(path, disk.text(path)) for path in own if disk.text(path).strip()][:1])
    config = _config(codex_home() / "config.toml", disk)
    markers = _names(config.get("project_root_markers", [".git"]))
    folders = folders_up_to_git_root(folder, markers)[::-1]
    trust = _trust(config, folders)
    if trust == "untrusted":
        return texts
    for each in folders if trust == "trusted" else ():
        config |= _config(each / ".codex" / "config.toml", disk)
    names = (*_NAMES, *_names(config.get("project_doc_fallback_filenames")))
    room = limit if isinstance(limit := config.get("project_doc_max_bytes"), int) else _MAX_BYTES
    for each in folders:
        # The first that exists hides the others, even if it is empty.
        path = next((each / name for name in names if disk.has(each / name)), None)
        if path and (content := (disk.read(path) or b"")[: max(room, 0)]).strip():
            texts[path] = content.decode("utf-8-sig", "replace").replace("\r\n", "\n")
            room -= len(content)
    return texts


def _config(path: Path, disk: Disk) -> dict[str, Any]:
    try:
        return tomllib.loads(disk.text(path))
    except tomllib.TOMLDecodeError:
        return {}  # Codex does not start until it is mended.


def _names(value: object) -> tuple[str, ...]:
    return tuple(filter(None, map(str, value))) if isinstance(value, list) else ()


def _trust(config: dict[str, Any], folders: list[Path]) -> object:
    projects = config.get("projects")
    listed = projects.items() if isinstance(projects, dict) else ()
    levels = {real(Path(name)): table for name, table in listed if isinstance(table, dict)}
    table = levels.get(real(folders[-1])) or levels.get(real(folders[0])) or {}
    return table.get("trust_level")
