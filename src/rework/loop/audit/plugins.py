"""Which plugins are installed, and which plugin folders nothing accounts for."""

import os
from collections.abc import Iterator
from pathlib import Path

from rework.loop.audit.setup import json_object, real, text_of

# The client keeps these beside `cache` and `marketplaces`, with no install record.
_CLIENT_FOLDERS = ("cache", "marketplaces", "data", "synced", "repos", "npm-cache", "node_modules")
# It keeps a replaced version this long, for the sessions that still run it.
_GRACE_SECONDS = 14 * 86_400


def plugins_folder(setup: Path) -> Path:
    named = os.environ.get("CLAUDE_CODE_PLUGIN_CACHE_DIR")
    return Path(named).expanduser().absolute() if named else setup / "plugins"


def installed_plugins(setup: Path) -> dict[str, list[Path]] | None:
    """The folders of each `name@marketplace`; None if the registry is unreadable or unfamiliar."""
    root = plugins_folder(setup)
    registry = json_object(root / "installed_plugins.json") or {}
    if not isinstance(registry.get("plugins"), dict) or registry.get("version", 2) not in (1, 2):
        return None
    installed = {}
    for name, entries in registry["plugins"].items():
        entries = entries if isinstance(entries, list) else [entries]
        paths = [entry.get("installPath") if isinstance(entry, dict) else None for entry in entries]
        names = [path for path in paths if isinstance(path, str) and path and "\0" not in path]
        if len(names) < len(paths):
            return None
        installed[name] = [_located(Path(os.path.expanduser(name)), root) for name in names]
    return installed


def _located(path: Path, root: Path) -> Path:
    return root.parent / path if os.path.exists(root.parent / path) else root / path


def orphans(setup: Path, now: float) -> list[Path] | None:
    """Plugin folders that no registry or setting names; None if that cannot be told."""
    root = plugins_folder(setup)
    strays = [folder for folder in _subfolders(root) if folder.name not in _CLIENT_FOLDERS]
    versions = [
        version
        for marketplace in _subfolders(root / "cache")
        for plugin in _subfolders(marketplace)
        for version in _subfolders(plugin)
    ]
    clones = _subfolders(root / "marketplaces")
    installed = installed_plugins(setup)
    if installed is None:
        return None if strays or versions else []
    used = [real(path) for paths in installed.values() for path in paths]
    candidates = strays + list(_unused_versions(versions, installed, now))
    marketplaces = json_object(root / "known_marketplaces.json")
    if marketplaces and not all(isinstance(entry, dict) for entry in marketplaces.values()):
        marketplaces = None
    if marketplaces is not None:
        known = {*marketplaces, *(name.rpartition("@")[2] for name in installed)}
        candidates += [clone for clone in clones if clone.name not in known]
    # A hook, a status line or a marketplace can name a folder that no plugin is installed from.
    mentions = text_of(setup / "settings.json") + text_of(root / "known_marketplaces.json")
    mentions = mentions.replace("\\\\", "/")
    return [
        folder
        for folder in candidates
        if folder.relative_to(root.parent).as_posix() not in mentions
        and not any(_overlap(real(folder), path) for path in used)
    ]


def _unused_versions(
    versions: list[Path], installed: dict[str, list[Path]], now: float
) -> Iterator[Path]:
    for version in versions:
        current = installed.get(f"{version.parent.name}@{version.parent.parent.name}", [])
        if not all(real(path).is_relative_to(real(version.parent)) for path in current):
            continue  # The setup has moved, so its registry cannot say which version is in use.
        if not all(map(os.path.exists, current)):
            continue
        marks = [path for path in (version / ".orphaned_at", *current) if os.path.exists(path)]
        if not marks or now - marks[0].stat().st_mtime > _GRACE_SECONDS:
            yield version


def _overlap(one: Path, other: Path) -> bool:
    return one.is_relative_to(other) or other.is_relative_to(one)


def _subfolders(folder: Path) -> list[Path]:
    """A link is left out: it leads to someone's checkout."""
    names = next(os.walk(folder), ("", [], []))[1]
    paths = (folder / name for name in sorted(names) if not name.startswith("."))
    return [path for path in paths if not path.is_symlink()]
