"""Takes logs and bundles into the store."""

from collections import defaultdict
from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from rework.errors import ReworkError
from rework.logs.clients import client_names
from rework.store import manifest as manifests
from rework.store.archive.places import Intake, find_again, intake
from rework.store.archive.repositories import RepositoryUpdate, find_listed, why_no_checkpoint
from rework.store.archive.sources import File, Found, find, storable
from rework.store.archive.update import ArchiveUpdate, IngestSummary, OnBytesRead
from rework.store.bundles.contents import is_whole
from rework.store.manifest import Manifest, Notify, Selection
from rework.study import Study
from rework.text import plural, shorten


def ingest(
    study: Study,
    paths: Iterable[Path | str] = (),
    *,
    contributor: str | None = None,
    selection: Selection | None = None,
    afresh: bool = False,
    newest: int | None = None,
    sources: Path | None = None,
    include_forgotten: bool = False,
    rebuild: bool = False,
    dry_run: bool = False,
    workers: int | None = None,
    progress: OnBytesRead | None = None,
    notify: Notify | None = None,
) -> IngestSummary:
    """Take in the logs and bundles at these paths, or without any the user's own logs.

    The selection adds to the one that the study remembers for each place, or `afresh` replaces it.
    With `newest`, only about so many bytes of the latest logs are read, and the rest `postponed`.
    A rebuild without a path looks for none, since a study may be of other people's logs alone.
    With `sources`, the paths are git clones, and only the logs that it lists come in.
    """
    given = [Path(path) for path in paths]
    if sources:
        found = find_listed(sources, given)
    else:
        found = find(study, given) if given or not (rebuild or study.is_published) else Found([])
    if study.is_published and (found.files or found.repositories or not found.bundles):
        raise ReworkError(
            "This is the published study, which takes no new logs; run `rework init DIR` and "
            "ingest there."
        )
    if contributor is not None and not contributor.strip():
        raise ReworkError("The contributor's name is empty; give one, or leave the option out.")
    contributor = contributor and storable(contributor)
    selection = selection or Selection()
    report = IngestSummary(unreadable=found.unreadable, warnings=found.warnings)
    with ExitStack() as stack:
        if found.bundles:
            from rework.store.bundles.pooling import open_bundles, pool  # Loads DuckDB.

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
        places = dict(manifest.places)
        intakes = (
            [Intake(selection, found.files, found.repositories)]
            if sources
            else intake(study, manifest, found, selection, afresh=afresh)
        )
        run = ArchiveUpdate(
            study, manifest, selection, contributor, include_forgotten, dry_run, report
        )
        run.is_dirty = manifest.places != places
        _take_logs(run, intakes, newest, rebuild, workers, progress)
    _conclude(study, manifest, report)
    if held := sum(
        not Selection((), selection.excluded).takes(v.log) for v in manifest.sessions().values()
    ):
        report.warnings.append(
            f"What you excluded has {plural(held, 'session')} in the study already; "
            "`rework forget --project NAME` removes a project."
        )
    if found.places:
        _explain_emptiness(found, report, may_be_empty=not given and bool(manifest.versions))
    return report


def catch_up(
    study: Study,
    *,
    newest: int | None = None,
    progress: OnBytesRead | None = None,
    notify: Notify | None = None,
) -> IngestSummary:
    """Take in what is new at the places that the study's logs came from, as they were selected.

    An empty study reads the user's own logs. Finding no log is no failure.
    """
    if study.is_published or study.is_example:
        return IngestSummary()
    with manifests.writing(study, notify) as manifest:
        found, places = find_again(study, manifest), dict(manifest.places)
        report = IngestSummary(
            not manifest.versions, unreadable=found.unreadable, warnings=found.warnings
        )
        intakes = intake(study, manifest, found, Selection())
        run = ArchiveUpdate(study, manifest, Selection(), None, False, False, report)
        run.is_dirty = manifest.places != places
        _take_logs(run, intakes, newest, False, None, progress)
    _conclude(study, manifest, report)
    return report


