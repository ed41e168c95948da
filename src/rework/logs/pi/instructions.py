"""The instructions that pi puts into every session at its start."""

from pathlib import Path

from rework.logs.clients import pi_home
from rework.logs.disk import Disk, folders_up_to_git_root
from rework.logs.setup import real, text_of

_NAMES = ("AGENTS.override.md", "AGENTS.md", "AGENTS.MD", "CLAUDE.md", "CLAUDE.MD")


def sent(folder: Path, disk: Disk, version: str | None = None) -> dict[Path, str]:
    """The text that each file gives a session begun in this folder. Nothing is imported."""
    folders = (pi_home(), *reversed(folder.parents), folder)
    # In each folder the first that exists hides the others, even if it is empty.
    files = {each: disk.first(each / name for name in _NAMES) for each in folders}
    # A worktree that lies inside its repository has its own copy of the repository's file.
    root = folders_up_to_git_root(folder)[-1]
    git_folder = real(root / text_of(root / ".git").removeprefix("gitdir:").strip())
    if git_folder.parent.parts[-2:] == (".git", "worktrees") and (own := files[root]):
        main = git_folder.parents[2]
        if files.get(main) == main / own.name:
            del files[main]
    return disk.texts([pi_home() / "APPEND_SYSTEM.md", *filter(None, files.values())])
