"""Removes sessions from everywhere in a study that the store writes to."""

from collections.abc import Collection, Sequence

from rework.errors import ReworkError
from rework.store import manifest as manifests
from rework.store.archive.segments import compact
from rework.store.archive.selection import matches
from rework.store.bundles.contents import read_contents, tables_folder
from rework.store.bundles.export import copy_without, write_tables_folder
from rework.store.bundles.pooling import adopt_tables
from rework.store.database import connect_to, empty_database
from rework.store.labels.answers import remove_answers
from rework.store.labels.files import remove_labels
from rework.store.manifest import Manifest, Notify
from rework.store.schema import scan
from rework.study import Study

_MIN_PREFIX = 8


def forget(
    study: Study,
    names: Sequence[str] = (),
    projects: Sequence[str] = (),
    *,
    dry_run: bool = False,
    notify: Notify | None = None,
) -> list[str]:
    """Remove sessions and projects, and keep later ingests from taking them in again.

    A name is a session's id or its first characters, or else a project. Gives the sessions.
    """
    if study.is_published:
        raise ReworkError("This is the published study, which forgets nothing; use your own study.")
    if dry_run:
        return sorted(_resolve(study, manifests.read_manifest(study), names, projects)[0])
    with manifests.writing(study, notify) as manifest:
        ids, whole_projects = _resolve(study, manifest, names, projects)
        adopt_tables(study, manifest)
        manifest.forgotten |= set(map(manifest.mark, (*ids, *whole_projects)))
        _drop_logs(study, manifest, ids)
        compact(study, manifest, purge=True)
        _drop_pooled(study, manifest, ids)
        for spill in study.private.glob("rework-spill-*"):  # What a killed query left.
            manifest.discard(spill.name)
        # The manifest comes last, so that a run that is cut short can be given again.
        remove_labels(study, ids)
        remove_answers(study, ids)
        if tables_folder(study).exists():
            write_tables_folder(study, manifest)
        manifests.save_manifest(study, manifest)
    return sorted(ids)


def _resolve(
    study: Study, manifest: Manifest, names: Sequence[str], projects: Sequence[str]
) -> tuple[set[str], set[str]]:
    """The sessions meant, and the projects among the names."""
    with connect_to(study, manifest, shareable=False) as connection:
        known: dict[str, str | None] = dict(
            connection.execute(
                "select session_id, any_value(coalesce(sessions.project, archived.project)) "
                "from logs left join sessions using (session_id) "
                "left join stored.logs as archived using (session_id) group by session_id"
            ).fetchall()
        )
    ids: set[str] = set()
    patterns = list(projects)
    for name in names:
        begun = [id for id in known if len(name) >= _MIN_PREFIX and id.startswith(name)]
        if name in known:
            ids.add(name)
        elif len(begun) > 1:
            raise ReworkError(f"{len(begun)} sessions begin with {name!r}; give the whole id.")
        elif begun:
            ids.update(begun)
        else:
            patterns.append(name)
    whole_projects = set()
    for pattern in patterns:
        whole_projects |= _projects(pattern, set(filter(None, known.values())))
    return ids | {id for id in known if known[id] in whole_projects}, whole_projects


def _projects(pattern: str, known: set[str]) -> set[str]:
    """Forgetting cannot be undone, so only a glob may stand for several projects."""
    if pattern in known:
        return {pattern}
    found = {project for project in known if matches(pattern, project)}
    if not found:
        raise ReworkError(
            f"No session or project matches {pattern!r}; list them with "
            '`rework sql "select session_id, project from sessions"`.'
        )
    if len(found) > 1 and "*" not in pattern:
        raise ReworkError(
            f"{pattern!r} matches {len(found)} projects ({', '.join(sorted(found)[:3])}); give one "
            "in full, or a glob for them all."
        )
    return found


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
