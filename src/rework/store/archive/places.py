"""The places that a study's logs came from, which it remembers in order to read them again."""

import os
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

from rework.store.archive.selection import Selection, matches
from rework.store.archive.sources import OWNER
from rework.store.manifest import Manifest

OWN_FOLDERS = ""  # The place of a run that is given no path.


def remember(manifest: Manifest, paths: Sequence[Path], selection: Selection) -> bool:
    """Keep each place with its latest selection, in which projects add up. True if that is news."""
    before = dict(manifest.places)
    selection = selection.anchored()
    for place in [os.fsencode(path).decode("utf-8", "replace") for path in paths] or [OWN_FOLDERS]:
        earlier = before.get(place, Selection()).projects if selection.projects else ()
        projects = tuple(sorted({*earlier, *selection.projects}))
        manifest.places[place] = replace(selection, projects=projects)
    return manifest.places != before


def remembered(manifest: Manifest) -> list[tuple[Selection, list[Path] | None]]:
    """Each selection with its paths, or with None for the user's own folders."""
    if not manifest.places:
        return [(Selection(), None)] if _is_of_own_logs(manifest) else []
    paths: dict[Selection, list[Path]] = defaultdict(list)
    for place, selection in manifest.places.items():
        if place != OWN_FOLDERS:
            paths[selection].append(Path(place))
    own = manifest.places.get(OWN_FOLDERS)
    return [*paths.items(), *([(own, None)] if own else [])]


def _is_of_own_logs(manifest: Manifest) -> bool:
    """Of a store without places: it is empty, or the first release filled it with all own logs."""
    if not manifest.versions:
        return not (manifest.bundles or manifest.sources)
    has_selected = any(source.is_passed_over for source in manifest.sources.values())
    return manifest.mark(OWNER) in manifest.contributors and not has_selected


def forget_places(manifest: Manifest, session_ids: Collection[str], projects: Collection[str]) -> None:
    """Drop the places, and the chosen projects, that would give a forgotten name away."""

    def is_forgotten(name: str) -> bool:
        parts = Path(name).parts
        is_within = any(matches(project, name) or matches(part, project) and part.startswith("-") for project in projects for part in parts)
        return is_within or any(id in name for id in session_ids)

    for place, selection in list(manifest.places.items()):
        kept = tuple(
            pattern
            for pattern in selection.projects
            if "*" in pattern or not any(matches(pattern, project) for project in projects)
        )
        if is_forgotten(place) or (selection.projects and not kept):
            del manifest.places[place]
        else:
            manifest.places[place] = replace(selection, projects=kept)
