"""From the paths that a user gives to files, each with its contributor."""

import os
import re
import stat
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import chain
from pathlib import Path

from rework import git
from rework.errors import ReworkError
from rework.git import GitError
from rework.logs.clients import CLIENTS, default_log_folders, is_owned, log_name, store_at
from rework.logs.locations import LOG_SUFFIXES, log_files
from rework.store.archive.clones import Clone
from rework.store.bundles.contents import CONTENTS
from rework.store.manifest import Manifest, read_manifest
from rework.study import SETTINGS, Study

OWN_FOLDERS = ""  # The place of a run that is given no path.
OWNER = "me"  # The contributor of the logs that ingest finds by itself.
# These say how an agent lays out its logs, and nothing of whose they are.
_LAYOUT_FOLDERS = {part for client in CLIENTS.values() for part in client.layout}
_ROLLOUT = re.compile(r"rollout-[\dT-]{19}-(?P<thread>[0-9a-f-]{36})(?:_[\w-]+)?(?=\.)")
_CHECKPOINT = re.compile(r"[0-9a-f]{2}/[0-9a-f]{10}/")  # Its folder on the branch.
_PRIVATE = os.path.join(os.sep, "data", "private", "")


@dataclass(frozen=True)
class File:
    """A log as it lies on a disk or in git."""

    path: Path  # Of its first part.
    real_path: str
    stamp: tuple[int, int, int]
    place: Path  # Where the search began.
    is_own: bool  # That place was not given: it is one of the user's own folders.
    name: str  # Which can tell the session's id.
    parts: tuple[str, ...]  # Paths, or in git, blobs.
    is_in_git: bool = False  # Then `place` is the repository.
    author: str | None = None  # Whose it is by git, unless the user names someone.
    stored_id: str | None = None  # If `path` is a store, the session in it.

    @property
    def root(self) -> Path | None:
        return None if self.is_own else self.place

    @property
    def repository(self) -> Path | None:
        return self.place if self.is_in_git else None


@dataclass
class Found:
    places: list[Path]
    files: list[File] = field(default_factory=list)
    bundles: list[Path] = field(default_factory=list)
    repositories: list[Path] = field(default_factory=list)  # Which may hold checkpoints.
    unreadable: dict[Path, str] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    empty: list[Path] = field(default_factory=list)  # Given folders without a log.
    has_own_folders: bool = False  # They are among the places, and were not given.


def find(study: Study, paths: Sequence[Path], *, with_own: bool = False) -> Found:
    """The logs and bundles at these paths, or the user's own logs, in an order of our own."""
    found = Found([Path(os.path.abspath(path.expanduser())) for path in paths])
    for path in found.places:
        if not os.path.lexists(path):
            raise ReworkError(f"{path} does not exist; give a log, a folder of logs or a bundle.")
    given = set(found.places)
    roots = list(given)
    if with_own or not paths:
        found.has_own_folders = True
        found.places += default_log_folders()
        roots += filter(os.path.exists, default_log_folders())

    def note(error: OSError) -> None:
        found.unreadable[Path(error.filename)] = error.strerror or str(error)

    files: dict[str, File] = {}
    real_folder = cache(os.path.realpath)  # Resolving is most of a run that finds nothing new.
    store = os.path.realpath(study.private) + os.sep
    # A file under two of the paths belongs to the nearer one.
    for root in sorted(set(roots), key=lambda root: (-len(root.parts), root)):
        if bundle := next(filter(_is_bundle, (root, root / "tables")), None):
            found.bundles.append(bundle)
            continue
        is_in_store = (os.path.realpath(root) + os.sep).startswith(store)
        named = log_files(root, note, is_owned)
        paths_here = [path for path in named if not _is_archived_below(root, path)]
        # A repository with checkpoints is no collection of bundles just because it holds a zip.
        if (
            root in given
            and (bundles := _collected(study, root, paths_here))
            and not _has_checkpoints(root)
        ):
            found.bundles += bundles
            continue
        if root in given and is_repository(root):
            found.repositories.append(root)
            paths_here = _without_checkpoints(root, paths_here)
        elif root in given and not paths_here:
            found.empty.append(root)
        for path in paths_here:
            real = os.path.join(real_folder(os.path.dirname(path)), path.name)
            if os.path.islink(real):
                real = os.path.realpath(real)
            if real in files or (real.startswith(store) and not is_in_store):
                continue
            try:
                for file in _logs_in(path, real, root, is_own=root not in given):
                    files.setdefault(file.real_path, file)
            except OSError as error:
                found.unreadable[path] = error.strerror or str(error)
    found.files = list(_with_threads_joined(files.values()))
    return found


def _logs_in(path: Path, real: str, root: Path, *, is_own: bool) -> list[File]:
    """The file itself, unless it is a client's store."""
    status = path.stat()
    if not stat.S_ISREG(status.st_mode):
        raise OSError("Not a regular file")
    stamp = (status.st_size, status.st_mtime_ns, status.st_ctime_ns)
    file = File(path, real, stamp, root, is_own, storable(log_name(path)), (str(path),))
    if not (store := store_at(path)):
        return [file]
    return [
        replace(file, real_path=f"{real}:{s.id}", stamp=s.stamp, name=s.log_name, stored_id=s.id)
        for s in store.sessions()
    ]


def is_repository(folder: Path) -> bool:
    """Whether this is the top of a git work tree, or a bare repository."""
    is_bare = all(os.path.exists(folder / name) for name in ("HEAD", "objects", "refs"))
    return is_bare or os.path.exists(folder / ".git")


