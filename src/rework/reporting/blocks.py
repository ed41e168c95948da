"""Pieces of a page, which a notebook shows as they are. Text that goes in stays text."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from html import escape
from textwrap import shorten
from urllib.parse import quote

from rework.text import printable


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


def as_html(content: object) -> str:
    """A block's HTML. Anything else is escaped, and None is a dash."""
    if isinstance(content, Block):
        return content.html
    return "–" if content is None else escape(printable(str(content)))


def element(tag: str, *content: object, **attributes: str) -> Block:
    """One element. An attribute that is a Python keyword takes a trailing underscore."""
    written = "".join(f' {name.rstrip("_")}="{escape(text)}"' for name, text in attributes.items())
    return Block(f"<{tag}{written}>{''.join(map(as_html, content))}</{tag}>")


def joined(blocks: Iterable[Block]) -> Block:
    return Block("\n".join(block.html for block in blocks if block))


def heading(text: str, level: int = 2) -> Block:
    return element(f"h{level}", text, id="-".join(text.lower().split()))


def paragraph(*sentences: str | Block, kind: str = "") -> Block:
    """Sentences with a space between them. Empty ones are left out, and none give nothing."""
    text = Block(" ".join(as_html(sentence) for sentence in sentences if sentence))
    return element("p", text, **({"class": kind} if kind else {})) if text else Block()


def notice(title: str, *sentences: str | Block) -> Block:
    """What a reader must not miss."""
    return paragraph(element("strong", title), *sentences, kind="notice")


def bullets(items: Iterable[str | Block]) -> Block:
    rows = joined(element("li", item) for item in items if item)
    return element("ul", rows) if rows else Block()


def folded(summary: str, content: Block) -> Block:
    """Detail that a reader can open."""
    return element("details", element("summary", summary), content)


def link(text: str, href: str) -> Block:
    return element("a", text, href=quote(href))


def code(text: str) -> Block:
    return element("code", text)


def table(header: Sequence[str], rows: Iterable[Sequence[object]], caption: str = "") -> Block:
    """A table that scrolls by itself on a narrow screen. Columns of figures align right."""
    cells = [list(row) for row in rows]
    if not cells:
        return Block()
    kinds = [
        {"class": "figures"}
        if all(map(_is_figure, column)) and (index or _is_count(column))
        else {}
        for index, column in enumerate(zip(*cells, strict=True))
    ]

    def line(tag: str, row: Sequence[object]) -> Block:
        pairs = zip(row, kinds, strict=True)
        return element("tr", *(element(tag, _grouped(cell), **kind) for cell, kind in pairs))

    head = element("thead", line("th", header))
    body = element("tbody", joined(line("td", row) for row in cells))
    scroller = element("div", element("table", head, body), class_="scroll", tabindex="0")
    return element("figure", scroller, element("figcaption", caption) if caption else Block())


def _is_figure(cell: object) -> bool:
    if isinstance(cell, str):
        return len(cell) < 28 and cell[:1] in "0123456789<+−–"
    return cell is None or isinstance(cell, int | float)


def _is_count(column: Sequence[object]) -> bool:
    return all(type(cell) is int for cell in column)


def _grouped(cell: object) -> object:
    return f"{cell:,}" if type(cell) is int else cell
