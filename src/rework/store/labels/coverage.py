"""A label covers the lines that its giver saw, and a session can go on afterwards."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace

from rework.errors import ReworkError
from rework.store.bundles.contents import tables_digest
from rework.store.labels.files import editing, read_labels
from rework.store.labels.label import labels_path
from rework.store.manifest import read_manifest
from rework.study import Study


@contextmanager
def keeping_coverage(study: Study) -> Iterator[None]:
    """Wraps a change of the store, so that no label comes to cover lines that nobody saw.

    A label that does not say how much was seen covers all that the store holds, since its giver
    cannot have seen more. So when its session grows, the length before is written into it.
    """
    passes = [
        second_pass for second_pass in (False, True) if labels_path(study, second_pass).exists()
    ]
    before = _lines(study) if passes else {}
    try:
        yield
    finally:
        after = _lines(study) if before else {}
        if grown := {id: count for id, count in before.items() if after.get(id, 0) > count}:
            for second_pass in passes:
                # A mistake in a label file is reported by the commands that use the labels.
                with suppress(ReworkError):
                    _pin(study, second_pass, grown)


def _lines(study: Study) -> dict[str, int]:
    manifest = read_manifest(study)
    if manifest.bundles or tables_digest(study) not in (None, manifest.tables):
        from rework.store.database import session_lines  # Most ingests do without DuckDB here.

        with suppress(ReworkError):  # A damaged table must not stop the rebuild that mends it.
            return session_lines(study, manifest)
    logs = (version.log for version in manifest.served())
    return {log.session_id: log.lines for log in logs if log.agent_id is None}


def _pin(study: Study, second_pass: bool, lines: Mapping[str, int]) -> None:
    if not lines.keys() & read_labels(study, second_pass).keys():
        return
    with editing(study, second_pass) as (labels, _):
        for id in lines.keys() & labels.keys():
            label = labels[id]
            if label.lines_seen is None:
                labels[id] = replace(label, lines_seen=max(lines[id], label.last_point))
