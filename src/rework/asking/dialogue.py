"""What every way of asking shares: a dialogue gives a screen with choices, and takes a press.

A driver draws the screen and passes on what the person does. It decides nothing.
Log text is only in the screen's sheet, where it enters as `Text` or escaped, never as markup.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from time import monotonic
from typing import Any, Literal, NamedTuple, Protocol

from markupsafe import Markup
from rich.console import Console
from rich.text import Text

from rework import templating
from rework.errors import ReworkError
from rework.text import printable

# The second half of a double click or press must not answer for something that nobody has seen.
SETTLE_SECONDS = 0.3

Act = Callable[[], object]
_GUTTER = 11
_HTML_ROOM = 2000  # Characters.
_STYLES = {"reply": "bold", "agent": "dim", "aside": "dim"}
_WRAPPER = Console()


class Lines(NamedTuple):
    """A sheet in a terminal. The body scrolls, and follows the cursor."""

    heading: list[Text]
    body: list[Text]
    cursor: range = range(0)


class Sheet(Protocol):
    def html(self) -> Markup: ...

    def lines(self, width: int, height: int) -> Lines: ...


@dataclass(frozen=True)
class Passage:
    """Something that one side said, fit to show."""

    who: str
    remark: str
    words: str
    role: Literal["request", "delivery", "reply", "agent", "aside", "pick"] = "request"
    key: str = ""  # That which picks it.


@dataclass(frozen=True)
class PassageSheet:
    passages: Callable[[int], Sequence[Passage]]  # Those that fit in about so many characters.

    def html(self) -> Markup:
        return Markup(macros("passages").passages(self.passages(_HTML_ROOM)))

    def lines(self, width: int, height: int) -> Lines:
        body: list[Text] = []
        for each in self.passages(max((width - _GUTTER) * (height - 12), 400)):
            who = f"[{each.key}]" if each.key else each.who
            head = Text(f"{who:<{_GUTTER}}", "bold yellow" if each.role == "reply" else "cyan")
            parts = (Text(each.remark, "dim"), Text(each.words, _STYLES.get(each.role, "")))
            if text := Text("\n").join(filter(None, parts)):
                gap = [] if each.role in ("agent", "pick") else [Text()]
                body += [*gap, *hanging(head, text, width)]
        return Lines([], body)


@cache
def macros(name: str) -> Any:
    return templating.environment("rework.asking").get_template(f"{name}.html.j2").module


def clipped(text: Text, width: int) -> Text:
    text.truncate(width, overflow="ellipsis")
    return text


def hanging(head: Text, body: Text, width: int, limit: int | None = None) -> list[Text]:
    """`body` wrapped beside `head`, on at most `limit` lines."""
    room = max(width - head.cell_len, 10)
    lines = list(body.wrap(_WRAPPER, room, tab_size=4))
    if limit and len(lines) > limit:
        lines[limit - 1].rstrip()
        lines[limit - 1 :] = [clipped(lines[limit - 1] + " …", room)]
    indent = Text(" " * head.cell_len)
    return [Text.assemble(indent if at else head, line) for at, line in enumerate(lines)]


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
