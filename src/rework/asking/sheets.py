"""The part of a screen that shows log text, which enters as `Text` or escaped, never as markup."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, Literal, NamedTuple, Protocol

from markupsafe import Markup
from rich.console import Console
from rich.text import Text

from rework import templating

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
