"""A researcher in JupyterLab, doing only what the notebook says."""

import json
import re
from contextlib import chdir

import pytest

from rework.registration.ledger import read_ledger
from rework.registration.seal import read_seals
from tests.asking.jupyterlab import browser_page, running_lab, wait_until

pytestmark = pytest.mark.browser


def retype(page, cell, line, text):
    """Replaces one line of a cell, and runs the cell."""
    cell.locator(".cm-line", has_text=line).click()
    page.keyboard.press("End")
    page.keyboard.press("Shift+Home")
    page.keyboard.insert_text(text)
    page.keyboard.press("Shift+Enter")


def run_all(page, url, name):
    page.goto(url.replace("?", f"lab/tree/notebooks/{name}.ipynb?"))
    page.get_by_text("| Idle").wait_for()
    for item in ("Run", "Run All Cells"):
        page.locator(".lm-MenuBar, .lm-Menu").get_by_text(item, exact=True).click()


def try_an_idea(page, url):
    """Returns the cell of the idea, with a figure for the changed query."""
    run_all(page, url, "05-reload-rate")
    cell = page.locator(".jp-CodeCell", has_text="notebook.Idea(")
    figure = cell.locator(".jp-RenderedImage img")
    before = figure.get_attribute("src")

    retype(page, cell, "where action = 'read'", "where actoin = 'edit'")
    complaint = cell.locator(".jp-OutputArea-output", has_text="actoin").inner_text()
    assert complaint.startswith("The query failed") and "\n" not in complaint.strip()

    retype(page, cell, "where actoin", "where action = 'read'")
    retype(page, cell, "threshold=0.5", "threshold=1,")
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


def test_a_hypothesis_goes_from_idea_to_draft_to_freeze(on_deliveries, home, rework):
    """The shipped plan is still a draft, so running all cells stops before any value."""
    study, count = on_deliveries, "select count(*)"
    with running_lab(study, home) as url, browser_page(height=4000) as page:
        run_all(page, url, "09-advice")
        wait_until(lambda: page.get_by_text("03-advice is a draft").count())
        page.locator(".jp-WindowedPanel-outer").evaluate("one => one.scrollTo(0, 1e6)")
        cell = page.locator(".jp-CodeCell", has_text="notebook.Hypothesis(")
        shown = cell.locator(".jp-OutputArea-output")

        retype(page, cell, count, count)
        shown.filter(has_text="true or false").wait_for()
        retype(page, cell, count, "select any_value(hour(started_on)) >= 22")
        shown.filter(has_text="no clock time").wait_for()
        assert read_ledger(study) == []

        retype(page, cell, "select any_value", f"{count} > 0")
        shown.filter(has_text="too few").wait_for()
        assert not cell.locator("img").count()
        retype(page, cell, "where calls.line", "where calls.line > delivery.line and tool = 'Bash'")
        cell.locator(".jp-RenderedImage img").wait_for()
        adjusted = shown.locator("tr", has_text="Adjusted").last.inner_text()
        assert re.search(r" of \d+.* of \d+.*−\d", adjusted, re.DOTALL)

        cell = page.locator(".jp-CodeCell", has_text="study.draft(")
        retype(page, cell, "study.draft(", 'study.draft("ran_a_command", idea)')
        cell.locator(".jp-OutputArea-output", has_text="04-ran-a-command").wait_for()
    assert "seems to describe other rules" not in rework("freeze", "04").stderr
    assert read_seals(study.registrations / "04-ran-a-command")
    result = json.loads(rework("score", "--json", "--registration", "04").stdout)
    assert (result["hypotheses"][0]["verdict"], result["status"]) == ("supported", "exploratory")
