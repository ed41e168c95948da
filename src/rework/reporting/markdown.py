"""A study's own Markdown files as blocks: the plan, and the credit for its data."""

import re
from collections.abc import Iterator

from markdown_it import MarkdownIt
from markdown_it.token import Token

from rework.reporting.blocks import Block, as_html, code
from rework.text import printable

_MARKDOWN = MarkdownIt("commonmark", {"html": False}).enable("table")


def from_markdown(text: str, demotion: int = 0) -> Block:
    """HTML is escaped. `demotion` lowers every heading, for a file that becomes part of a page."""
    tokens = _MARKDOWN.parse(printable(text))
    for token in tokens:
        if token.type in ("heading_open", "heading_close"):
            token.tag = f"h{min(int(token.tag[1]) + demotion, 6)}"
        _disarm(token.children or [])
    html = str(_MARKDOWN.renderer.render(tokens, _MARKDOWN.options, {}))
    html = html.replace("<table>", '<div class="scroll" tabindex="0"><table>')
    return Block(html.replace("</table>", "</table></div>"))


def with_code(sentence: str) -> Block:
    """Plain text, in which only backticks have a meaning."""
    parts = enumerate(sentence.split("`"))
    return Block("".join(as_html(code(part) if n % 2 else part) for n, part in parts))


def section_of(text: str, title: str) -> str:
    """What stands under a second-level heading, or nothing if there is no such heading."""
    pattern = rf"^## +{re.escape(title)}\s*$(.*?)(?=^##? |\Z)"
    found = re.search(pattern, text, re.MULTILINE | re.DOTALL | re.IGNORECASE)
    return found[1].strip() if found else ""


def tables_of(text: str) -> Iterator[list[dict[str, str]]]:
    """The rows of each table, by its headings in lower case."""
    rows: list[list[str]] = []
    for token in _MARKDOWN.parse(text):
        if token.type == "table_open":
            rows = []
        elif token.type == "tr_open":
            rows.append([])
        elif token.type == "inline" and rows:
            rows[-1].append(token.content)
        elif token.type == "table_close":
            yield [dict(zip(map(str.lower, rows[0]), row, strict=True)) for row in rows[1:]]


def _disarm(spans: list[Token]) -> None:
    """Load no image, and keep no link that would break on a static site."""
    is_local = False
    for span in spans:
        if span.type == "image":
            span.type = "text"
        elif span.type == "link_open":
            is_local = not str(span.attrs["href"]).startswith(("https://", "http://"))
        span.hidden = is_local and span.type in ("link_open", "link_close")
