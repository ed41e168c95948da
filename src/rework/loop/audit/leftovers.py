"""The setup's use of the disk, and what in it is left over: backups and orphaned plugins."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from rework.logs.claude.instructions import loaded_instructions
from rework.logs.setup import files_under, json_object, name_in, real, text_of
from rework.loop.audit.findings import Finding, fingerprint_of

_BACKUP = re.compile(r"(?:\.(?:bak|backup|orig|old)(?:[-._]?\d[\w.-]*|-[\w-]+)?|\.pre-[\w.-]+|~)$")
_HAND_KEPT = ("rules", "agents", "commands", "hooks", "scripts")
# The client keeps a replaced version this long, for the sessions that still run it.
_GRACE_SECONDS = 14 * 86_400


def size_of(path: Path) -> int:
    """The bytes of the files at or under a path. Links are not followed."""
    total = 0
    with suppress(OSError):
        if path.is_symlink() or not path.is_dir():
            return path.lstat().st_size
        with os.scandir(path) as entries:
            for entry in entries:
                is_folder = entry.is_dir(follow_symlinks=False)
                total += size_of(Path(entry)) if is_folder else _entry_size(entry)
    return total


def _entry_size(entry: os.DirEntry[str]) -> int:
    with suppress(OSError):  # A running session may just have removed it.
        return entry.stat(follow_symlinks=False).st_size
    return 0


def in_units(size: int) -> str:
    for unit, scale in (("GB", 1e9), ("MB", 1e6), ("kB", 1e3)):
        if size >= scale:
            return f"{size / scale:.1f} {unit}"
    return f"{size} B"


def disk_use(setup: Path) -> dict[str, int]:
    """The bytes of each entry of the setup, the largest first."""
    sizes = {path.name: size_of(path) for path in sorted(setup.glob("*"))}
    return dict(sorted(sizes.items(), key=lambda item: -item[1]))


def backups(setup: Path) -> list[Path]:
    """Copies that an edit left behind. The client's own, of its login and state, are not."""
    files = [path for path in sorted(setup.glob("*")) if os.path.isfile(path)]
    files += [path for folder in _HAND_KEPT for path in files_under(setup / folder)]
    loaded = loaded_instructions(setup)
    return [
        path
        for path in files
        if _BACKUP.search(path.name)
        and not path.name.startswith((".claude.json", ".credentials"))
        and (path.parent == setup or path.suffix not in (".md", ".sh", ".py", ".js"))
        and path not in loaded
        and real(path) == path
    ]


def leftovers(setup: Path, now: float) -> list[Path]:
    """What a clean-up would take. It never reaches outside the setup."""
    folders = [path for path in orphans(setup, now) or [] if real(path).is_relative_to(setup)]
    return folders + backups(setup)


def disk_findings(setup: Path, now: float) -> list[Finding]:
    folders = orphans(setup, now)
    findings = []
    if folders is None:
        summary = "Orphaned plugin folders are unknown: the plugin registry cannot be read."
        findings.append(Finding("disk", "registry", summary, ["plugins/installed_plugins.json"]))
    for name, title, paths in (
        ("orphans", "Orphaned plugin folders", folders),
        ("backups", "Leftover backups", backups(setup)),
    ):
        if paths:
            sizes = {name_in(setup, path): size_of(path) for path in paths}
            total = in_units(sum(sizes.values()))
            summary = f"{title}: {len(paths)}, {total}; see `rework audit clean`."
            evidence = [f"{path} ({in_units(size)})" for path, size in sizes.items()]
            findings.append(Finding("disk", name, summary, evidence, fingerprint_of(*sizes)))
    return findings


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
    """Cached versions and clones that no registry or setting names; None if that cannot be told.

    The registries cover only `cache` and `marketplaces`. Any other folder may hold live data.
    """
    root = plugins_folder(setup)
    versions = [
        version
        for marketplace in _subfolders(root / "cache")
        for plugin in _subfolders(marketplace)
        for version in _subfolders(plugin)
    ]
    clones = _subfolders(root / "marketplaces")
    installed = installed_plugins(setup)
    if installed is None:
        return None if versions else []
    used = [real(path) for paths in installed.values() for path in paths]
    settings = text_of(setup / "settings.json")
    candidates = list(_unused_versions(versions, installed, settings, now))
    marketplaces = json_object(root / "known_marketplaces.json")
    if marketplaces and not all(isinstance(entry, dict) for entry in marketplaces.values()):
        marketplaces = None
    if marketplaces is not None:
        known = {*marketplaces, *(name.rpartition("@")[2] for name in installed)}
        candidates += [c for c in clones if c.name not in known and f'"{c.name}"' not in settings]
    # A hook, a status line or a marketplace can name a folder that no plugin is installed from.
    mentions = settings + text_of(root / "known_marketplaces.json")
    mentions = mentions.replace("\\\\", "/")
    return [
        folder
        for folder in candidates
        if folder.relative_to(root.parent).as_posix() not in mentions
        and not any(_overlap(real(folder), path) for path in used)
    ]


def _unused_versions(
    versions: list[Path], installed: dict[str, list[Path]], settings: str, now: float
) -> Iterator[Path]:
    for version in versions:
        plugin = f"{version.parent.name}@{version.parent.parent.name}"
        if not (current := installed.get(plugin, [])) and f'"{plugin}"' in settings:
            continue  # The client can load a plugin that the settings name, with no record.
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
    """Not a link, which leads to someone's checkout, nor a download that may be under way."""
    names = next(os.walk(folder), ("", [], []))[1]
    paths = (folder / name for name in sorted(names) if not name.startswith((".", "temp_")))
    return [path for path in paths if not path.is_symlink()]
