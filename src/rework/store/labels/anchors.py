"""Finds a prompt or a delivery again after an ingest, by what was said and when.

Lines move when a log is rewritten, turns when a newer reader cuts them otherwise, and shared
history passes to a fork when that comes to count as the original.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from functools import cache
from operator import attrgetter
from typing import NamedTuple

import duckdb
from msgspec import structs

from rework.errors import ReworkError
from rework.files import sql_of
from rework.store.database import connect_to
from rework.store.keyed import Position
from rework.store.labels.answers import Answer
from rework.store.manifest import Manifest
from rework.study import Study


class Anchor(NamedTuple):
    """A row of sql/anchors.sql."""

    session_id: str
    line: int
    said_at: int | None
    words: str
    is_copy: bool
    is_delivery: bool
    replies_to: int | None


class Moves:
    """Where the prompts of some sessions are now. `heirs` are the sessions that may hold them."""

    def __init__(
        self, study: Study, before: Manifest, after: Manifest, heirs: dict[str, list[str]]
    ) -> None:
        self._heirs = heirs
        self._versions = before.sessions(), after.sessions()
        self._digests = after.versions.keys()
        kin = {heir for own in heirs.values() for heir in own} | heirs.keys()
        self._old, self._new = _anchors(study, before, kin), _anchors(study, after, kin)
        self._pairs = cache(self._pair)

    def of_prompt(self, position: Position) -> Position | None:
        """None if the prompt is gone."""
        id, line = position
        if not (old := self._old[id].get(line)) or id not in self._heirs:
            return position
        found = [pairs[line] for pairs in self._pairings(id) if line in pairs]
        new = min(found, key=lambda new: new.is_copy and not old.is_copy, default=None)
        if new:
            return new.session_id, new.line
        return position if self._is_in_place(id) else None

    def of_answer(self, answer: Answer) -> Answer | None:
        """The answer for the same work with the same reply. None if the logs no longer have it."""
        id, line = answer.delivery
        if id not in self._heirs or not (reply := _reply(self._old[id], line)):
            return answer
        seen = [
            prompt.line for prompt in reply if prompt.line <= (answer.lines_seen or prompt.line)
        ]
        for pairs in self._pairings(id):
            kept = [pairs[prompt] for prompt in seen if prompt in pairs]
            if not (delivery := self._delivery(pairs, answer, kept)):
                continue
            now = _reply(self._new[delivery.session_id], delivery.line)
            is_reread = self._is_reread(id, delivery.session_id)
            if answer.redone and len(kept) < len(seen) and not is_reread:
                continue  # The complaint may be among what is gone.
            unseen = [prompt.line for prompt in now if prompt not in kept]
            lines_seen = answer.lines_seen and (answer.lines_seen if is_reread else now[-1].line)
            lines_seen = unseen[0] - 1 if unseen else lines_seen
            return replace(
                answer,
                session_id=delivery.session_id,
                line=delivery.line,
                lines_seen=None if answer.redone is None else lines_seen,
            )
        # The row stays, but "fine" covers nothing of a reply that is now another.
        return replace(answer, lines_seen=line) if self._is_in_place(id) else None

    def _is_in_place(self, id: str) -> bool:
        return id in self._heirs[id] and self._is_reread(id, id)

    def _delivery(
        self, pairs: dict[int, Anchor], answer: Answer, reply: list[Anchor]
    ) -> Anchor | None:
        """The delivery that these prompts reply to now, if it is the work that was answered for."""
        for prompt in reply:
            found = self._new[prompt.session_id].get(prompt.replies_to or 0)
            is_reread = self._is_reread(answer.session_id, prompt.session_id)
            # A newer reader may begin the same work at another prompt.
            is_same = found == pairs.get(answer.line) or (is_reread and answer.line not in pairs)
            if found and found.is_delivery and is_same:
                return found
        return None

    def _pairings(self, id: str) -> Iterator[dict[int, Anchor]]:
        return (self._pairs(id, heir) for heir in self._heirs[id])

    def _is_reread(self, id: str, heir: str) -> bool:
        """Whether the heir's log has every line of the session where it was."""
        old, new = self._versions[0][id], self._versions[1][heir]
        # The version of a log that merely grew is deleted.
        return old.digest == new.digest or (id == heir and old.digest not in self._digests)

    def _pair(self, id: str, heir: str) -> dict[int, Anchor]:
        """The heir's prompt for each line of the session. What is in doubt stays unpaired."""
        likenesses = [attrgetter("line", "said_at", "words"), attrgetter("said_at", "words")]
        if self._is_reread(id, heir):
            likenesses.append(attrgetter("line", "said_at"))
        if id == heir:
            likenesses.append(attrgetter("words"))
        pairs: dict[int, Anchor] = {}
        for likeness in likenesses:
            taken = set(pairs.values())
            olds = _grouped(
                [one for one in self._old[id].values() if one.line not in pairs], likeness
            )
            news = _grouped([one for one in self._new[heir].values() if one not in taken], likeness)
            for key, group in olds.items():
                if len(group) == len(news[key]):
                    pairs |= {old.line: new for old, new in zip(group, news[key], strict=True)}
        return pairs


def _reply(prompts: dict[int, Anchor], delivery: int) -> list[Anchor]:
    return [prompt for prompt in prompts.values() if prompt.replies_to == delivery]


def _grouped(
    prompts: list[Anchor], key: Callable[[Anchor], object]
) -> defaultdict[object, list[Anchor]]:
    groups = defaultdict(list)
    for prompt in prompts:
        groups[key(prompt)].append(prompt)
    return groups


def _anchors(
    study: Study, manifest: Manifest, ids: Collection[str]
) -> defaultdict[str, dict[int, Anchor]]:
    versions = {key: one for key, one in manifest.versions.items() if one.log.session_id in ids}
    anchors: defaultdict[str, dict[int, Anchor]] = defaultdict(dict)
    part = structs.replace(manifest, versions=versions, bundles={})
    with connect_to(study, part, shareable=False) as connection:
        try:
            rows = connection.execute(sql_of("store", "anchors")).fetchall()
        except duckdb.Error as error:  # The ingest may have been run to mend this very table.
            raise ReworkError(f"A table of the store cannot be read ({error}).") from None
    for anchor in map(Anchor._make, rows):
        anchors[anchor.session_id][anchor.line] = anchor
    return anchors
