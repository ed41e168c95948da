"""The instructions that Claude Code puts into every session at its start."""

import os
import re
import sys
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from rework.logs.disk import BLOCKS, Disk, folders_up_to_git_root, imports
from rework.logs.locations import config_folder
from rework.logs.setup import json_object, real, split_frontmatter, text_of

MANAGED_FOLDER = Path(
    {
        "darwin": "/Library/Application Support/ClaudeCode",
        "win32": "C:/Program Files/ClaudeCode",
    }.get(sys.platform, "/etc/claude-code")
)
_OWN_NAMES = ("CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md")
_SHARED_NAMES = ("AGENTS.md", ".claude/AGENTS.md")
_SHARED_SINCE = [2, 1, 277]  # The first version that reads those.
_MODE = ("pluginConfigs", "agents-md@builtin", "options", "instructionFiles")
_KEPT = ".claude.json"
_MAX_HOPS = 4
_MEMORY_LINES = 200
_MEMORY_BYTES = 25_000
_COMMENT = re.compile(r"<!--.*?-->", re.DOTALL)
_NOT_TEXT = (".png", ".jpg", ".jpeg", ".gif", ".webp", ".ico", ".pdf", ".zip", ".gz", ".db")


def sent(folder: Path, disk: Disk, version: str | None = None) -> dict[Path, str]:
    """The text that each file gives a session begun in this folder."""
    setup = config_folder()
    is_old = bool(version) and list(map(int, re.findall(r"\d+", version or ""))) < _SHARED_SINCE
    return _Loading(setup, folder, disk, _allows_outside(setup, folder), is_old).texts()


def loaded_instructions(setup: Path, project: Path | None = None) -> dict[Path, int]:
    """The bytes that each file adds. With a project: all that a session there may start with."""
    texts = _Loading(setup, project, Disk()).texts()
    return {path: len(text.encode()) for path, text in texts.items()}


@dataclass
class _Loading:
    setup: Path
    project: Path | None
    disk: Disk
    allows_outside: bool = True  # Whether a project's files may import from beyond its folder.
    is_old: bool = False

    def __post_init__(self) -> None:
        self._settings = settings_for(self.setup, self.project)
        excludes = self._settings.get("claudeMdExcludes")
        self._excludes = list(map(str, excludes)) if isinstance(excludes, list) else []
        self._seen: set[Path] = set()

    def texts(self) -> dict[Path, str]:
        mode = _lookup(self._settings, *_MODE)
        texts = {} if mode == "managed-only" else self._own() | self._of_project(mode)
        if self.project:
            texts |= self._load([MANAGED_FOLDER / "CLAUDE.md"]) | self._memory(self.project)
        return texts

    def _own(self) -> dict[Path, str]:
        rules = self.disk.under(self.setup / "rules", ".md")
        return self._load([self.setup / "CLAUDE.md"]) | self._load(rules, are_rules=True)

    def _of_project(self, mode: object) -> dict[Path, str]:
        folders = (self.project, *self.project.parents) if self.project else ()
        within = None if self.allows_outside else self.project
        texts = self._load([each / name for each in folders for name in _OWN_NAMES], within)
        has_own = any(map(str.strip, texts.values()))
        is_shared = mode == "claude-md-and-agents-md" or not (has_own or mode == "claude-md")
        if is_shared and not self.is_old:
            texts |= self._load([each / name for each in folders for name in _SHARED_NAMES], within)
        rules = [
            rule for each in folders for rule in self.disk.under(each / ".claude/rules", ".md")
        ]
        return texts | self._load(rules, within, are_rules=True)

    def _load(
        self, entries: Sequence[Path], within: Path | None = None, *, are_rules: bool = False
    ) -> dict[Path, str]:
        """These files, and what they import."""
        texts = {}
        for entry in entries:
            queue = deque([(entry, 0)])
            while queue:
                path, hops = queue.popleft()
                text = "" if path.suffix.lower() in _NOT_TEXT else self.disk.text(path)
                is_barred = hops and within and not real(path).is_relative_to(real(within))
                if not text or is_barred or real(path) in self._seen or self._is_excluded(path):
                    continue
                self._seen.add(real(path))
                fields, body = split_frontmatter(text)
                # `paths:` holds back one file of a rule's chain, but not the files that it imports.
                if not are_rules or fields.get("paths") in (None, "", [], "**", ["**"]):
                    texts[path] = _without_comments(body)
                if hops < _MAX_HOPS:
                    queue.extend((target, hops + 1) for target in imports(body, real(path).parent))
        return texts

    def _is_excluded(self, path: Path) -> bool:
        forms = path.as_posix(), real(path).as_posix()
        return any(fnmatchcase(form, glob) for form in forms for glob in self._excludes)

    def _memory(self, project: Path) -> dict[Path, str]:
        path = _memory_folder(self.setup, project, self._settings) / "MEMORY.md"
        lines = self.disk.text(path).splitlines(keepends=True)[:_MEMORY_LINES]
        if not lines or self._settings.get("autoMemoryEnabled") is False:
            return {}
        return {path: "".join(lines).encode()[:_MEMORY_BYTES].decode(errors="ignore")}


def _allows_outside(setup: Path, folder: Path) -> bool:
    """The client asks once for each project, and keeps the answer."""
    kept = json_object((setup if os.environ.get("CLAUDE_CONFIG_DIR") else Path.home()) / _KEPT)
    project = _repository(folder).as_posix()
    return _lookup(kept, "projects", project, "hasClaudeMdExternalIncludesApproved") is True


def _lookup(value: object, *keys: str) -> object:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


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


def _without_comments(text: str) -> str:
    """The client drops the comments that stand as blocks of their own."""
    lines = [f"{line}\n" for line in text.split("\n")]
    lines[-1] = lines[-1].removesuffix("\n")
    for block in reversed(BLOCKS.parse(text) if "<!--" in text else []):
        is_comment = block.type == "html_block" and block.content.lstrip().startswith("<!--")
        if is_comment and block.map and block.level == 0:
            rest = _COMMENT.sub("", block.content)
            lines[slice(*block.map)] = [rest] if rest.strip() else []
    return "".join(lines)


def _memory_folder(setup: Path, project: Path, settings: dict[str, Any]) -> Path:
    if isinstance(named := settings.get("autoMemoryDirectory"), str):
        return Path(os.path.expanduser(named))
    return setup / "projects" / re.sub("[^A-Za-z0-9]", "-", str(_repository(project))) / "memory"


def _repository(project: Path) -> Path:
    """The main working tree, whose memory all worktrees share; outside git, the folder itself."""
    root = folders_up_to_git_root(project)[-1]
    git_folder = root / text_of(root / ".git").removeprefix("gitdir:").strip()
    if not (common := text_of(git_folder / "commondir").strip()):
        return root
    shared = real(git_folder / common)
    return shared.parent if shared.name == ".git" else shared
