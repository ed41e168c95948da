"""A label covers the lines that its giver saw, and a session can go on afterwards."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace

from rework.errors import ReworkError
from rework.store.labels.files import editing, labels_path, read_labels
from rework.study import Study


@contextmanager
def keeping_coverage(study: Study, lines: Callable[[], Mapping[str, int]]) -> Iterator[None]:
    """Wraps a change of the store. `lines` gives the length of each session as it then is.

    A label that does not say how much was seen covers all that the store holds, since its giver
    cannot have seen more. So when its session grows, the length before is written into it.
    """
    passes = [second_pass for second_pass in (False, True) if labels_path(study, second_pass).exists()]
    before = lines() if passes else {}
    try:
        yield
    finally:
        after = lines() if before else {}
        if grown := {id: count for id, count in before.items() if after.get(id, 0) > count}:
            for second_pass in passes:
                # A mistake in a label file is reported by the commands that use the labels.
                with suppress(ReworkError):
                    _pin(study, second_pass, grown)


def _pin(study: Study, second_pass: bool, lines: Mapping[str, int]) -> None:
    if not lines.keys() & read_labels(study, second_pass).keys():
        return
    with editing(study, second_pass) as (labels, _):
        for id in lines.keys() & labels.keys():
            label = labels[id]
            if label.lines_seen is None:
                labels[id] = replace(label, lines_seen=max(lines[id], label.last_point))
