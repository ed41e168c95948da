"""Takes logs and bundles into the store."""

from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path

from rework.errors import ReworkError
from rework.store import manifest as manifests
from rework.store.archive.selection import Selection
from rework.store.archive.sources import Found, find, storable
from rework.store.archive.update import ArchiveUpdate, IngestSummary, OnBytesRead
from rework.store.bundles.contents import is_whole
from rework.store.labels.coverage import keeping_coverage
from rework.store.manifest import Manifest, Notify
from rework.study import Study


def ingest(
    study: Study,
    paths: Iterable[Path | str] = (),
    *,
    contributor: str | None = None,
    selection: Selection | None = None,
    include_forgotten: bool = False,
    rebuild: bool = False,
    dry_run: bool = False,
    workers: int | None = None,
    progress: OnBytesRead | None = None,
    notify: Notify | None = None,
) -> IngestSummary:
    """Take in the logs and bundles at these paths, or without any the user's own logs.

    A rebuild without a path looks for none, since a study may be of other people's logs alone.
    """
    given = [Path(path) for path in paths]
    found = find(study, given) if given or not (rebuild or study.is_published) else Found([])
    if study.is_published and (found.files or not found.bundles):
        raise ReworkError(
            "This is the published study, which takes no new logs; run `rework init DIR` and "
            "ingest there."
        )
    if contributor is not None and not contributor.strip():
        raise ReworkError("The contributor's name is empty; give one, or leave the option out.")
    contributor = contributor and storable(contributor)
    selection = selection or Selection()
    report = IngestSummary(unreadable=found.unreadable)
    with ExitStack() as stack:
        if found.bundles:
            from tempfile import TemporaryDirectory

            from rework.store.bundles.pooling import open_bundles, pool

            scratch = Path(stack.enter_context(TemporaryDirectory(prefix="rework-")))
            offers = open_bundles(study, found.bundles, scratch)
        if dry_run:
            manifest = manifests.read_manifest(study)
        else:
            manifest = stack.enter_context(manifests.writing(study, notify))
        report.is_first = not manifest.versions
        if rebuild and not dry_run:
            _drop_damaged_bundles(study, manifest, report)
        if found.bundles:
            report.pooled = pool(
                study,
                manifest,
                offers,
                contributor,
                include_forgotten=include_forgotten,
                dry_run=dry_run,
            )
            if selection != Selection():
                report.warnings.append("Bundles come in whole: the selection is for logs only.")
        run = ArchiveUpdate(
            study, manifest, selection, contributor, include_forgotten, dry_run, report
        )
        with keeping_coverage(study):
            run.take_logs(found, rebuild, workers, progress)
    logs = {version.key for version in manifest.versions.values()}
    report.orphans = sum((v.log.session_id, None) not in logs for v in report.added)
    if found.places:
        _explain_emptiness(found, report, may_be_empty=not given and bool(manifest.versions))
    return report


def _drop_damaged_bundles(study: Study, manifest: Manifest, report: IngestSummary) -> None:
    for digest in list(manifest.bundles):
        if not is_whole(study.private / "bundles" / digest):
            del manifest.bundles[digest]
            manifest.discard(f"bundles/{digest}")
            manifest.tables = None  # They may hold all that is left of it.
            manifests.save_manifest(study, manifest)
            report.warnings.append("A pooled bundle was damaged and is dropped; ingest it again.")


def _explain_emptiness(found: Found, report: IngestSummary, may_be_empty: bool) -> None:
    """A run that saw no log fails, unless it merely finds that the store has outlived them all."""
    skipped = len(report.no_logs) + sum(file.path in report.unreadable for file in found.files)
    if found.bundles or len(found.files) > skipped:
        report.warnings += [f"No session log under {folder}." for folder in found.empty]
        return
    places = ", ".join(map(str, found.places))
    message = f"No session log under {places}; give the folder that holds the .jsonl files."
    if report.unreadable:
        path, cause = min(report.unreadable.items())
        message = f"{path} cannot be read ({cause}); correct that and run `rework ingest` again."
    elif report.no_logs:
        path = report.no_logs[0]
        cause = (
            "has no Claude Code or Codex record, one a line" if path.stat().st_size else "is empty"
        )
        others = "" if found.places == [path] else f", and there is none under {places}"
        message = (
            f"{path} is not a session log (it {cause}){others}; give a log or a folder of logs."
        )
    if not may_be_empty:
        raise ReworkError(message)
    report.warnings.append(message)
