"""Removes sessions from everywhere in a study that holds anything of them."""

import shutil
import time
from collections.abc import Callable, Collection, Sequence

from rework.errors import ReworkError
from rework.files import read_text, write_atomically
from rework.store import manifest as manifests
from rework.store.archive.places import forget_places
from rework.store.archive.segments import compact
from rework.store.bundles.contents import read_contents
from rework.store.bundles.export import copy_without
from rework.store.bundles.pooling import adopt_tables
from rework.store.bundles.tables import forget_in_kept, write_tables_folder
from rework.store.database import empty_database
from rework.store.forget_request import Request, resolve
from rework.store.forgotten import folder_mark, forgotten_in, repository_mark
from rework.store.labels.answers import ANSWERS
from rework.store.labels.attachments import ATTACHMENTS
from rework.store.labels.files import remove_labels
from rework.store.lessons import forget_in_lessons
from rework.store.manifest import Manifest, Notify
from rework.store.schema import scan
from rework.study import Study

# Whatever keeps rows by session, beside the store itself, is listed here. What can be made again
# needs no entry if it lies in `Study.derived`, which is deleted whole.
REMOVERS: tuple[Callable[[Study, set[str]], object], ...] = (
    remove_labels,
    ANSWERS.forget,
    ATTACHMENTS.forget,
    forget_in_lessons,
    forget_in_kept,
)

_UNFINISHED = "forgetting.txt"  # Under data/private/: the sessions of a run, until it is through.


def forget(
    study: Study,
    names: Sequence[str] = (),
    projects: Sequence[str] = (),
    *,
    dry_run: bool = False,
    notify: Notify | None = None,
) -> list[str]:
    """Remove sessions and projects, and keep later ingests from taking them in again.

    A name is a session's id or its first characters. Gives the sessions.
    """
    if study.is_published:
        raise ReworkError(
            "This is the published study, which forgets nothing; go to your own study, or leave "
            "this folder to mean the one that `rework review` keeps."
        )
    if dry_run:
        return sorted(_request(study, manifests.read_manifest(study), names, projects).sessions)
    with manifests.writing(study, notify) as manifest:
        request = _request(study, manifest, names, projects)
        ids = request.sessions
        write_atomically(study.private / _UNFINISHED, "\n".join(sorted(ids)), private=True)
        _drop_from_store(study, manifest, request)
        shutil.rmtree(study.derived, ignore_errors=True)
        # Only now, since from here on an open labeler can no longer write a label back.
        for remove in REMOVERS:
            remove(study, ids)
        _refuse_leftovers(study, manifest)
        (study.private / _UNFINISHED).unlink()
    if notify and request.unmatched:
        notify(f"The study holds no session of {', '.join(request.unmatched)}.")
    if notify and request.folders:
        notify(f"Later ingests keep out {', '.join(sorted(request.folders))}, and all below.")
    return sorted(ids)


def _request(
    study: Study, manifest: Manifest, names: Sequence[str], projects: Sequence[str]
) -> Request:
    path = study.private / _UNFINISHED
    listed = read_text(path).split("\n") if path.exists() else []
    # A run that was stopped before it saved the manifest removed nothing, and is not taken up.
    return resolve(study, manifest, names, projects, forgotten_in(manifest, listed))


def _drop_from_store(study: Study, manifest: Manifest, request: Request) -> None:
    """Saving the manifest is the one step that makes the sessions forgotten."""
    adopt_tables(study, manifest)
    manifest.forgotten |= set(map(manifest.mark, request.sessions | request.projects))
    manifest.forgotten |= {folder_mark(manifest, folder) for folder in request.folders}
    manifest.forgotten |= {repository_mark(manifest, one) for one in request.repositories}
    forget_places(manifest, request.sessions, request.projects)
    _drop_logs(study, manifest, request.sessions)
    compact(study, manifest, purge=True)
    _drop_pooled(study, manifest, request.sessions)
    for spill in study.private.glob("rework-spill-*"):  # What a killed query left.
        manifest.discard(spill.name)
    manifests.save_manifest(study, manifest)
    if study.tables.exists():
        write_tables_folder(study, manifest)


def _refuse_leftovers(study: Study, manifest: Manifest) -> None:
    trash = (study.private / name for name, due in manifest.trash.items() if due <= time.time())
    if left := [path for path in (*trash, study.derived) if path.exists()]:
        raise ReworkError(
            f"{left[0]} could not be deleted, so text is still on disk; make it "
            "writable, close whatever has it open, and run this command again."
        )


def _drop_logs(study: Study, manifest: Manifest, ids: Collection[str]) -> None:
    for version in list(manifest.versions.values()):
        if version.log.session_id in ids:
            del manifest.versions[version.digest]
            manifest.discard(version.archive_folder)
        elif version.log.handoff_from in ids:
            version.log.handoff_from = "forgotten"
    kept = {version.archive_folder for version in manifest.versions.values()}
    for copy in study.private.glob("archive/*/*"):  # A killed ingest can leave one unlisted.
        folder = f"archive/{copy.parent.name}"
        if folder not in kept and any(id in copy.name for id in ids):
            manifest.discard(folder)
    names = {version.contributor for version in manifest.versions.values()}
    manifest.contributors = {mark: n for mark, n in manifest.contributors.items() if n in names}


def _drop_pooled(study: Study, manifest: Manifest, ids: Collection[str]) -> None:
    with empty_database(study) as connection:
        for digest in list(manifest.bundles):
            folder = study.private / "bundles" / digest
            held = connection.execute(f"select session_id from {scan([folder / 'logs.parquet'])}")
            if not any(id in ids for (id,) in held.fetchall()):
                continue
            draft = manifests.scratch_folder(study)
            copy_without(study, folder, ids, draft)
            for file in draft.iterdir():
                manifests.settle(file)
            successor = read_contents(draft).digest
            manifests.move_in(study, manifest, draft, f"bundles/{successor}")
            manifest.bundles[successor] = manifest.bundles.pop(digest)
            manifest.discard(f"bundles/{digest}")
