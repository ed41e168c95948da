"""Paths as logs write them, on any host: where a file lies, and what kind of file it is."""

import posixpath
import re
from functools import lru_cache

TYPE_CHECKING = False  # The per-edit hook imports this module, and `typing` is slow to load.
if TYPE_CHECKING:
    from rework.logs.events import FileClass, Place

MAX_PATH_CHARACTERS = 4096

_WINDOWS = re.compile(r"[A-Za-z]:[\\/]|\\\\")
BRANCH = r"(?:(?:feat|feature|fix|bugfix|hotfix|chore|refactor)/)?[^/]+"
HOME = r"(?:~|/root|(?:/home|/Users|[a-z]:/users)/[^/]+)"
# A worktree's own name is cut out, so that its files are the project's files.
_WORKTREE = re.compile(
    rf"(^{HOME}/\.worktrees/)|"  # These are of many repositories, and stay as they are.
    rf"(/\.(?:warp|cursor)/worktrees/[^/]+|/conductor/workspaces/[^/]+|/\.codex/worktrees)/{BRANCH}"
    rf"|(?:/\.claude/worktrees|/\.conductor|(?:/\.|\.|__)worktrees)/{BRANCH}"
)
_AGENT_ANYWHERE = re.compile(r"/\.claude/(?:plans|projects|todos|tasks|agent-memory[^/]*)/")
_AGENT_OUTSIDE = (
    r"(?i)/\.(?:claude|codex)[^/]*/|/\.(?:copilot|pi|omp|config/opencode|local/share/opencode)/"
    r"|^(?:/private)?/(?:tmp|var/tmp|var/folders)/|/appdata/local/temp/"
)
# The first that matches counts. Compiled on first use.
_FILE_CLASSES: "dict[FileClass, str]" = {
    "test": (
        r"(?i:(?:^|/)(?:tests?|__tests__|specs?|e2e|testdata|[^/]+\.tests)/(?!.*\.md$)"
        r"|(?:^|/)(?:test_|conftest\.)[^/]*$|[._-](?:test|spec)s?\.\w+$)|[a-z]Tests?\.\w+$"
    ),
    "doc": r"(?i)\.(?:md|mdx|rst|txt|adoc|tex)$|(?:^|/)(?:readme|license|changelog)$",
    "ui": r"(?i)\.(?:[jt]sx|vue|svelte|astro|html?|s?css|sass|less|xaml|storyboard|erb|hbs|svg)$",
    "config": (
        r"(?i)\.(?:jsonc?|ya?ml|toml|ini|cfg|conf|xml|plist|lock|mod|csproj|gradle|tf|properties)$"
        r"|\.config\.\w+$|(?:^|/)(?:\.[^/]+|makefile|dockerfile|justfile|gemfile)$"
    ),
    "source": (
        r"(?i)\.(?:pyi?|ipynb|[cm]?[jt]s|go|rs|java|kts?|swift|mm?|[ch](?:pp|c|h|u)?|cs|fs|rb|php"
        r"|scala|clj|exs?|erl|hs|ml|lua|dart|zig|r|jl|pl|sql|(?:ba|z)?sh|ps1|nix|proto|gd|sol)$"
    ),
}


@lru_cache(maxsize=4096)
def file_class(file: str) -> "FileClass":
    return next((name for name, rule in _FILE_CLASSES.items() if re.search(rule, file)), "other")


def is_absolute(path: str) -> bool:
    return path.startswith(("/", "~")) or bool(_WINDOWS.match(path))


class Project:
    """A session's first working folder. Windows paths are compared in lower case."""

    def __init__(self, folder: str | None) -> None:
        self.is_windows = bool(folder and _WINDOWS.match(folder))
        self.worktrees: list[str] = []
        self._located: dict[tuple[str, str | None], tuple[Place, str | None]] = {}
        self.root = _fold(self.clean(folder)) if folder else None

    def clean(self, path: str, cwd: str | None = None) -> str:
        """With forward slashes and no `..`; absolute if it, or `cwd`, is."""
        if cwd and not is_absolute(path):
            path = f"{cwd}/{path}"
        if self.is_windows or _WINDOWS.match(path):
            path = path.replace("\\", "/").lower().removeprefix("//?/")
            path = re.sub(r"^/([a-z])/", r"\1:/", path)  # As Git Bash writes a drive.
        return posixpath.normpath(path.replace("\0", ""))

    def checkout(self, folder: str, cwd: str | None = None) -> str:
        """A folder in the terms of `root`: without the name of a worktree in a known layout."""
        return _fold(self.clean(folder, cwd or self.root))

    def add_worktree(self, folder: str, cwd: str | None = None) -> None:
        """Count the files under a folder as the project's own from now on."""
        worktree = self.checkout(folder, cwd)
        if self.root and not f"{self.root}/".startswith(f"{worktree}/"):
            self.worktrees = sorted({*self.worktrees, worktree}, reverse=True)
            self._located.clear()

    def locate(self, path: str, cwd: str | None = None) -> "tuple[Place, str | None]":
        """Where a file lies, and its name: relative to the project if inside, else absolute."""
        if (path, cwd) not in self._located:
            self._located[path, cwd] = self._locate(path, cwd)
        return self._located[path, cwd]

    def _locate(self, path: str, cwd: str | None) -> "tuple[Place, str | None]":
        if not path or len(path) > MAX_PATH_CHARACTERS:
            return "unknown", None
        full = _fold(self.clean(path, cwd or self.root))
        relative = self._relative(full)
        # A publisher's mask stands for many files, so a masked name tells nothing.
        if "REDACTED" in path and "REDACTED" in (relative or full).upper():
            return "unknown", None
        if _AGENT_ANYWHERE.search(f"/{relative}" if relative else full):
            return "agent", full
        if relative:
            return "project", relative
        return ("agent" if re.search(_AGENT_OUTSIDE, full) else "outside"), full

    def glob(self, glob: str) -> str:
        """A declared glob in the terms of the names that `locate` gives."""
        glob = glob.lower() if self.is_windows else glob
        relative = is_absolute(glob) and self._relative(_fold(self.clean(glob)))
        return f"/{relative}" if relative else glob

    def _relative(self, full: str) -> str | None:
        if self.root is None:
            return None if is_absolute(full) else full
        for root in (*self.worktrees, self.root):
            if full.startswith(prefix := root.rstrip("/") + "/"):
                return full.removeprefix(prefix)
        return None


def _fold(path: str) -> str:
    if "worktrees" not in path and "conductor" not in path:
        return path
    return _WORKTREE.sub(lambda match: match[1] or match[2] or "", path)
