"""The suggestions that a study keeps. They lie in `Study.derived`, so `rework forget` ends them."""

from pathlib import Path

import msgspec
from msgspec import Struct

from rework.files import make_private_folder, write_atomically
from rework.store.forgotten import refuse_forgotten
from rework.store.keyed import locked
from rework.study import Study

MOST_GROUPS = 5


class SuggestedAnswer(Struct, frozen=True):
    session_id: str
    line: int
    redone: bool | None = None  # None where the model was asked and gave nothing usable.
    cited_line: int | None = None  # Of the reply's prompt that raises rework.
    quote: str = ""  # Words of that prompt.

    @property
    def position(self) -> tuple[str, int]:
        return self.session_id, self.line


class SuggestedGroup(Struct, frozen=True):
    """Prompts that may make one point."""

    prompts: tuple[tuple[str, int], ...]
    words: str  # By which the point is known.
    draft: str  # Of a lesson's line; empty if the model gave none that is fit to offer.


class Suggestions(Struct):
    answers: list[SuggestedAnswer] = []
    groups: list[SuggestedGroup] = []  # The latest request's first.
    grouped: list[str] = []  # Digests of the texts that were searched for them.

    def add(self, later: "Suggestions") -> None:
        self.answers += later.answers
        self.groups = later.groups + self.groups
        self.grouped += later.grouped

    def session_ids(self) -> set[str]:
        cited = {session_id for group in self.groups for session_id, _ in group.prompts}
        return cited | {answer.session_id for answer in self.answers}


def suggestions_path(study: Study) -> Path:
    return study.derived / "suggestions.json"


def read_suggestions(study: Study) -> Suggestions:
    try:
        return msgspec.json.decode(suggestions_path(study).read_bytes(), type=Suggestions)
    except (FileNotFoundError, ValueError):
        return Suggestions()  # Nothing rests on them, and they can be asked for again.


def add_suggestions(study: Study, later: Suggestions) -> None:
    with locked(study):
        refuse_forgotten(study, later.session_ids())  # While the model was at work.
        suggestions = read_suggestions(study)
        suggestions.add(later)
        make_private_folder(study.derived)
        write_atomically(suggestions_path(study), msgspec.json.encode(suggestions), private=True)
