"""How a section of the served page is worked: its buttons, and what stands behind them.

A section's module may name `OPERATIONS`, which change something, and `VIEWS`, which give the
context of the template of their name. Its template reaches them through templates/controls.html.j2.
"""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, TypeVar

from rework.errors import ReworkError

if TYPE_CHECKING:
    from rework.review.history import History, Prompt, Turn
    from rework.review.review import Review

T = TypeVar("T")
Undo = Callable[[], object]
Report = Callable[[int, int], None]  # So much is done of so much. It raises once the page ends.


@dataclass(frozen=True)
class Job:
    """Long work. The page shows its progress, and at its end what `run` returns."""

    caption: str
    run: Callable[[Report], str | None]


@dataclass(frozen=True)
class Done:
    message: str
    undo: Undo | None = None
    job: Job | None = None


@dataclass(frozen=True)
class Fields:
    """What a button or a form sent."""

    values: Mapping[str, Any]
    history: "History" = field(repr=False)

    def __contains__(self, name: str) -> bool:
        return self.values.get(name) not in (None, "")

    def text(self, name: str) -> str:
        return self._get(name, str)

    def number(self, name: str) -> int:
        return self._get(name, int)

    def prompt(self, name: str) -> "Prompt":
        return self._prompt_at(self._get(name, list))

    def prompts(self, name: str) -> list["Prompt"]:
        return list(map(self._prompt_at, self._get(name, list)))

    def turn(self, name: str) -> "Turn":
        return self.prompt(name).turn

    def turns(self, name: str) -> list["Turn"]:
        return [prompt.turn for prompt in self.prompts(name)]

    def _get(self, name: str, kind: type[T]) -> T:
        if not isinstance(value := self.values.get(name), kind):
            raise ReworkError(f"The page sent no {name}; reload it and try again.")
        return value

    def _prompt_at(self, position: object) -> "Prompt":
        match position:
            case [str(id), int(line)] if (id, line) in self.history.prompts:
                return self.history.prompts[id, line]
        raise ReworkError("That prompt is no longer in your logs, so nothing was changed.")


Operation = Callable[["Review", Fields], Done]
View = Callable[["Review", Fields], dict[str, Any]]


def encoded(values: Mapping[str, object]) -> str:
    """For `Fields`. A prompt or a turn travels as its position."""
    return json.dumps(values, default=lambda place: place.position, separators=(",", ":"))
