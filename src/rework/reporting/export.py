"""Turns a notebook into one self-contained page: no script, no network, and repeatable bytes."""

import logging
import re
from collections.abc import Iterable, Mapping, Sequence
from copy import deepcopy
from functools import cache
from html import escape
from pathlib import Path
from typing import NamedTuple

from nbconvert import HTMLExporter
from nbformat import NotebookNode, from_dict

from rework.files import write_atomically
from rework.reporting.blocks import Block
from rework.reporting.kernel import execute

TEMPLATE = Path(__file__).parent / "page"
LONGEST_UNFOLDED = 12  # Lines of a cell, or of what it printed.
ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+(?=>|&gt;)")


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
    title = title_of(executed, notebook.stem)
    html = render(executed, title=title, folder=notebook.parent, shows_code=False)
    write_atomically(page, html, private=private)


def render(
    notebook: NotebookNode,
    *,
    title: str,
    navigation: Sequence[Link] = (),
    current: str = "",
    notices: Sequence[Block] = (),
    folder: Path | None = None,
    shows_code: bool = True,
) -> str:
    """An executed notebook as HTML. `folder` is where it ran: its images are, and its path goes."""
    resources = {
        "title": title,
        "navigation": navigation,
        "current": current,
        "shows_code": shows_code,
        "longest_unfolded": LONGEST_UNFOLDED,
        "notices": [notice.html for notice in notices],
        "style": (TEMPLATE / "page.css").read_text(encoding="utf-8"),
        "metadata": {"path": str(folder or "")},
    }
    html, _ = _exporter().from_notebook_node(_impersonal(notebook, folder), resources)
    return str(html)


@cache
def _exporter() -> HTMLExporter:
    exporter = HTMLExporter(  # type: ignore[no-untyped-call]
        template_name=str(TEMPLATE),
        template_file="page.html.j2",
        exclude_anchor_links=True,
        embed_images=True,
    )
    exporter.log = logging.Logger("quiet", logging.ERROR)
    return exporter


def notebook_of(blocks: Iterable[Block]) -> NotebookNode:
    """Blocks as a notebook that needs no kernel."""
    cells = [
        {"cell_type": "raw", "source": block.html, "metadata": {"format": "text/html"}}
        for block in blocks
    ]
    notebook = {"nbformat": 4, "nbformat_minor": 4, "metadata": {}, "cells": cells}
    node: NotebookNode = from_dict(notebook)  # type: ignore[no-untyped-call]
    return node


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
