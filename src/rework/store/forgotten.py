"""What a study has forgotten. It keeps salted hashes, called marks, so no name is left behind."""

import re
from collections.abc import Iterable

import msgspec
from msgspec import Struct

from rework.errors import ReworkError
from rework.store.archive.selection import plain_parts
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
    return {id for id in session_ids if manifest.mark(id) in manifest.forgotten}


def refuse_forgotten(study: Study, session_ids: Iterable[str]) -> None:
    if gone := forgotten_among(study, session_ids):
        raise ReworkError(f"Session {min(gone)} was forgotten, so nothing was saved; skip it.")


def folder_mark(manifest: Manifest, folder: str) -> str:
    """Keeps out a folder and all below it: a full path there alone, and a name wherever it is."""
    return manifest.mark("\0".join(("folder", *plain_parts(folder))))


def marks_of(manifest: Manifest, session_id: str, *folders: str | None) -> set[str]:
    """The marks that would keep out a session that ran in these folders."""
    if not manifest.forgotten:
        return set()
    marks = {manifest.mark(session_id)}
    for folder in filter(None, folders):
        parts = plain_parts(folder)
        ends = range(1, len(parts) + 1)
        names = {"/".join(parts[start:end]) for end in ends for start in range(end)}
        names.add(re.sub("[^A-Za-z0-9]", "-", folder))  # As Claude Code names a project's folder.
        marks |= {manifest.mark(folder), *(folder_mark(manifest, name) for name in names)}
    return marks
