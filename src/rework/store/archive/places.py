"""What a study reads: the places that its logs came from, each with the person's selection.

`intake` decides it for every command. A selection stands until the person changes it. The first
release kept none, so it is worked out when a place is next read: no migration could find the place.
"""

import os
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import date, datetime
from functools import cache
from pathlib import Path

from rework.errors import ReworkError
from rework.logs.clients import CLAUDE_CODE, CODEX, default_log_folders
from rework.logs.events import Log
from rework.logs.locations import LOG_SUFFIXES
from rework.store.archive.sources import (
    OWN_FOLDERS,
    File,
    Found,
    contributor_mark,
    find,
    place_of,
    storable,
)
from rework.store.bundles.contents import tables_digest
from rework.store.folders import as_log_folder, in_full, matches
from rework.store.forgotten import is_forgotten_folder, is_kept_out
from rework.store.manifest import Manifest, Selection, manifest_path
from rework.study import Study

_FORGOTTEN = "(a forgotten project)"  # No project at all would select every one.
_FIRST_CLIENTS, _FIRST_NORMALIZER = (CLAUDE_CODE.key, CODEX.key), 2


@dataclass
class Intake:
    """The logs that one selection decides on."""

    selection: Selection
    files: list[File] = field(default_factory=list)
    repositories: list[Path] = field(default_factory=list)


def intake(
    study: Study, manifest: Manifest, found: Found, given: Selection, *, afresh: bool = False
) -> list[Intake]:
    """What was found, under the selections that hold for it. The manifest remembers them.

    What is `given` adds to the earlier selection of each place searched, or `afresh` replaces it.
    """
    roots = {file.root for file in found.files} | {*found.repositories}
    if given != Selection() or afresh:  # It holds for the logs that are still to come.
        roots |= {None} if found.has_own_folders else {*found.empty}
    roots = {root for root in roots if not (root and root.resolve().is_relative_to(study.private))}
    _recall_selections(study, manifest, found, roots)
    earlier, real = _by_folder(manifest), cache(_real)
    for root in roots:
        for place, selection in _selections_at(manifest, earlier, root, real).items():
            manifest.places[place] = _combined(Selection() if afresh else selection, given)

    folders = {real(folder): selection for folder, selection in _by_folder(manifest).items()}
    nearest_first = sorted(map(str, folders), key=len, reverse=True)
    intakes: dict[Selection, Intake] = {}

    def intake_of(path: Path, root: Path) -> Intake:
        name = f"{real(root)}{str(path).removeprefix(str(root))}{os.sep}"
        within = (folder for folder in nearest_first if name.startswith(os.path.join(folder, "")))
        folder = next(within, None) if real(root) in folders else None
        selection = folders[Path(folder)] if folder else given
        return intakes.setdefault(selection, Intake(selection))

    for file in found.files:
        intake_of(file.path, file.place).files.append(file)
    for repository in found.repositories:
        intake_of(repository, repository).repositories.append(repository)
    return list(intakes.values()) or [Intake(given)]


def find_again(study: Study, manifest: Manifest) -> Found:
    """The logs that are now at the study's places. An empty study's are the user's own."""
    paths = [Path(place) for place in manifest.places if place != OWN_FOLDERS]
    present = [path for path in paths if os.path.lexists(path)]
    reads_own = _reads_own_folders(study, manifest, paths)
    found = find(study, present, with_own=reads_own) if present or reads_own else Found([])
    found.bundles.clear()
    found.warnings += [
        f"{path} is not there now, so no new log came from it."
        for path in paths
        if path not in present and not path.name.endswith(LOG_SUFFIXES)  # Single logs expire.
    ]
    if manifest.versions and not (paths or reads_own):
        found.warnings.append(
            "This study does not know where its logs came from; give their PATH once."
        )
    return found


def _reads_own_folders(study: Study, manifest: Manifest, paths: Sequence[Path]) -> bool:
    if OWN_FOLDERS in manifest.places or contributor_mark(manifest, None) in _first_roots(manifest):
        return True
    if not paths:
        return not (
            manifest.versions or manifest.bundles or manifest.sources or tables_digest(study)
        )
    # The personal study is of the person's own logs too, unless they picked among those.
    has_picked = any(path.is_relative_to(own) for own in default_log_folders() for path in paths)
    return study.is_personal and not has_picked


