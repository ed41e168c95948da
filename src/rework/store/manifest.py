"""The one file that says what the private store holds.

Segments, archived logs and bundles never change once written. A writer adds files, then replaces
the manifest in one step, so a reader needs no lock and a kill leaves the last state whole.
"""

import errno
import hashlib
import os
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import date
from functools import cached_property, partial
from pathlib import Path

import msgspec
from msgspec import Struct, field

from rework.errors import ReworkError
from rework.files import (
    decode_versioned,
    locked,
    make_private_folder,
    read_versioned,
    replace_file,
    write_atomically,
)
from rework.logs.events import Log
from rework.store.folders import folders_of, matches
from rework.study import Study

STORE_FORMAT = 1
# How long a superseded segment stays, for the notebooks that were opened on it.
GRACE_SECONDS = 7 * 24 * 3600

_MARKS = "marks.json"  # A copy, so that a rebuilt store keeps its salt and what stays out.

Key = tuple[str, str | None]  # Names a log: its session, and its subagent if it is one's.
Notify = Callable[[str], object]


@dataclass(frozen=True)
class Selection:
    """Which sessions an ingest takes in."""

    projects: tuple[str, ...] = ()
    excluded: tuple[str, ...] = ()
    since: date | None = None

    def as_options(self) -> str:
        options = [f"--project {name}" for name in self.projects]
        options += (f"--exclude {name}" for name in self.excluded)
        return " ".join([*options, *[f"--since {self.since}"] * bool(self.since)])

    def excludes(self, path: Path, place: Path) -> bool:
        """A bare name is not looked for above the place of the search, where all files have it."""
        below = path.relative_to(place.parent)
        return any(
            matches(pattern, str(below if Path(pattern).name == pattern else path))
            for pattern in self.excluded
        )

    def takes(self, log: Log) -> bool:
        def is_among(patterns: tuple[str, ...]) -> bool:
            folders = folders_of(log) or [""]
            return any(matches(pattern, folder) for pattern in patterns for folder in folders)

        if (self.projects and not is_among(self.projects)) or is_among(self.excluded):
            return False
        return self.since is None or (log.ended_at or "") >= self.since.isoformat()


class Version(Struct):
    """One archived state of a log."""

    log_id: int  # Marks its rows in `segment`.
    digest: str  # The SHA-256 of its bytes, uncompressed.
    size: int
    name: str
    contributor: str
    normalizer_version: int
    log: Log  # Without its rows.
    segment: str = ""
    is_served: bool = False  # The relations show one version of each log.
    is_emptied: bool = False  # Of the lines that it copied from a forgotten session.

    @property
    def key(self) -> Key:
        return self.log.session_id, self.log.agent_id

    @property
    def archive_folder(self) -> str:
        return f"archive/{self.digest[:20]}"

    @property
    def archive(self) -> str:
        """Its copy, under data/private/. The name is kept, so the copy is a log like any other."""
        stem = self.name.removesuffix(".gz").removesuffix(".zst").removesuffix(".jsonl")
        return f"{self.archive_folder}/{stem.encode()[:200].decode(errors='ignore')}.jsonl.zst"


class Source(Struct, omit_defaults=True):
    """What a file was when it was last read."""

    stamp: tuple[int, int, int]  # Its size, and the times of its last write and last change.
    digest: str | None = None  # Null if it was not taken in.
    left_out_by: str | None = None  # The fingerprint of the selection that passed it over.

    @property
    def was_deselected(self) -> bool:
        return self.left_out_by is not None and not self.left_out_by.startswith("no log")


class Visit(Struct):
    """What a git repository gave when it was last read in full."""

    fingerprint: str  # Of its checkpoints, and of all that decides which of them come in.
    taken: int
    left_out: int


class Marks(Struct, dict=True):
    """What a study has forgotten, as salted hashes, so that no name or word is left behind."""

    salt: str = field(default_factory=lambda: os.urandom(32).hex())
    forgotten: set[str] = set()  # Sessions, folders and repositories.
    forgotten_turns: dict[str, set[str]] = {}  # By session: its prompts and some responses' ids.
    format: int = STORE_FORMAT

    def mark(self, name: object) -> str:
        data = f"{self.salt}{name}".encode("utf-8", "backslashreplace")
        return hashlib.sha256(data).hexdigest()[:24]

    def alone(self) -> "Marks":
        return Marks(self.salt, self.forgotten, self.forgotten_turns)

    @cached_property
    def turns(self) -> set[str]:
        return set().union(*self.forgotten_turns.values())


