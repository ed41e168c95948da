import json
import subprocess
import sys
from xml.etree import ElementTree

import pytest
from bs4 import BeautifulSoup

from rework.errors import ReworkError
from rework.reporting.blocks import Block, paragraph, table
from rework.reporting.figures import Shares, shares_forest
from rework.reporting.kernel import execute, read_notebook
from rework.reporting.notebook_page import Link, export, framed, render
from rework.reporting.style import as_svg, new_figure, picture, styled
from tests.reporting.notebooks import write_notebook

HOSTILE = "<script>alert(1)</script>\x1b[31m $x_$ \"'"


def test_a_page_ignores_the_users_jupyter_and_holds_nothing_local(tmp_path, home, monkeypatch):
    kernelspec = home / "jupyter" / "kernels" / "python3" / "kernel.json"
    startup = home / ".ipython" / "profile_default" / "startup" / "00.py"
    for path, text in (
        (kernelspec, json.dumps({"argv": ["false"], "display_name": "x", "language": "python"})),
        (startup, "meddled = True"),
    ):
        path.parent.mkdir(parents=True)
        path.write_text(text, encoding="utf-8")
    monkeypatch.setenv("JUPYTER_PATH", str(home / "jupyter"))
    monkeypatch.setenv("PYTHONSTARTUP", str(startup))
    notebook = write_notebook(
        tmp_path / "notebooks" / "mine.ipynb",
        "# Café <1>",
        "import os, sys\nprint('meddled' in globals(), os.environ['GIVEN'])",
        "print('grumble'.upper(), file=sys.stderr)\nprint(os.getcwd(), os.environ['HOME'])",
        "object()",
        kernelspec={"name": "python3", "display_name": "x"},
    )
    before = notebook.read_bytes()

    export(notebook, tmp_path / "mine.html", variables={"GIVEN": "<b>given"})

    page = BeautifulSoup((tmp_path / "mine.html").read_bytes(), "html.parser")
    outputs = [output.text.strip() for output in page.select(".output")]
    assert outputs == ["False <b>given", ". ~", "<object>"]
    assert page.title.text == "Café <1>"
    assert not page.select("script")
    assert notebook.read_bytes() == before


def test_a_page_ends_where_there_is_nothing_to_show(tmp_path):
    stop = "from rework.errors import NothingToShow\nraise NothingToShow('No <labels>.')"
    executed = execute(write_notebook(tmp_path / "mine.ipynb", "1", stop, "# Never", "1 / 0"))
    page = BeautifulSoup(render(executed).html, "html.parser")
    assert [one.text for one in page.select(".output")] == [
        "1",
        "This page ends here. No <labels>.",
    ]
    assert not page.h1


def test_the_event_loop_of_windows_brings_no_warning(tmp_path):
    as_on_windows = """
import asyncio, pathlib, sys, zmq.asyncio
from rework.reporting.kernel import execute
asyncio.ProactorEventLoop = type(asyncio.new_event_loop())
zmq.asyncio._get_selector = zmq.asyncio._get_selector_windows
print(execute(pathlib.Path(sys.argv[1])).cells[0].outputs[0].data["text/plain"])
"""
    words = [sys.executable, "-c", as_on_windows, write_notebook(tmp_path / "mine.ipynb", "6 * 7")]
    ran = subprocess.run(words, capture_output=True, check=True)
    assert (ran.stdout.strip(), ran.stderr) == (b"42", b"")


def test_a_kernel_that_dies_is_one_line(tmp_path):
    notebook = write_notebook(tmp_path / "mine.ipynb", "1", "import os; os._exit(1)")
    with pytest.raises(ReworkError, match=r"^mine.ipynb failed in code cell 2 .*died.*$"):
        execute(notebook)


@pytest.mark.parametrize("text", ["", "<<<<<<< HEAD", "[]", "{}", '{"nbformat": 4, "cells": 1}'])
def test_what_is_no_notebook_is_refused(tmp_path, text):
    (tmp_path / "mine.ipynb").write_text(text, encoding="utf-8")
    with pytest.raises(ReworkError, match="not a valid notebook"):
        read_notebook(tmp_path / "mine.ipynb")


@styled()
def bars():
    figure = new_figure(2)
    figure.subplots().barh([HOSTILE.replace("\x1b", ""), "b"], [1, 2])
    return figure


def test_text_stays_text_in_every_block():
    blocks = [paragraph(HOSTILE), table([HOSTILE], [[HOSTILE]]), picture(bars(), HOSTILE, HOSTILE)]
    html = framed(sum(blocks, Block()), HOSTILE[:25], [Link("<i>", "a b#.html")])
    page = BeautifulSoup(html, "html.parser")
    assert not page.select("script, i")
    assert "\x1b" not in html
    assert page.img["alt"] == page.td.text == HOSTILE.replace("\x1b[31m", "")
    assert page.nav.a["href"] == "a%20b%23.html"


@pytest.mark.filterwarnings("error")
def test_any_title_gives_a_figure_that_a_browser_can_read():
    figure = shares_forest([Shares("<\ufffe 한" + "W" * 200, None, None)], 0.5, 0.2)
    figure.set_figwidth(4)
    assert "< 한WWW" in "".join(ElementTree.fromstring(as_svg(figure)).itertext())


def test_a_figure_has_the_same_bytes_each_time():
    assert as_svg(bars()) == as_svg(bars())
