"""The labeling notebook in real JupyterLab."""

import json
import re

import pytest

from rework.asking.dialogue import SETTLE_SECONDS
from rework.asking.example import example_logs
from rework.asking.lab import NOTEBOOK
from rework.store.labels.files import read_labels, read_notes
from tests.asking.jupyterlab import (
    browser_page,
    running_lab,
    start_labeling,
    use_dark_theme,
    wait_until,
)
from tests.asking.studies import SECRET, marked_up_log, study_of

pytestmark = pytest.mark.browser


def write_json(path, value):
    path.parent.mkdir(parents=True)
    path.write_text(json.dumps(value), encoding="utf-8")


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    """For a user who has Jupyter save widget state, and whose own python3 kernel is no use."""
    home = tmp_path_factory.mktemp("lab")
    settings = home / ".jupyter/lab/user-settings"
    widgets = settings / "@jupyter-widgets/jupyterlab-manager/plugin.jupyterlab-settings"
    write_json(widgets, {"saveState": True})
    kernel = {"argv": ["false"], "display_name": "Another Python", "language": "python"}
    write_json(home / ".local/share/jupyter/kernels/python3/kernel.json", kernel)
    study = study_of(home, *example_logs(), marked_up_log())
    with running_lab(study, home) as url, browser_page() as page:
        page.goto(url)
        start_labeling(page)
        yield study, page


def search(page, query):
    page.keyboard.press("/")
    page.keyboard.type(query)
    page.keyboard.press("Enter")
    page.get_by_text(f"Match 1 of 1 for “{query}”").wait_for()


def test_a_click_is_on_disk_and_outlasts_a_reload(lab):
    study, page = lab
    before = read_labels(study)
    first = page.locator(".rw-id").inner_text()
    page.get_by_role("button", name="Normal (n)").click()
    page.get_by_text("as normal.").wait_for()
    second = page.locator(".rw-id").inner_text()
    page.on("dialog", lambda dialog: dialog.accept())
    page.reload()
    start_labeling(page)
    assert page.locator(".rw-id").inner_text() == second != first
    assert read_labels(study).keys() - before.keys() == {first}
    assert read_labels(study)[first].label == "normal"


def test_no_notice_of_jupyters_covers_the_dialogue(lab):
    assert lab[1].get_by_text("Jupyter news").count() == 0


def test_rework_takes_two_clicks_on_any_prompt(lab):
    study, page = lab
    search(page, "canal")
    page.locator(".rw-row", has_text="My walk along").get_by_text("Surfaced here").click()
    page.locator(".rw-row", has_text="Add total ascent").get_by_text("Cause", exact=True).click()
    page.get_by_text("as rework").wait_for()
    label = read_labels(study)["invented-07"]
    lines = example_logs()[6].to_bytes().splitlines()
    assert b"Add total ascent" in lines[label.cause_line - 1]
    assert b"My walk along" in lines[label.discovery_line - 1]


def test_keys_reach_the_dialogue_and_not_the_notebook(lab):
    study, page = lab
    cells = page.locator(".jp-Cell").count()
    search(page, "budgets")
    page.keyboard.press("Space")
    page.locator(".rw-open").get_by_text("Each category shows a bar").wait_for()
    page.wait_for_timeout(SETTLE_SECONDS * 1000)
    page.keyboard.press("x")  # JupyterLab's own key for cutting a cell.
    page.get_by_text("as exclude.").wait_for()
    assert read_labels(study)["invented-11"].label == "exclude"
    assert page.locator(".jp-Cell").count() == cells


def cell_kinds(page):
    return page.locator(".jp-Cell").evaluate_all(
        "cells => cells.map(cell => cell.className.match(/jp-(Code|Raw|Markdown)Cell/)[1])"
    )


def test_keys_still_reach_the_dialogue_after_a_switch_of_tabs(lab):
    _, page = lab
    cells = cell_kinds(page)
    page.locator(".rw-title").click()
    page.locator(".lm-DockPanel-tabBar .lm-TabBar-addButton").click()
    page.locator(".jp-Launcher:visible").wait_for()
    page.locator(".lm-DockPanel-tabBar .lm-TabBar-tab", has_text=NOTEBOOK).click()
    page.locator(".rw-dialogue:focus-within").wait_for()
    page.keyboard.press("r")
    page.get_by_text("Where did the rework first surface?").wait_for()
    page.keyboard.press("Escape")
    page.get_by_text("Did delivered work").wait_for()
    assert cell_kinds(page) == cells


def test_a_letter_in_its_selected_cell_only_wakes_the_dialogue(lab):
    study, page = lab
    cells, labels = cell_kinds(page), read_labels(study)
    page.locator(".jp-Cell:has(.rw-dialogue) .cm-content").click()
    page.keyboard.press("Escape")
    page.locator(".jp-CodeCell:focus").wait_for()
    page.keyboard.press("x")
    page.locator(".rw-dialogue:focus-within").wait_for()
    assert (cell_kinds(page), read_labels(study)) == (cells, labels)


def test_escape_drops_what_was_typed(lab):
    study, page = lab
    page.keyboard.type("tnever mind")
    page.keyboard.press("Escape")
    page.locator(".rw-page:focus").wait_for()
    search(page, "redis")
    assert "never mind" not in read_notes(study).values()


def test_the_buttons_stay_in_place_from_step_to_step(lab):
    _, page = lab
    search(page, "カテゴリ")
    places = []
    for key, question in (
        ("r", "first surface?"),
        ("Enter", "Which prompt"),
        ("Escape", "Did delivered"),
    ):
        page.keyboard.press(key)
        page.locator(".rw-question", has_text=question).wait_for()
        top = page.locator(".rw-dialogue").bounding_box()["y"]
        box = page.locator(".rw-toolbar").bounding_box()
        places.append((box["y"] - top, box["height"]))
    assert len(set(places)) == 1


def luminance(colour):
    parts = [float(part) / 255 for part in re.findall(r"[\d.]+", colour)[:3]]
    linear = [c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in parts]
    return 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2]


def test_the_answers_can_be_read_in_the_dark(lab):
    _, page = lab
    use_dark_theme(page)
    colours = page.locator(".rw-answer:visible").evaluate_all(
        "all => all.map(b => getComputedStyle(b)).map(s => [s.color, s.backgroundColor])"
    )
    assert len(colours) == 4
    for pair in colours:
        darker, lighter = sorted(map(luminance, pair))
        assert (lighter + 0.05) / (darker + 0.05) >= 4.5, pair  # WCAG's least for text.
    page.locator(".rw-title").click()


def test_log_text_stays_text_and_stays_out_of_the_saved_notebook(lab):
    study, page = lab
    search(page, "strong")
    page.keyboard.type("tcanary\n")
    page.get_by_text("The note is saved").wait_for()
    page.keyboard.press("Space")
    shown = page.locator(".rw-open").inner_text()
    assert "**strong** $$x^2$$ [link](other.html)" in shown
    assert "<script>" in shown
    assert SECRET not in page.content()
    assert page.locator(".rw-page :is(img, script, a, i, u, strong, mjx-container)").count() == 0
    assert read_notes(study) == {"marked-up": "canary"}

    path = study.notebooks / NOTEBOOK
    written = path.stat().st_mtime_ns
    page.locator('[data-command="docmanager:save"]').first.click()
    wait_until(lambda: path.stat().st_mtime_ns != written and path.read_bytes().endswith(b"}\n"))
    saved = path.read_text(encoding="utf-8")
    assert not any(text in saved for text in ("canary", "strong", "Print this", "widget"))
