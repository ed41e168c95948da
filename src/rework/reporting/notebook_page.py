"""Turns a notebook into one self-contained page: no script, no network, and repeatable bytes."""

import re
from collections.abc import Mapping, Sequence
from copy import deepcopy
from functools import cache
from html import escape
from pathlib import Path
from typing import NamedTuple

from markupsafe import Markup
from nbconvert.filters.highlight import Highlight2HTML
from nbconvert.filters.markdown_mistune import IPythonRenderer, MarkdownWithMath
from nbformat import NotebookNode

from rework.files import write_atomically
from rework.reporting.blocks import Block, templates
from rework.reporting.kernel import execute
from rework.reporting.style import svg_address

LONGEST_UNFOLDED = 12  # Lines of a cell, or of what it printed.
ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+(?=>|&gt;)")
_HIGHLIGHT = Highlight2HTML(pygments_lexer="python")  # type: ignore[no-untyped-call]


class Link(NamedTuple):
    title: str
    href: str
    group: str = ""  # Each group has a row of the menu.


def export(
    notebook: Path,
    page: Path,
    *,
    variables: Mapping[str, str] | None = None,
    private: bool = False,
) -> None:
    """Execute a notebook, with further variables, and write a page that opens without code."""
    executed = execute(notebook, variables=variables)
    body = render(executed, folder=notebook.parent, shows_code=False)
    write_atomically(page, framed(body, title_of(executed, notebook.stem)), private=private)


def render(notebook: NotebookNode, *, folder: Path | None = None, shows_code: bool = True) -> Block:
    """An executed notebook as HTML. `folder` is where it ran: its images are, and its path goes."""

    def prose(source: str, attachments: dict[str, dict[str, str]] | None = None) -> Markup:
        renderer = IPythonRenderer(
            escape=False,
            attachments=attachments,
            embed_images=True,
            path=str(folder or ""),
            exclude_anchor_links=True,
        )
        return Markup(MarkdownWithMath(renderer=renderer).render(source))

    html = (
        templates()
        .get_template("notebook.html.j2")
        .render(
            cells=_impersonal(notebook, folder).cells,
            shows_code=shows_code,
            longest_unfolded=LONGEST_UNFOLDED,
            prose=prose,
            highlighted=_highlighted,
            svg_address=svg_address,
        )
    )
    return Block(html)


def framed(body: Block, title: str, menu: Sequence[Link] = (), current: str = "") -> str:
    """A whole page. `current` is its own name in the menu."""
    frame = templates().get_template("frame.html.j2")
    return frame.render(body=body, title=title, menu=menu, current=current) + "\n"


@cache  # The rules' pages share most of their cells.
def _highlighted(source: str) -> Markup:
    return Markup(_HIGHLIGHT(source, "python"))


def title_of(notebook: NotebookNode, default: str) -> str:
    """A notebook's first top-level heading."""
    prose = "\n".join(cell.source for cell in notebook.cells if cell.cell_type == "markdown")
    heading = re.search(r"^# +(.+)$", prose, re.MULTILINE)
    return heading[1].strip() if heading else default


def _impersonal(notebook: NotebookNode, folder: Path | None) -> NotebookNode:
    """A copy without what belongs to this machine or run: stderr, local paths and addresses."""
    notebook = deepcopy(notebook)
    places = [(folder, "."), (folder.parent, "..")] if folder else []
    places.append((Path.home(), "~"))
    places.sort(key=lambda place: -len(str(place[0])))

    def clean(text: str) -> str:
        for place, short in places:
            if len(place.parts) > 1:
                for spelling in (str(place), escape(str(place)), repr(str(place))[1:-1]):
                    text = re.sub(rf"(?<![\w/+]){re.escape(spelling)}(?![\w-])", short, text)
        return ADDRESS.sub("", text)

    for cell in notebook.cells:
        if cell.cell_type != "code":
            continue
        kept: list[NotebookNode] = []
        for output in cell.outputs:
            if output.output_type != "stream":
                kept.append(output)
            elif output.name == "stdout" and kept and kept[-1].output_type == "stream":
                kept[-1].text += output.text  # Where a stream is cut depends on timing.
            elif output.name == "stdout":
                kept.append(output)
        for output in kept:
            if "text" in output:
                output.text = clean(output.text)
            for kind, content in output.get("data", {}).items():
                if kind.startswith("text/"):
                    output.data[kind] = clean(content)
        cell.outputs = kept
    return notebook
