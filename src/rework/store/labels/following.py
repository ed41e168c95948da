"""What a person judged stays with what they saw, whatever an ingest then does to the logs.

A label or an answer that does not say how many lines were seen covers all that the store holds,
since its giver cannot have seen more. So when its session grows, the length before is written
into it. Where lines move, whatever points at them moves along.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from rework.errors import ReworkError
from rework.files import make_private_folder, read_versioned, write_atomically
from rework.store.bundles.contents import tables_digest
from rework.store.keyed import locked
from rework.store.labels.answers import ANSWERS, read_answers
from rework.store.labels.attachments import ATTACHMENTS, move_attachments
from rework.store.labels.files import editing, read_labels
from rework.store.labels.label import labels_path
from rework.store.lessons import editing_lessons, lessons_path, read_lessons
from rework.store.manifest import (
    STORE_FORMAT,
    Manifest,
    Notify,
    Version,
    manifest_path,
    read_manifest,
)
from rework.study import Study
from rework.text import plural

if TYPE_CHECKING:
    from rework.store.labels.anchors import Moves


class Judged:
    """The sessions that labels, answers, attachments and lessons point into."""

    def __init__(self, study: Study) -> None:
        self._study = study

    def holds_back(self, served: Version, rewritten: Version) -> bool:
        """Whether a rewritten log must not replace the one that was judged.

        A label is about a whole log, and holds on to it. The rest gives way to later work.
        """
        id = served.log.session_id
        goes_on = (rewritten.log.ended_at or "") > (served.log.ended_at or "")
        try:
            return id in self.labelled or (not goes_on and id in self._answered)
        except ReworkError:  # A slip in such a file must not keep logs out of the archive.
            return True

    @cached_property
    def labelled(self) -> set[str]:
        return {*read_labels(self._study), *read_labels(self._study, second_pass=True)}

    @cached_property
    def _answered(self) -> set[str]:
        answers = read_answers(self._study).values()
        return {one.session_id for one in answers if one.redone is not None} | self._cited

    @cached_property
    def _cited(self) -> set[str]:
        return ATTACHMENTS.session_ids(self._study) | read_lessons(self._study).session_ids()

    @property
    def by_position(self) -> set[str]:
        """Those with a line that is stored, be it only for a question that waits."""
        return ANSWERS.session_ids(self._study) | self._cited


def _before_path(study: Study) -> Path:
    return study.derived / "manifest-before.json"


@contextmanager
def following(
    study: Study, notify: Notify = lambda _: None, *, may_change: bool = True
) -> Iterator[None]:
    """Wraps a change of the store. The state before is kept, so a later run ends a killed one's."""
    path, manifest = _before_path(study), manifest_path(study)
    judgements = (
        *(labels_path(study, second_pass) for second_pass in (False, True)),
        *(ANSWERS.path(study), ATTACHMENTS.path(study), lessons_path(study)),
    )
    if may_change and not path.exists() and any(map(Path.exists, judgements)):
        make_private_folder(path.parent)
        state = manifest.read_bytes() if manifest.exists() else msgspec.json.encode(Manifest())
        write_atomically(path, state, private=True)
    try:
        yield
    finally:
        if path.exists():
            with locked(study):
                before = read_versioned(path, Manifest, STORE_FORMAT, "delete it")
                _follow(study, before, read_manifest(study), notify)
                path.unlink(missing_ok=True)


def _follow(study: Study, before: Manifest, after: Manifest, notify: Notify) -> None:
    """A mistake in one of the files is reported by the commands that use it."""
    lines, now = _lines(study, before), _lines(study, after)
    heirs = _heirs(before, after)
    if grown := {id: count for id, count in lines.items() if now.get(id, 0) > count}:
        for second_pass in (False, True):
            with suppress(ReworkError):
                _pin_labels(study, grown, second_pass)
        with suppress(ReworkError):
            _pin_answers(study, grown)
    with suppress(ReworkError):
        if judged := heirs and heirs.keys() & Judged(study).by_position:
            from rework.store.labels.anchors import Moves  # Most ingests do without DuckDB here.

            _move(study, Moves(study, before, after, {id: heirs[id] for id in judged}), notify)


def _heirs(before: Manifest, after: Manifest) -> dict[str, list[str]]:
    """For each session whose prompts may have moved: itself, and its forks, which begin as it does.

    The version of a log that merely grew is deleted, and any other is kept.
    """
    old, new = before.sessions(), after.sessions()
    by_start = defaultdict(list)
    for id, version in sorted(new.items()):
        by_start[version.log.started_at or id].append(id)
    changed = {id for id in new if id not in old or _reading(old[id]) != _reading(new[id])}
    heirs = {}
    for id, version in old.items():
        forks = [other for other in by_start[version.log.started_at or id] if other != id]
        only_grew = id in changed and version.digest not in after.versions
        only_grew = only_grew and new[id].normalizer_version == version.normalizer_version
        is_shifted = id not in new or (id in changed and not only_grew)
        if is_shifted or (forks and changed.intersection([id, *forks])):
            heirs[id] = [id] * (id in new) + forks
    return {id: own for id, own in heirs.items() if own}  # A lost log may yet come back.


def _reading(version: Version) -> tuple[str, int]:
    return version.digest, version.normalizer_version


def _move(study: Study, moves: "Moves", notify: Notify) -> None:
    with ANSWERS.editing(study) as answers:
        moved = {old: moves.of_answer(answer) for old, answer in answers.items()}
        lost = sum(not new and answers[old].redone is not None for old, new in moved.items())
        answers.clear()
        # Where two come to one delivery, an answer counts before a question that waits.
        for answer in sorted(filter(None, moved.values()), key=lambda one: one.redone is not None):
            answers[answer.delivery] = answer
    move_attachments(study, moves.of_prompt)
    with editing_lessons(study) as book:
        book.move(moves.of_prompt)
    if any(not new or new.delivery != old for old, new in moved.items()):
        (study.derived / "suggestions.json").unlink(missing_ok=True)
    if lost:
        notify(f"Dropped: {plural(lost, 'answer')} about work that a changed log no longer holds.")


def _lines(study: Study, manifest: Manifest) -> dict[str, int]:
    if manifest.bundles or tables_digest(study) not in (None, manifest.tables):
        from rework.store.database import session_lines  # Most ingests do without DuckDB here.

        with suppress(ReworkError):  # A damaged table must not stop the rebuild that mends it.
            return session_lines(study, manifest)
    return {id: version.log.lines for id, version in manifest.sessions().items()}


def _pin_labels(study: Study, lines: Mapping[str, int], second_pass: bool) -> None:
    with editing(study, second_pass) as (labels, _):
        for id in lines.keys() & labels.keys():
            label = labels[id]
            if label.lines_seen is None:
                labels[id] = replace(label, lines_seen=max(lines[id], label.last_point))


def _pin_answers(study: Study, lines: Mapping[str, int]) -> None:
    with ANSWERS.editing(study) as answers:
        for delivery, answer in answers.items():
            if answer.redone is not None and not answer.lines_seen and delivery[0] in lines:
                answers[delivery] = replace(answer, lines_seen=lines[answer.session_id])
