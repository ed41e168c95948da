"""Pieces of a page, which a notebook shows as they are. Text that goes in stays text."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from textwrap import shorten

from jinja2 import Environment
from markupsafe import Markup, escape

from rework import templating
from rework.text import printable

# A table wider than this cannot be read across on a phone. A long one is still easier scrolled.
_STACKED_CHARACTERS, _STACKED_ROWS = 46, 30


@dataclass(frozen=True, repr=False)
class Block:
    html: str = ""

    def __add__(self, other: "Block") -> "Block":
        return Block(self.html + other.html)

    def __bool__(self) -> bool:
        return bool(self.html)

    def __repr__(self) -> str:
        return f"Block({shorten(self.html, 60)!r})"

    def _repr_html_(self) -> str:
        return self.html

    __html__ = _repr_html_  # Jinja2 escapes all that lacks this.


def as_html(content: object) -> str:
    """A block's HTML. Anything else is escaped, and None is a dash."""
    return str(escape(shown(content)))


def shown(content: object) -> Block | str:
    """HTML as it is, None as a dash, and anything else as text that can be printed."""
    if isinstance(content, Block | Markup):
        return content
    return "–" if content is None else printable(str(content))


@cache
def templates() -> Environment:
    environment = templating.environment("rework.reporting", "page")
    environment.finalize = shown
    return environment


def _render(macro: str, *arguments: object) -> Block:
    macros = templates().get_template("blocks.html.j2").module
    return Block(str(getattr(macros, macro)(*arguments)))


def element(tag: str, *content: object, **attributes: str) -> Block:
    """One element. An attribute that is a Python keyword takes a trailing underscore."""
    named = {name.rstrip("_"): text for name, text in attributes.items()}
    return _render("element", tag, map(shown, content), named)


def heading(text: str, level: int = 2) -> Block:
    return element(f"h{level}", text, id="-".join(text.lower().split()))


def paragraph(*sentences: str | Block, kind: str = "") -> Block:
    """Sentences with a space between them. Empty ones are left out, and none give nothing."""
    text = Block(" ".join(as_html(sentence) for sentence in sentences if sentence))
    return element("p", text, **({"class": kind} if kind else {})) if text else Block()


def notice(title: str, *sentences: str | Block) -> Block:
    """What a reader must not miss."""
    return paragraph(element("strong", title), *sentences, kind="notice")


def folded(summary: str, content: Block) -> Block:
    """Detail that a reader can open."""
    return element("details", element("summary", summary), content)


def code(text: str) -> Block:
    return element("code", text)


def table(header: Sequence[str], rows: Iterable[Sequence[object]], caption: str = "") -> Block:
    """A table that can be read on a narrow screen. Columns of figures align right."""
    cells = [list(row) for row in rows]
    if not cells:
        return Block()
    columns, width = [], 0
    for index, (title, *column) in enumerate(zip(header, *cells, strict=True)):
        has_figures = all(map(_is_figure, column)) and (index or _is_count(column))
        columns.append({"title": shown(title), "kind": "figures" if has_figures else None})
        width += 1 + _least_width(title, column, is_unbroken=bool(has_figures))
    body = [[shown(_grouped(cell)) for cell in row] for row in cells]
    is_stacked = width > _STACKED_CHARACTERS and len(cells) <= _STACKED_ROWS
    return _render("table", columns, body, shown(caption), is_stacked)


def _least_width(title: str, column: Sequence[object], *, is_unbroken: bool) -> int:
    """In characters. Text can be broken between words, but a figure cannot."""
    texts = [Markup(as_html(_grouped(cell))).striptags() for cell in column]
    pieces = texts if is_unbroken else " ".join(texts).split()
    return max(map(len, [*title.split(), *pieces]), default=0)


def _is_figure(cell: object) -> bool:
    if isinstance(cell, str):
        return len(cell) < 28 and cell[:1] in "0123456789<+−–"
    return cell is None or isinstance(cell, int | float)


def _is_count(column: Sequence[object]) -> bool:
    return all(type(cell) is int for cell in column)


def _grouped(cell: object) -> object:
    return f"{cell:,}" if type(cell) is int else cell
