"""What every way of asking shares: a dialogue gives a screen with choices, and takes a press.

A driver draws the screen and passes on what the person does. It decides nothing.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from time import monotonic
from typing import Literal, NamedTuple

from rework.asking.sheets import Sheet
from rework.errors import ReworkError
from rework.text import printable

# The second half of a double click or press must not answer for something that nobody has seen.
SETTLE_SECONDS = 0.3

Act = Callable[[], object]


@dataclass(frozen=True)
class Choice:
    """Something that the person can do now: a button, and a key."""

    key: str
    caption: str
    act: Act
    role: Literal["answer", "detail", "move"] = "answer"
    is_on: bool = False


@dataclass(frozen=True)
class Box:
    """A line to type. A note must not be lost, and a pointer makes a box for a line needless."""

    key: str
    role: Literal["note", "search", "line"]
    caption: str
    text: str
    take: Callable[[str], None] | None  # None while it is of no use.


class Meter(NamedTuple):
    name: str
    caption: str
    done: int
    goal: int


@dataclass(frozen=True)
class Screen:
    """Only the sheet holds log text."""

    meters: Sequence[Meter]
    outlook: str  # What more answers would buy.
    question: str
    choices: Sequence[Choice]
    sheet: Sheet
    boxes: Sequence[Box] = ()
    help: str = ""  # On the keys that are no choice.

    @property
    def progress(self) -> str:
        return " · ".join(meter.caption for meter in self.meters)


class Dialogue(ABC):
    saving_keys: frozenset[str]

    def __init__(self) -> None:
        self.message, self.is_error = "", False
        self.turn = 0  # Counts what was asked, so that a key meant for one cannot answer the next.
        self._settled_at = 0.0

    @abstractmethod
    def screen(self) -> Screen: ...

    @abstractmethod
    def choices(self) -> list[Choice]: ...

    def keys(self) -> dict[str, Act]:
        """What each key does, with a button or without."""
        return {choice.key: choice.act for choice in self.choices()}

    def clicks(self, line: int) -> dict[str, Act]:
        """What can be done by pointing at a line of the sheet."""
        return {}

    def press(self, key: str) -> None:
        """Act on a key, or on the button that it stands for. Other keys do nothing."""
        turn = self.turn
        if act := self.keys().get(key):
            self.attempt(act)
        if turn != self.turn:
            self.settle()

    def settle(self) -> None:
        self._settled_at = monotonic() + SETTLE_SECONDS

    @property
    def unsettled_seconds(self) -> float:
        return max(self._settled_at - monotonic(), 0)

    def is_meant(self, key: str, turn: object) -> bool:
        """Whether a key, pressed with this turn in view, can be meant for what is asked now."""
        is_hasty = key in self.saving_keys and self.unsettled_seconds > 0
        return turn == self.turn and not is_hasty

    def attempt(self, act: Act) -> None:
        """An expected failure becomes the message, and the person can try again."""
        self.message, self.is_error = "", False
        try:
            act()
        except (ReworkError, OSError) as error:
            self.message, self.is_error = explained(error), True


def explained(error: ReworkError | OSError) -> str:
    if isinstance(error, OSError):
        cause = f"{error.filename or 'A file'}: {error.strerror}"
        return printable(f"{cause}; correct that and try again.")
    return printable(str(error))