def _take_logs(
    template: ArchiveUpdate,
    intakes: list[Intake],
    newest: int | None,
    rebuild: bool,
    workers: int | None,
    progress: OnBytesRead | None,
) -> None:
    if newest is not None:
        template.report.postponed = _postpone(template.manifest, intakes, newest)
    for one in intakes:
        run, left_out = replace(template, selection=one.selection), template.report.left_out
        repositories = [RepositoryUpdate(run, root) for root in one.repositories]
        in_git = [file for repository in repositories for file in repository.files(rebuild)]
        run.take_logs([*one.files, *in_git], rebuild and one is intakes[0], workers, progress)
        for repository in repositories:
            repository.finish()
        run.finish()
        if template.report.left_out > left_out and one.selection != template.selection:
            template.report.standing_selections.append(one.selection)


def _postpone(manifest: Manifest, intakes: list[Intake], room: int) -> int:
    """Keep the unread logs that were written last, each with its subagents. Counts the others."""

    def is_unread(file: File) -> bool:
        source = manifest.source_at(file.real_path)
        return not source or source.stamp != file.stamp

    sessions: dict[str, list[File]] = defaultdict(list)
    for file in filter(is_unread, (file for one in intakes for file in one.files)):
        parent, has_parent, _ = file.path.as_posix().rpartition("/subagents/")
        sessions[f"{parent}.jsonl" if has_parent else file.path.as_posix()].append(file)
    later: set[File] = set()
    for files in sorted(sessions.values(), key=lambda own: -max(file.stamp[1] for file in own)):
        if room < 0:
            later.update(files)
        room -= sum(file.stamp[0] for file in files)
    for one in intakes if later else ():
        one.files, one.repositories = [file for file in one.files if file not in later], []
    return len(later)


def _conclude(study: Study, manifest: Manifest, report: IngestSummary) -> None:
    logs = {version.key for version in manifest.versions.values()}
    report.sessions = sum(agent_id is None for _, agent_id in logs)
    report.orphans = sum((v.log.session_id, None) not in logs for v in report.added)
    if count := len(manifests.unlisted_copies(study, manifest)):
        report.warnings.append(
            f"The archive holds logs that the store does not list ({count:,}), as when "
            "manifest.json was lost; take them back with "
            f"`rework ingest {study.private / 'archive'}`."
        )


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
    if found.bundles or report.saw_logs:
        report.warnings += [f"No session log under {folder}." for folder in found.empty]
        return
    message = " ".join((_why_no_log(found, report), *(() if may_be_empty else report.warnings)))
    if not may_be_empty:
        raise ReworkError(message)
    report.warnings.append(message)


def _why_no_log(found: Found, report: IngestSummary) -> str:
    places = ", ".join(map(str, found.places))
    if report.unreadable:
        path, cause = min(report.unreadable.items())
        return f"{path} cannot be read ({cause}); correct that and run `rework ingest` again."
    if report.other_agents:
        agents = ", ".join(shorten(agent, 40) for agent in sorted(report.other_agents)[:5])
        return (
            f"{places} holds only other agents' sessions ({report.other_agents.total():,}, of "
            f"{agents}); give logs of {client_names('or')}."
        )
    if found.repositories:
        advice = why_no_checkpoint(found.repositories[0])
        return f"No session log under {places}, nor in its Entire checkpoints; {advice}."
    if report.no_logs:
        path = report.no_logs[0]
        cause = (
            f"has no {client_names('or')} entry, one a line" if path.stat().st_size else "is empty"
        )
        others = "" if found.places == [path] else f", and there is none under {places}"
        return f"{path} is not a session log (it {cause}){others}; give a log or a folder of logs."
    return f"No session log under {places}; give the folder that holds the .jsonl files."