class Manifest(Marks):
    next_log_id: int = 1
    versions: dict[str, Version] = {}  # By digest.
    segments: dict[str, int] = {}  # The bytes of logs that each was made from.
    bundles: dict[str, str | None] = {}  # By digest, with the contributor if the user named one.
    tables: str | None = None  # The digest of data/tables/, if all in it is in this store.
    tables_made_from: str | None = None  # A fingerprint of the store at that time.
    places: dict[str, Selection] = {}  # By the path that was given; "" is the user's own folders.
    # The next three are keyed by `mark`, so what was forgotten leaves no name behind.
    sources: dict[str, Source] = {}
    repositories: dict[str, Visit] = {}
    contributors: dict[str, str] = {}  # By the folder or file that was given.
    trash: dict[str, float] = {}  # Paths under data/private/, and from when each may go.

    def served(self) -> list[Version]:
        return [version for version in self.versions.values() if version.is_served]

    def sessions(self) -> dict[str, Version]:
        """The served version of each session's main log."""
        return {one.log.session_id: one for one in self.served() if one.log.agent_id is None}

    def source_at(self, real_path: str) -> Source | None:
        return self.sources.get(self.mark(real_path))

    def discard(self, path: str, *, after_grace: bool = False) -> None:
        self.trash[path] = time.time() + GRACE_SECONDS if after_grace else 0


def manifest_path(study: Study) -> Path:
    return study.private / "manifest.json"


def read_manifest(study: Study) -> Manifest:
    """The store's state, which is empty before the first ingest."""
    path = manifest_path(study)
    rebuild = f"`rework ingest {study.private / 'archive'}`"
    mend = f"restore it, or delete it and rebuild the store with {rebuild}"
    try:
        return decode_versioned(
            path.read_bytes(), Manifest, STORE_FORMAT, f"The store {path}", mend
        )
    except FileNotFoundError:
        if not (path := study.private / _MARKS).exists():
            return Manifest()
        return read_versioned(path, Manifest, STORE_FORMAT, "restore or delete it")


def save_manifest(study: Study, manifest: Manifest) -> None:
    """Make this state the store's, then delete what no reader needs any more."""
    content = msgspec.json.encode(manifest)
    write_atomically(manifest_path(study), content, private=True)
    copy = msgspec.structs.asdict(manifest.alone()) | {"places": manifest.places}
    path, marks = study.private / _MARKS, msgspec.json.encode(copy, order="sorted")
    if not path.exists() or path.read_bytes() != marks:
        write_atomically(path, marks, private=True)
    empty_trash(study, manifest)


def empty_trash(study: Study, manifest: Manifest) -> None:
    for name, due in list(manifest.trash.items()):
        path = study.private / name
        if due <= time.time() and path.resolve().is_relative_to(study.private.resolve()):
            shutil.rmtree(path, ignore_errors=True)
            if not path.exists():  # Windows keeps a file that is open; a later run takes it.
                del manifest.trash[name]


def unlisted_copies(study: Study, manifest: Manifest) -> list[Path]:
    """The archived logs that the manifest knows nothing of, and that no ingest has turned down."""
    archive = study.private / "archive"
    listed = {version.archive_folder for version in manifest.versions.values()} | {*manifest.trash}
    names = os.listdir(archive) if archive.is_dir() else []
    folders = (archive / name for name in names if f"archive/{name}" not in listed)
    copies = (copy for folder in folders for copy in folder.glob("*.jsonl.zst"))
    return [copy for copy in copies if manifest.mark(copy.resolve()) not in manifest.sources]


def scratch_folder(study: Study) -> Path:
    """A new folder for the writer's drafts, on the store's own disk."""
    return make_private_folder(make_private_folder(study.private / "drafts") / os.urandom(6).hex())


def move_in(study: Study, manifest: Manifest, draft: Path, name: str) -> None:
    """Move a finished folder to its place under data/private/."""
    target = study.private / name
    manifest.trash.pop(name, None)
    make_private_folder(target.parent)
    if target.exists():  # Names are digests: this is the same, left by a run that was cut short.
        for file in draft.iterdir():
            replace_file(file, target / file.name)
    else:
        replace_file(draft, target)


def archive(study: Study, manifest: Manifest, draft: Path, version: Version) -> None:
    manifest.trash.pop(version.archive_folder, None)
    make_private_folder(study.private / "archive")
    make_private_folder(study.private / version.archive_folder)
    replace_file(draft, study.private / version.archive)


def settle(file: Path) -> None:
    """Make a file that a library wrote private, and safe from a power cut."""
    file.chmod(0o600)
    with file.open("r+b") as stream:
        os.fsync(stream.fileno())


@contextmanager
def writing(study: Study, notify: Notify | None = None) -> Iterator[Manifest]:
    """The manifest, for the one process that may change the store. Others wait their turn."""
    ignore = make_private_folder(study.private) / ".gitignore"
    if not ignore.exists():  # Whatever becomes of the study's own .gitignore.
        write_atomically(ignore, "*\n", private=True)
    waiting = "Another rework command is changing this store; waiting for it."
    with locked(study.private / "lock", on_wait=partial(notify, waiting) if notify else None):
        try:
            _remove_drafts(study)  # A killed run's may be what fills the disk.
            yield read_manifest(study)
        except OSError as error:
            if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
                raise out_of_space(study, error.strerror) from None
            raise
        finally:
            _remove_drafts(study)


def out_of_space(study: Study, cause: object) -> ReworkError:
    return ReworkError(
        f"The store in {study.data} could not be written ({cause}); nothing is lost: free some "
        "space and run the command again."
    )


def _remove_drafts(study: Study) -> None:
    shutil.rmtree(study.private / "drafts", ignore_errors=True)
    for draft in study.private.glob(".manifest.json.*.tmp"):
        with suppress(OSError):
            draft.unlink()