def clone_around(folder: Path) -> Path | None:
    """The repository that holds this folder, if the Entire tool keeps sessions in it."""
    top = next(filter(is_repository, (folder, *folder.parents)), None)
    return top if top and _has_checkpoints(top) else None


def clones_of(study: Study) -> list[Clone]:
    """The repositories among the places that the study reads."""
    places = (Path(place) for place in read_manifest(study).places if place)
    return list(map(Clone, filter(is_repository, places)))


def own_names() -> set[str]:
    """Logs that a repository keeps are under the name of their commit's author."""
    with suppress(GitError, OSError):
        name = git.run(Path.cwd(), "config", "user.name").decode("utf-8", "replace")
        return {OWNER, name.strip()}
    return {OWNER}


def _without_checkpoints(root: Path, logs: list[Path]) -> list[Path]:
    """Where their branch is checked out, they still come from git: each session once."""
    others = [log for log in logs if not _CHECKPOINT.match(log.relative_to(root).as_posix())]
    return others if others != logs and _has_checkpoints(root) else logs


def _has_checkpoints(folder: Path) -> bool:
    if not is_repository(folder) or (folder / SETTINGS).is_file():
        return False
    try:
        return bool(Clone(folder).checkpoint_commits())
    except GitError:
        return False


def _with_threads_joined(files: Iterable[File]) -> Iterator[File]:
    """Codex goes on with a thread in a new file after a revert. Together they are one log."""
    threads: dict[str, list[tuple[str, File]]] = defaultdict(list)
    for file in files:
        if rollout := _ROLLOUT.match(file.name):
            threads[rollout["thread"]].append((rollout[0], file))
        else:
            yield file
    for named in threads.values():
        # Of the copies of one part the largest counts, and a plain one before a packed one.
        named.sort(key=lambda one: (one[0], one[1].name.endswith(".jsonl"), one[1].stamp))
        if len(parts := dict(named)) == 1 or not any("_" in stem for stem in parts):
            yield from (file for _, file in named)
            continue
        sizes, writes, changes = zip(*(file.stamp for file in parts.values()), strict=True)
        stamp = (sum(sizes), max(writes), max(changes))
        paths = tuple(str(file.path) for file in parts.values())
        yield replace(parts[min(parts)], stamp=stamp, parts=paths)


def _is_archived_below(root: Path, log: Path) -> bool:
    """A study that merely lies under a folder keeps its copies, which may be invented."""
    study, is_private, _ = str(log).rpartition(_PRIVATE)
    return bool(is_private) and root in Path(study).parents and Path(study, SETTINGS).is_file()


def _collected(study: Study, folder: Path, logs: Sequence[Path]) -> list[Path]:
    """The bundles and other studies' tables in a folder that has no log outside those studies."""
    if not os.path.isdir(folder):
        return []
    entries = sorted(path for path in folder.glob("*") if not path.name.startswith("."))
    studies = {
        root: tables
        for root in (folder, *entries)
        if (tables := _tables_of(root)) and root.resolve() != study.root
    }
    if any(studies.keys().isdisjoint(log.parents) for log in logs):
        return []
    packed = (path for path in entries if path.suffix.lower() == ".zip" or os.path.isdir(path))
    return [*filter(_is_bundle, packed), *chain(*studies.values())]


def _tables_of(root: Path) -> list[Path]:
    """A study's tables, or those of each of its corpora."""
    return list(filter(_is_bundle, (Study(root).tables, *sorted(root.glob("data/*/tables")))))


def _is_bundle(path: Path) -> bool:
    if os.path.isdir(path):
        return os.path.isfile(path / CONTENTS) and any(path.glob("*.parquet"))
    if path.suffix.lower() == ".zip":
        return True
    if path.name.lower().endswith(LOG_SUFFIXES) or not os.path.isfile(path):
        return False
    with path.open("rb") as file:
        return file.read(2) == b"PK"


def name_contributors(
    manifest: Manifest, files: Iterable[File], name: str | None
) -> dict[Path | None, str]:
    """The contributor of each given path, which later runs remember.

    Unless the user names one, it is the path's last part, or as many as tell it from the others.
    """
    names = {}
    for root in sorted({file.root for file in files}, key=str):
        folder, mark = _others_folder(root), contributor_mark(manifest, root)
        if name:
            manifest.contributors[mark] = name
        elif mark not in manifest.contributors:
            taken = {OWNER, *manifest.contributors.values()}
            manifest.contributors[mark] = _free_name(folder, taken) if folder else OWNER
        names[root] = manifest.contributors[mark]
    return names


def contributor_mark(manifest: Manifest, root: Path | None) -> str:
    return manifest.mark(_others_folder(root) or OWNER)


def place_of(root: Path | None) -> str:
    """Its key among the manifest's places."""
    return storable(str(root)) if root else OWN_FOLDERS


def _others_folder(root: Path | None) -> Path | None:
    folder = root and _person_folder(root)
    return None if folder in set(map(_person_folder, default_log_folders())) else folder


def _free_name(path: Path, taken: set[str]) -> str:
    parts = [*path.parts[1:-1], path.name.partition(".jsonl")[0]]
    tails = (storable("/".join(parts[-count:])) for count in range(1, len(parts) + 1))
    return next((tail for tail in tails if tail and tail not in taken), storable(str(path)))


def _person_folder(path: Path) -> Path:
    path = Path(os.path.abspath(path))
    for _ in range(2):  # As in .claude/projects.
        if tail := next(filter(path.match, _LAYOUT_FOLDERS), None):
            path = path.parents[tail.count("/")]
    return path


def storable(name: str) -> str:
    """A name from the file system or the command line, which need not be valid Unicode."""
    return name.encode("utf-8", "surrogateescape").decode("utf-8", "replace")
