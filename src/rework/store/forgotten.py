"""What a study has forgotten. It keeps salted hashes, called marks, so no name is left behind."""

from collections.abc import Iterable

import msgspec
from msgspec import Struct

from rework.errors import ReworkError
from rework.logs.events import Log
from rework.store.folders import (
    as_log_folder,
    folders_of,
    plain_parts,
    repositories_of,
    repository_name,
)
from rework.store.manifest import Manifest, read_manifest
from rework.study import Study


class _Marks(Struct):
    """The little of a manifest that is needed here, which is far quicker to read than all."""

    salt: str
    forgotten: set[str] = set()


def forgotten_among(study: Study, session_ids: Iterable[str]) -> set[str]:
    """A page that was open, or a file that git brought back, may still name such sessions."""
    try:
        marks = msgspec.json.decode((study.private / "manifest.json").read_bytes(), type=_Marks)
        manifest = Manifest(salt=marks.salt, forgotten=marks.forgotten)
    except (OSError, ValueError):
        manifest = read_manifest(study)  # It is empty, or says what is wrong.
    return forgotten_in(manifest, session_ids)


def forgotten_in(manifest: Manifest, session_ids: Iterable[str]) -> set[str]:
    if not manifest.forgotten:
        return set()
    return {id for id in set(session_ids) if manifest.mark(id) in manifest.forgotten}


def refuse_forgotten(study: Study, session_ids: Iterable[str]) -> None:
    if gone := forgotten_among(study, session_ids):
        raise ReworkError(f"Session {min(gone)} was forgotten, so nothing was saved; skip it.")


def folder_mark(manifest: Manifest, folder: str) -> str:
    """Keeps out a folder and all below it: a full path there alone, and a name wherever it is."""
    return manifest.mark("\0".join(("folder", *plain_parts(folder))))


def repository_mark(manifest: Manifest, name_or_remote: str) -> str:
    """Keeps out the worktrees and clones of a repository that lie elsewhere."""
    return manifest.mark(f"repository\0{name_or_remote}")


def is_forgotten_folder(manifest: Manifest, folder: str) -> bool:
    return not manifest.forgotten.isdisjoint(_folder_marks(manifest, folder))


def is_kept_out(manifest: Manifest, log: Log) -> bool:
    return bool(manifest.forgotten and manifest.forgotten & _log_marks(manifest, log))


def let_in(manifest: Manifest, log: Log) -> None:
    """Take back whatever keeps out this log, and its project."""
    name = repository_mark(manifest, repository_name(log.project or ""))
    manifest.forgotten -= {name, *_log_marks(manifest, log)}


def _log_marks(manifest: Manifest, log: Log) -> set[str]:
    return {
        manifest.mark(log.session_id),
        *(mark for folder in folders_of(log) for mark in _folder_marks(manifest, folder)),
        *(repository_mark(manifest, repository) for repository in repositories_of(log)),
    }


def _folder_marks(manifest: Manifest, folder: str) -> set[str]:
    parts = plain_parts(folder)
    ends = range(1, len(parts) + 1)
    names = {"/".join(parts[start:end]) for end in ends for start in range(end)}
    names.add(as_log_folder(folder))
    return {manifest.mark(folder), *(folder_mark(manifest, name) for name in names)}
