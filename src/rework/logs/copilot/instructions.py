"""The instructions that Copilot CLI puts into every session at its start."""

from collections import deque
from pathlib import Path

from rework.logs.clients import copilot_home
from rework.logs.disk import Disk, folders_up_to_git_root, imports
from rework.logs.setup import real, split_frontmatter

_IMPORTING = (".github/copilot-instructions.md", "AGENTS.md", "CLAUDE.md")
_MAX_HOPS = 4
_EVERYWHERE: tuple[object, ...] = (None, "", [], "**", ["**"])


def sent(folder: Path, disk: Disk, version: str | None = None) -> dict[Path, str]:
    """The text that each file gives a session begun in this folder. No file hides another."""
    folders, home = folders_up_to_git_root(folder), copilot_home()
    root = folders[-1]
    texts = _with_imports([home / "copilot-instructions.md"], home, disk)
    texts |= _with_imports([each / name for each in folders for name in _IMPORTING], root, disk)
    texts |= disk.texts(each / "GEMINI.md" for each in folders)
    ends = dict.fromkeys((root, folder))
    places = (home / "instructions", *(end / ".github/instructions" for end in ends))
    rules = [
        *(r for p in places for r in disk.under(p, ".md") if r.name.endswith(".instructions.md")),
        *(rule for end in ends for rule in disk.under(end / ".claude/rules", ".md")),
    ]
    for path, text in disk.texts(rules).items():
        fields, body = split_frontmatter(text)
        if fields.get("applyTo") in _EVERYWHERE and fields.get("paths") in _EVERYWHERE:
            texts[path] = body
    return texts


def _with_imports(files: list[Path], within: Path, disk: Disk) -> dict[Path, str]:
    texts: dict[Path, str] = {}
    queue = deque((file, 0) for file in files)
    while queue:
        path, hops = queue.popleft()
        is_barred = hops > _MAX_HOPS or (hops and not real(path).is_relative_to(real(within)))
        if path not in texts and not is_barred and (text := disk.text(path)):
            texts[path] = text
            queue.extend((target, hops + 1) for target in imports(text, path.parent))
    return texts
