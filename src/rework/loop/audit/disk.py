"""The setup's use of the disk, and what in it is left over."""

import os
import re
from contextlib import suppress
from pathlib import Path

from rework.logs.claude.instructions import loaded_instructions
from rework.logs.setup import files_under, name_in, real
from rework.loop.audit.findings import Finding, fingerprint_of
from rework.loop.audit.plugins import orphans

_BACKUP = re.compile(r"(?:\.(?:bak|backup|orig|old)(?:[-._]?\d[\w.-]*|-[\w-]+)?|\.pre-[\w.-]+|~)$")
_HAND_KEPT = ("rules", "agents", "commands", "hooks", "scripts")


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
