"""The pages of a whole run, with real kernels, in Chromium."""

import shutil
from contextlib import chdir

import pytest

from rework.study import published_files
from tests.reporting.studies import contents, pages_of

pytestmark = pytest.mark.browser

QUIET = [
    "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
    "--disable-component-update", "--disable-sync",
]  # fmt: skip


@pytest.fixture(scope="module")
def reported(frozen, copy_of, rework):
    study = copy_of(frozen)
    with chdir(study.root):
        rework("run")
    return study


@pytest.fixture(scope="module")
def tab():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)
        yield browser.new_page(viewport={"width": 375, "height": 700})
        browser.close()


def test_pages_request_nothing_and_fit_a_phone(reported, tab):
    requests, complaints = [], []
    tab.on("request", lambda request: requests.append(request.url))
    tab.on("console", lambda message: complaints.append(message.text))
    pages = [(reported.reports / name).as_uri() for name in pages_of(reported)]
    figures = 0
    for page in pages:
        tab.goto(page)
        assert tab.evaluate("document.documentElement.scrollWidth") <= 375, page
        widths = tab.evaluate("[...document.images].map(image => image.naturalWidth)")
        assert all(widths), page
        figures += len(widths)
    assert figures > len(pages)
    assert [url for url in requests if not url.startswith("data:")] == pages
    assert complaints == []


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_the_published_paper_gives_both_answers_on_its_first_screen(tab, scheme):
    desk = tab.context.browser.new_page(viewport={"width": 1280, "height": 800})
    desk.emulate_media(color_scheme=scheme)
    desk.goto((published_files() / "reports" / "index.html").as_uri())
    caveats = desk.locator(".opening .caveats").bounding_box()
    assert caveats["y"] + caveats["height"] <= 800
    colour = desk.evaluate("getComputedStyle(document.body).backgroundColor")
    assert (colour == "rgb(255, 255, 255)") == (scheme == "light")


def test_a_clone_with_no_private_data_gives_the_same_bytes(reported, copy_of, rework):
    clone = copy_of(reported)
    for folder in (clone.private, clone.reports):
        shutil.rmtree(folder)
    with chdir(clone.root):
        rework("run")
    assert contents(clone.reports) == contents(reported.reports)


def test_a_page_shows_its_code_and_folds_what_is_long(reported, tab):
    tab.goto((reported.reports / "05-reload-rate.html").as_uri())
    code, query = tab.get_by_text("scores = study.scores(rule)"), tab.get_by_text("as count_edits")
    assert code.is_visible() and not query.is_visible()
    tab.get_by_text("The query, 51 lines").click()
    assert query.is_visible()
    tab.get_by_label("Show code").uncheck()
    assert not code.is_visible()
