"""The places that a study's logs came from, which it remembers in order to read them again."""

import re
from collections import defaultdict
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

from rework.store.archive.sources import OWNER, Found, storable
from rework.store.bundles.contents import tables_digest
from rework.store.folders import in_full, matches
from rework.store.forgotten import is_forgotten_folder
from rework.store.manifest import Manifest, Selection
from rework.study import Study

OWN_FOLDERS = ""  # The place of a run that is given no path.


def remember(study: Study, manifest: Manifest, found: Found, selection: Selection) -> bool:
    """Keep each place with its latest selection, in which projects add up. True if that is news."""
    before = dict(manifest.places)
    if manifest.versions and not before and _is_of_own_logs(study, manifest):
        manifest.places[OWN_FOLDERS] = Selection()
    excluded = tuple(map(in_full, selection.excluded))
    for root in sorted({file.root for file in found.files} | {*found.repositories}, key=str):
        if root and root.resolve().is_relative_to(study.private):
            continue
        place = storable(str(root)) if root else OWN_FOLDERS
        earlier = before.get(place, Selection()).projects if selection.projects else ()
        projects = tuple(sorted({*earlier, *map(in_full, selection.projects)}))
        manifest.places[place] = Selection(projects, excluded, selection.since)
    return manifest.places != before


def remembered(study: Study, manifest: Manifest) -> list[tuple[Selection, list[Path] | None]]:
    """Each selection with its paths, or with None for the user's own folders."""
    if not manifest.places:
        return [(Selection(), None)] if _is_of_own_logs(study, manifest) else []
    paths: dict[Selection, list[Path]] = defaultdict(list)
    for place, selection in manifest.places.items():
        if place != OWN_FOLDERS:
            paths[selection].append(Path(place))
    own = manifest.places.get(OWN_FOLDERS)
    return [*paths.items(), *([(own, None)] if own else [])]


def _is_of_own_logs(study: Study, manifest: Manifest) -> bool:
    """Of a store without places: it is empty, or the first release filled it with all own logs."""
    if not manifest.versions:
        return not (manifest.bundles or manifest.sources or tables_digest(study))
    has_selected = any(source.was_deselected for source in manifest.sources.values())
    return manifest.mark(OWNER) in manifest.contributors and not has_selected


def forget_places(manifest: Manifest, ids: Collection[str], folders: Collection[str]) -> None:
    """Drop what would give away the name of a session or folder that was just forgotten."""
    # Claude Code names a project's log folder so.
    names = [*ids, *(re.sub("[^A-Za-z0-9]", "-", folder) for folder in folders)]

    def is_forgotten(path: str) -> bool:
        return is_forgotten_folder(manifest, path)

    for place, selection in list(manifest.places.items()):
        excluded = tuple(pattern for pattern in selection.excluded if not is_forgotten(pattern))
        projects = tuple(
            pattern
            for pattern in selection.projects
            if "*" in pattern or not any(matches(pattern, folder) for folder in folders)
        )
        manifest.places[place] = replace(selection, projects=projects, excluded=excluded)
        is_named = is_forgotten(place) or any(name in place for name in names if len(name) >= 8)
        if is_named or (selection.projects and not projects):
            del manifest.places[place]
