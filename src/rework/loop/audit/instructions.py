"""The instructions that the client puts into every session at its start."""

import os
import re
import sys
from collections import deque
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from markdown_it import MarkdownIt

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
_MARKDOWN = MarkdownIt()
_BLOCKS = MarkdownIt().disable("inline")  # Most of the time goes into spans, and few matter.
_COMMENT = re.compile(r"<!--.*?-->", re.DOTALL)
_NOT_TEXT = (".png", ".jpg", ".jpeg", ".gif", ".webp", ".ico", ".pdf", ".zip", ".gz", ".db")
_IMPORT = re.compile(r"(?<!\S)@((?:\\ |[^\s#])+)")


def loaded_instructions(setup: Path, project: Path | None = None) -> dict[Path, int]:
    """The bytes that each file adds. With a project: all that a session there starts with."""
    settings = settings_for(setup, project)
    excludes = settings.get("claudeMdExcludes")
    excludes = [str(glob) for glob in excludes] if isinstance(excludes, list) else []
    loaded: dict[Path, int] = {}
    seen: set[Path] = set()
    for entry, is_rule in _entry_files(setup, project):
        queue = deque([(entry, 0)])
        while queue:
            path, hops = queue.popleft()
            text = "" if path.suffix.lower() in _NOT_TEXT else text_of(path)
            if not text or real(path) in seen or any(_matches(path, glob) for glob in excludes):
                continue
            seen.add(real(path))
            fields, body = split_frontmatter(text)
            # `paths:` holds back one file of a rule's chain, but not the files that it imports.
            if not is_rule or fields.get("paths") in (None, "", [], "**", ["**"]):
                loaded[path] = len(_without_comments(body).encode())
            if hops < _MAX_HOPS:
                queue.extend((target, hops + 1) for target in imports(body, real(path).parent))
    if project and settings.get("autoMemoryEnabled") is not False:
        memory = _memory_folder(setup, project, settings) / "MEMORY.md"
        if lines := text_of(memory).splitlines(keepends=True)[:_MEMORY_LINES]:
            loaded[memory] = min(len("".join(lines).encode()), _MEMORY_BYTES)
    return loaded


def imports(text: str, folder: Path) -> list[Path]:
    """The paths that a text in this folder imports with `@path`, whether or not they exist."""
    prose = [b.content for b in _BLOCKS.parse(text) if b.type == "inline"] if "@" in text else []
    blocks = [block for part in prose if "@" in part for block in _MARKDOWN.parseInline(part)]
    spans = [span for block in blocks for span in block.children or () if span.type == "text"]
    names = (name.replace("\\ ", " ") for span in spans for name in _IMPORT.findall(span.content))
    paths = (os.path.normpath(folder / os.path.expanduser(name)) for name in names)
    return list(map(_without_punctuation, paths))


def _without_punctuation(path: str) -> Path:
    """An import may end a sentence. Windows finds a file with a full stop after its name, too."""
    is_whole = os.path.exists(path) and not path.endswith(".")
    return Path(path if is_whole else path.rstrip(".,;:!?)"))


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


def _entry_files(setup: Path, project: Path | None) -> Iterator[tuple[Path, bool]]:
    """The files that the client looks for, and whether each is a rule."""
    files, rule_folders = [setup / "CLAUDE.md"], [setup]
    if project:
        folders = (project, *project.parents)
        own = _present(setup, folders, ("CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md"))
        own = own or _present(setup, folders, ("AGENTS.md", ".claude/AGENTS.md"))
        files += [MANAGED_FOLDER / "CLAUDE.md", *own]
        rule_folders += [folder / ".claude" for folder in folders]
    yield from ((path, False) for path in files)
    for folder in rule_folders:
        yield from ((path, True) for path in files_under(folder / "rules", ".md"))


def _present(setup: Path, folders: Sequence[Path], names: Sequence[str]) -> list[Path]:
    """A project's files of these names. The setup may be the `.claude` of a folder above it."""
    paths = (folder / name for folder in folders for name in names)
    return [
        path for path in paths if os.path.isfile(path) and real(path) != real(setup / "CLAUDE.md")
    ]


def _without_comments(text: str) -> str:
    """The client drops the comments that stand as blocks of their own."""
    lines = [f"{line}\n" for line in text.split("\n")]
    lines[-1] = lines[-1].removesuffix("\n")
    for block in reversed(_BLOCKS.parse(text) if "<!--" in text else []):
        is_comment = block.type == "html_block" and block.content.lstrip().startswith("<!--")
        if is_comment and block.map and block.level == 0:
            rest = _COMMENT.sub("", block.content)
            lines[slice(*block.map)] = [rest] if rest.strip() else []
    return "".join(lines)


def _matches(path: Path, glob: str) -> bool:
    return any(fnmatchcase(form.as_posix(), glob) for form in (path, real(path)))


def _memory_folder(setup: Path, project: Path, settings: dict[str, Any]) -> Path:
    if isinstance(named := settings.get("autoMemoryDirectory"), str):
        return Path(os.path.expanduser(named))
    return setup / "projects" / re.sub("[^A-Za-z0-9]", "-", str(_repository(project))) / "memory"


def _repository(project: Path) -> Path:
    """The main working tree, whose memory all worktrees share; outside git, the folder itself."""
    roots = (folder for folder in (project, *project.parents) if os.path.exists(folder / ".git"))
    root = next(roots, project)
    git_folder = root / text_of(root / ".git").removeprefix("gitdir:").strip()
    if not (common := text_of(git_folder / "commondir").strip()):
        return root
    shared = real(git_folder / common)
    return shared.parent if shared.name == ".git" else shared
