"""Which of a log's archived versions the relations show."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator

import zstandard

from rework.store.manifest import Key, Manifest, Version
from rework.study import Study


def choose_versions(
    study: Study,
    manifest: Manifest,
    keys: Collection[Key],
    holds_back: Callable[[Version, Version], bool],
    redone: Collection[Key],
) -> Iterator[str]:
    """Serve one version of each of these logs, and tell what a user would not expect.

    It is the longest that a source file holds. But a log that `holds_back` its rival moves on only
    to a version that begins with it. Of the logs that were merely `redone`, the user has been told
    before that their versions differ.
    """
    on_disk = {source.digest for source in manifest.sources.values()}
    rivals: dict[Key, list[Version]] = defaultdict(list)
    for version in manifest.versions.values():
        rivals[version.key].append(version)
    for key, versions in rivals.items():
        if key not in keys and any(version.is_served for version in versions):
            continue
        session_id = key[0]
        versions.sort(key=lambda v: (v.digest in on_disk, v.log.lines, v.size, v.digest))
        best = chosen = versions[-1]
        served = next((version for version in versions if version.is_served), None)
        if served and served is not best and not served.is_emptied and holds_back(served, best):
            heirs = [version for version in versions if _begins_with(study, version, served)]
            chosen = max(heirs, key=lambda version: version.size)
        others = []
        for version in versions:
            version.is_served = version is chosen
            if version is chosen:
                continue
            if version.digest in on_disk or not _begins_with(study, chosen, version):
                others.append(version)
            else:  # It merely grew: the longer copy has every byte.
                del manifest.versions[version.digest]
                manifest.discard(version.archive_folder)
        if chosen is not best:
            yield (
                f"Session {session_id} shrank or was rewritten. It was judged in the earlier "
                "version, which stays in use; both are archived."
            )
        elif served in others and served.digest not in on_disk:
            yield f"Session {session_id} shrank or was rewritten; its earlier version is archived."
        elif key not in redone and any(
            v.digest in on_disk and v.log != chosen.log and not _begins_with(study, chosen, v)
            for v in others
        ):
            yield (
                f"Session {session_id} was found in logs that differ. The longest is in use; "
                "all are archived."
            )


def _begins_with(study: Study, longer: Version, shorter: Version) -> bool:
    if longer.size <= shorter.size:
        return longer is shorter
    digest = hashlib.sha256()
    left = shorter.size
    try:
        with zstandard.open(study.private / longer.archive, "rb") as file:
            while left and (chunk := file.read(min(left, 1 << 20))):
                digest.update(chunk)
                left -= len(chunk)
    except (OSError, zstandard.ZstdError):
        return False
    return digest.hexdigest() == shorter.digest
