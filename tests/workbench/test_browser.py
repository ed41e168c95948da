"""A researcher in JupyterLab, doing only what the notebook says."""

import json
from contextlib import chdir

import pytest

from rework.registration.ledger import read_ledger
from tests.asking.jupyterlab import browser_page, running_lab, wait_until

pytestmark = pytest.mark.browser


def retype(page, cell, line, text):
    """Replaces one line of a cell, and runs the cell."""
    cell.locator(".cm-line", has_text=line).click()
    page.keyboard.press("End")
    page.keyboard.press("Shift+Home")
    page.keyboard.insert_text(text)
    page.keyboard.press("Shift+Enter")


def try_an_idea(page, url):
    """Returns the cell of the idea, with a figure for the changed query."""
    page.goto(url.replace("?", "lab/tree/notebooks/05-reload-rate.ipynb?"))
    page.get_by_text("| Idle").wait_for()
    for item in ("Run", "Run All Cells"):
        page.locator(".lm-MenuBar, .lm-Menu").get_by_text(item, exact=True).click()
    cell = page.locator(".jp-CodeCell", has_text="notebook.Idea(")
    figure = cell.locator(".jp-RenderedImage img")
    before = figure.get_attribute("src")

    retype(page, cell, "where action = 'read'", "where actoin = 'edit'")
    complaint = cell.locator(".jp-OutputArea-output", has_text="actoin").inner_text()
    assert complaint.startswith("The query failed") and "\n" not in complaint.strip()

    retype(page, cell, "where actoin", "where action = 'edit'")
    wait_until(lambda: figure.get_attribute("src") != before)
    return cell


def test_a_changed_query_gives_a_new_figure_and_the_seal_holds(frozen, copy_of, home, rework):
    study = copy_of(frozen)
    with running_lab(study, home) as url, browser_page() as page:
        try_an_idea(page, url)
    assert [entry.action for entry in read_ledger(study)] == ["scored", "explored", "explored"]
    with chdir(study.root):
        rework("verify")
        assert json.loads(rework("score", "--json").stdout)["status"] == "confirmatory"
