"""The first release kept no selection. It is worked out when a place is next read.

That cannot be a migration, since only the person can say again where the place is.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import date, datetime
from pathlib import Path

from rework.errors import ReworkError
from rework.logs.events import Log
from rework.store.archive.sources import File, Found, contributor_mark, place_of, storable
from rework.store.folders import matches
from rework.store.forgotten import is_kept_out
from rework.store.manifest import Manifest, Selection
from rework.study import Study


def first_roots(manifest: Manifest) -> set[str]:
    """The marks of the places that the first release read. It kept neither paths nor selections."""
    places = (Path(place) if place else None for place in manifest.places)
    return manifest.contributors.keys() - {contributor_mark(manifest, place) for place in places}


def recall_selections(
    study: Study, manifest: Manifest, found: Found, roots: Collection[Path | None]
) -> None:
    """Work out the selection of such a place from the logs that lay there and were not taken."""
    first = first_roots(manifest) if manifest.versions else ()
    files: dict[Path | None, list[File]] = defaultdict(list)
    for file in found.files if first else ():
        files[file.root].append(file)
    for root, own in files.items():
        if root not in roots or contributor_mark(manifest, root) not in first:
            continue
        if passed := dict(_passed_over(study, manifest, own)):
            manifest.places[place_of(root)] = _selection_without(manifest, passed)
            found.warnings.append(
                f"Logs that this study left out before stay out ({len(passed):,}); "
                "`rework ingest --all` takes in every one."
            )


def _passed_over(
    study: Study, manifest: Manifest, files: Sequence[File]
) -> Iterator[tuple[File, Log]]:
    from rework.logs.reader import read_log  # A run that finds nothing new does without it.

    held = [version.log for version in manifest.versions.values()]
    keys, projects = {(log.session_id, log.agent_id) for log in held}, {log.project for log in held}
    last_start = max(log.started_at or "" for log in held)
    last_run = (study.private / "manifest.json").stat().st_mtime_ns
    sources = {file: manifest.sources.get(manifest.mark(file.real_path)) for file in files}
    last_write = max((source.stamp[1] for source in sources.values() if source), default=0)
    for file, source in sources.items():
        with suppress(ReworkError, OSError):
            if source and not source.was_deselected:
                continue
            log = read_log(file.path)
            # A file that was excluded by its name was not even noted.
            was_there = file.stamp[1] < last_write or (
                log.project not in projects
                and (file.stamp[1] < last_run or (log.started_at or "") < last_start)
            )
            is_held = (log.session_id, log.agent_id) in keys
            if (source or was_there) and not is_held and not is_kept_out(manifest, log):
                yield file, log


def _selection_without(manifest: Manifest, passed: dict[File, Log]) -> Selection:
    """New projects come in only if it is certain that nothing but an exclusion was given."""
    held = [version.log for version in manifest.sessions().values()]
    projects = {log.project for log in held if log.project}
    ends = [datetime.fromisoformat(log.ended_at).date() for log in held if log.ended_at]
    since: date | None = min(ends, default=None)
    sources = (manifest.sources.get(manifest.mark(file.real_path)) for file in passed)
    fingerprints = {source.left_out_by for source in sources if source}
    names = {part for log in passed.values() for part in _names_of(log.project or "")}
    for name in sorted(names):
        guess = Selection(excluded=(name,))
        if fingerprints == {manifest.mark((guess, sorted(manifest.forgotten), 1))}:
            return _excluding(guess, passed, projects)
    if not fingerprints:
        return _excluding(Selection(), passed, projects)
    is_dated = since and any((log.ended_at or "") < since.isoformat() for log in passed.values())
    return _excluding(
        Selection(tuple(sorted(projects)), (), since if is_dated else None), passed, projects
    )


def _excluding(selection: Selection, passed: dict[File, Log], held: set[str]) -> Selection:
    """The selection, with what else it takes to keep out each of these logs and its project."""
    excluded = {
        log.project
        if log.project and not any(matches(log.project, project) for project in held)
        else storable(str(file.path))
        for file, log in passed.items()
        if selection.takes(log)
    }
    return replace(selection, excluded=tuple(sorted(excluded.union(selection.excluded))))


def _names_of(folder: str) -> set[str]:
    return {folder, *filter(None, folder.split("/"))}
