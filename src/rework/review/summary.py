"""A review as a command reports it. It is kept with the page, and made anew only after a change.

Nothing heavy is imported until then, which is what makes a second review quick.
"""

import hashlib
import os
import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec
from msgspec import Struct

from rework.errors import ReworkError
from rework.files import make_private_folder, write_atomically
from rework.review.focus import Focus
from rework.review.suggestions.stored import suggestions_path
from rework.store.archive.sources import clones_of, own_names
from rework.store.forgotten import forgotten_among
from rework.store.labels.answers import Delivery, answers_path, read_answers
from rework.study import Study

if TYPE_CHECKING:
    from rework.review.review import Review


class Summary(Struct):
    made_from: str
    as_json: dict[str, Any]
    lines: list[str]  # For the terminal.
    new_questions: int
    stamps: dict[str, int]  # Of the page, the answers, and the files that may hold a lesson.


def page_path(study: Study) -> Path:
    return study.derived / "review.html"


def summarize(study: Study, focus: Focus | None = None) -> Summary:
    """The review's summary, with its page up to date."""
    path, made_from = study.derived / "review.json", _fingerprint(study, focus or Focus())
    try:
        kept = msgspec.json.decode(path.read_bytes(), type=Summary)
        if kept.made_from == made_from and kept.stamps == _stamps(kept.stamps):
            return kept
    except (FileNotFoundError, ValueError):
        pass  # It is only a copy.
    from rework.review.page import render
    from rework.review.review import Review
    from rework.review.sections import SECTIONS

    given = _given_answers(study)
    review = Review(study, focus)
    make_private_folder(study.derived)
    write_atomically(page_path(study), render(review), private=True)
    looked_at = (page_path(study), answers_path(study), *review.advice.paths)
    summary = Summary(
        made_from,
        _as_json(review),
        [line for section in SECTIONS for line in section.lines(review)],
        len(review.questions),
        _stamps(map(str, looked_at)),
    )
    if _given_answers(study) == given:  # Or else it is out of date already.
        write_atomically(path, msgspec.json.encode(summary), private=True)
    if forgotten_among(study, review.history.sessions):  # Last, so no `forget` can slip between.
        path.unlink(missing_ok=True)
        page_path(study).unlink(missing_ok=True)
        raise ReworkError("A session was forgotten while the page was made; run this again.")
    return summary


def _given_answers(study: Study) -> dict[Delivery, bool]:
    answers = read_answers(study).values()
    return {each.delivery: each.redone for each in answers if each.redone is not None}


def _as_json(review: "Review") -> dict[str, Any]:

    from rework.review.sections import actions, comparison, episodes, lessons, splits, timeline

    share, minutes = review.share, review.total("minutes")
    compared = review.comparison and {"comparison": comparison.as_json(review, review.comparison)}
    return {
        "study": str(review.study.root),
        "page": str(page_path(review.study)),
        "is_example": review.study.is_example,
        "first_day": review.days[0].isoformat() if review.days else None,
        "last_day": review.days[-1].isoformat() if review.days else None,
        "deliveries": len(review.deliveries),
        "with_reply": review.with_reply,
        "answered": review.answered,
        "answers_to_go": review.answers_to_go,
        "contributors": sorted(review.history.whose.contributors),
        "redone": share and share.as_share(),
        "minutes": minutes and asdict(minutes),
        "splits": splits.as_json(review),
        "episodes": episodes.as_json(review),
        "queue": [delivery.as_json() for delivery in review.queue],
        "later_complaints": [each.prompt.as_json() for each in review.open_later],
        "suggestions": [
            delivery.as_json() | {"redone": each.redone, "cited_line": each.cited_line}
            for delivery in review.queue
            if (each := review.suggested.get(delivery.position)) and each.redone is not None
        ],
        **actions.as_json(review),
        "lessons": lessons.as_json(review),
        "timeline": timeline.as_json(review),
        **(compared or {}),
    }


def _stamps(paths: Iterable[str]) -> dict[str, int]:
    return {path: os.stat(path).st_mtime_ns if os.path.exists(path) else 0 for path in paths}


def _fingerprint(study: Study, focus: Focus) -> str:
    """Of the manifest, the labels and all that lies beside them, and of this very code.

    The current folder decides whose sessions are one's own, and where a lesson would go. The
    answers' file is stamped instead, afterwards, since a review stores its own draw there.
    """
    place = (study.root, Path.cwd(), sorted(own_names()), focus, time.tzname, time.timezone)
    digest = hashlib.sha256(ascii(place).encode())
    for clone in clones_of(study):  # Stories link to their commits.
        with suppress(ReworkError):
            digest.update(ascii((clone.address(), clone.tips())).encode())
    for path in sorted(
        [*study.data.glob("*.*"), *study.private.glob("*.*"), suggestions_path(study)]
    ):
        if (
            path.suffix in (".csv", ".json", ".toml")
            and path.is_file()
            and path != answers_path(study)
        ):
            digest.update(ascii(path.name).encode() + path.read_bytes())
    for path in sorted(Path(__file__).parent.rglob("*.*")):
        if path.suffix != ".pyc":
            digest.update(str(path.stat().st_mtime_ns).encode())
    return digest.hexdigest()
