"""A study's own Markdown files as blocks: the plan, and the credit for its data."""

from typing import Any

import mistune

from rework.reporting.blocks import Block
from rework.text import printable


class _Renderer(mistune.HTMLRenderer):
    """Escapes HTML, loads no image, and keeps no link that would break on a static site."""

    def __init__(self, demotion: int) -> None:
        super().__init__(escape=True)
        self.demotion = demotion

    def heading(self, text: str, level: int, **attrs: Any) -> str:
        return super().heading(text, min(level + self.demotion, 6), **attrs)

    def link(self, text: str, url: str, title: str | None = None) -> str:
        return super().link(text, url, title) if url.startswith(("https://", "http://")) else text

    def image(self, text: str, url: str, title: str | None = None) -> str:
        return text


def from_markdown(text: str, demotion: int = 0) -> Block:
    """`demotion` lowers every heading, for a file that becomes part of a page."""
    convert = mistune.create_markdown(renderer=_Renderer(demotion), plugins=["table"])
    html = str(convert(printable(text)))
    html = html.replace("<table>", '<div class="scroll" tabindex="0"><table>')
    return Block(html.replace("</table>", "</table></div>"))
