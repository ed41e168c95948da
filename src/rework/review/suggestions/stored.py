"""The suggestions that a study keeps. They lie in `Study.derived`, so `rework forget` ends them."""

from pathlib import Path

import msgspec
from msgspec import Struct

from rework.files import make_private_folder, write_atomically
from rework.store.forgotten import refuse_forgotten
from rework.store.labels.files import locked
from rework.study import Study


class SuggestedAnswer(Struct, frozen=True):
    session_id: str
    line: int
    redone: bool | None = None  # None where the model was asked and gave nothing usable.
    cited_line: int | None = None  # Of the reply's prompt that raises rework.
    quote: str = ""  # Words of that prompt.

    @property
    def position(self) -> tuple[str, int]:
        return self.session_id, self.line


class Suggestions(Struct):
    answers: list[SuggestedAnswer] = []

    def add(self, later: "Suggestions") -> None:
        self.answers += later.answers

    def session_ids(self) -> set[str]:
        return {answer.session_id for answer in self.answers}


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
