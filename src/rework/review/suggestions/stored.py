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


class SuggestedStory(Struct, frozen=True):
    """Complaints that may be about one piece of work."""

    prompts: tuple[tuple[str, int], ...]  # In order of time.
    title: str  # In the model's words; empty if it gave none that is fit to show.


class Suggestions(Struct):
    answers: list[SuggestedAnswer] = []
    groups: list[SuggestedGroup] = []  # The latest request's first.
    grouped: list[str] = []  # Digests of the prompts that were searched for them.
    stories: list[SuggestedStory] = []  # No complaint is in two.
    complaints: list[tuple[str, int]] = []  # All that were sent to be sorted into them.
    is_offer_folded: bool = False  # The person has said "Not now".

    @property
    def story_of(self) -> dict[tuple[str, int], SuggestedStory]:
        return {position: story for story in self.stories for position in story.prompts}

    def add(self, later: "Suggestions") -> None:
        self.answers += later.answers
        self.groups = later.groups + self.groups
        self.grouped += later.grouped
        self.is_offer_folded = later.is_offer_folded
        again = set(later.complaints)  # The later sorting saw more, so it stands.
        earlier = (
            SuggestedStory(tuple(at for at in story.prompts if at not in again), story.title)
            for story in self.stories
        )
        self.stories = later.stories + [story for story in earlier if story.prompts]
        self.complaints = sorted(again.union(self.complaints))

    def session_ids(self) -> set[str]:
        grouped = (position for group in self.groups for position in group.prompts)
        answered = (answer.position for answer in self.answers)
        return {session_id for session_id, _ in (*grouped, *answered, *self.complaints)}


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