def _by_folder(manifest: Manifest) -> dict[Path, Selection]:
    own = manifest.places.get(OWN_FOLDERS)
    folders = dict.fromkeys(default_log_folders(), own) if own else {}
    return folders | {Path(place): one for place, one in manifest.places.items() if place}


def _real(folder: Path) -> Path:
    return Path(os.path.realpath(folder))


def _selections_at(
    manifest: Manifest,
    earlier: dict[Path, Selection],
    root: Path | None,
    real: Callable[[Path], Path],
) -> dict[str, Selection]:
    """The selections so far of a place and of those inside it, by whatever link they are reached.

    A new place inherits every exclusion, since it may hold copies of what was left out.
    """
    searched = list(map(real, [root] if root else default_log_folders()))
    inside = {
        place_of(folder): selection
        for folder, selection in earlier.items()
        if any(map(real(folder).is_relative_to, searched))
        and (str(folder) in manifest.places or (root and folder.exists()))
    }
    same = [one for folder, one in earlier.items() if root and real(folder) in searched]
    excluded = tuple(name for one in earlier.values() for name in one.excluded)
    place = place_of(root)
    inherited = same[-1] if same else Selection(excluded=excluded)
    return {place: manifest.places.get(place, inherited)} | inside


def _combined(earlier: Selection, given: Selection) -> Selection:
    """Projects and exclusions add up. To name a project takes back the exclusion of that name."""
    projects, excluded = set(map(in_full, given.projects)), set(map(in_full, given.excluded))
    still_excluded = set(earlier.excluded) - projects
    return Selection(
        tuple(sorted(projects.union(earlier.projects))),
        tuple(sorted(excluded | still_excluded)),
        given.since or earlier.since,
    )


def forget_places(manifest: Manifest, ids: Collection[str], folders: Collection[str]) -> None:
    """Drop what would give away the name of a session or folder that was just forgotten."""
    names = [name for name in (*ids, *map(as_log_folder, folders)) if len(name) >= 8]

    def is_forgotten(path: str) -> bool:
        return is_forgotten_folder(manifest, path) or any(name in path for name in names)

    for place, selection in list(manifest.places.items()):
        projects = {
            _FORGOTTEN if "*" not in one and any(matches(one, f) for f in folders) else one
            for one in selection.projects
        }
        manifest.places[place] = replace(
            selection,
            projects=tuple(sorted(_FORGOTTEN if is_forgotten(one) else one for one in projects)),
            excluded=tuple(one for one in selection.excluded if not is_forgotten(one)),
        )
        if is_forgotten(place):
            del manifest.places[place]


def _first_roots(manifest: Manifest) -> set[str]:
    """The marks of the places that the first release read. It kept neither paths nor selections."""
    places = (Path(place) if place else None for place in manifest.places)
    return manifest.contributors.keys() - {contributor_mark(manifest, place) for place in places}


def _recall_selections(
    study: Study, manifest: Manifest, found: Found, roots: Collection[Path | None]
) -> None:
    """Work out the selection of such a place from the logs that lay there and were not taken."""
    first = _first_roots(manifest) if manifest.versions else ()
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
    last_run = manifest_path(study).stat().st_mtime_ns
    sources = {file: manifest.source_at(file.real_path) for file in files}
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
            was_there = was_there and log.client in _FIRST_CLIENTS
            if (source or was_there) and not is_held and not is_kept_out(manifest, log):
                yield file, log


def _selection_without(manifest: Manifest, passed: dict[File, Log]) -> Selection:
    """New projects come in only if it is certain that nothing but an exclusion was given."""
    held = [version.log for version in manifest.sessions().values()]
    projects = {log.project for log in held if log.project}
    ends = [datetime.fromisoformat(log.ended_at).date() for log in held if log.ended_at]
    since: date | None = min(ends, default=None)
    sources = (manifest.source_at(file.real_path) for file in passed)
    fingerprints = {source.left_out_by for source in sources if source}
    names = {part for log in passed.values() for part in _names_of(log.project or "")}
    for name in sorted(names):
        guess = Selection(excluded=(name,))
        if fingerprints == {manifest.mark((guess, sorted(manifest.forgotten), _FIRST_NORMALIZER))}:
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
