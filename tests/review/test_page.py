"""The served page in Chromium, as a person uses it."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from playwright.sync_api import expect

from rework.store.labels.answers import read_answers
from tests.asking.jupyterlab import PATIENCE, browser_page
from tests.asking.studies import marked_up_log, study_of
from tests.review.served import REVIEW, served
from tests.review.stories import BROKEN, session, steady_work

pytestmark = pytest.mark.browser
expect.set_options(timeout=PATIENCE * 1000)

LAPTOP, PHONE = (1280, 720), (360, 700)


def answer(page, *, by_key):
    """Truly: what was called broken was redone."""
    dialogue = page.locator("#dialogue")
    expect(dialogue.locator(".answer").first).to_be_enabled()
    turn = dialogue.get_attribute("data-turn")
    is_redone = BROKEN in "".join(dialogue.locator(".rw-is-reply").all_inner_texts())
    if by_key:
        page.keyboard.press("y" if is_redone else "n")
    else:
        dialogue.get_by_role("button", name="Redone" if is_redone else "Fine").click()
    expect(dialogue).not_to_have_attribute("data-turn", turn)


def watched(page):
    """Fills with script errors, breaches of the content policy, and requests to elsewhere."""
    faults = []
    page.on("pageerror", faults.append)
    page.on("console", lambda line: "Content Security" in line.text and faults.append(line.text))
    page.on("request", lambda sent: "//127.0.0.1:" in sent.url or faults.append(sent.url))
    return faults


def fits(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_a_period_a_project_and_a_day_to_compare_are_chosen_on_the_page(keep):
    blog = session("blog", ("Add a feed", "feed.py"), ("Thanks",), at="21T09:00", cwd="/in/blog")
    keep(steady_work("old", 3), steady_work("new", 3, at="20T09:00"), blog)
    with served() as server, browser_page(*LAPTOP) as page:
        page.goto(server.address)
        scope = page.locator(".scope")
        expect(scope).to_contain_text("3 sessions")
        page.get_by_label("Compare").fill("2026-01-10")
        expect(page.locator("#comparison")).to_contain_text("10 Jan")
        page.get_by_role("button", name="Clear").click()
        expect(page.locator("#comparison")).to_have_count(0)
        page.get_by_label("Period").select_option(label="Last 7 days")
        expect(scope).to_contain_text("2 sessions")
        page.get_by_label("Project", exact=True).select_option(label="blog")
        expect(scope).to_contain_text("1 session")
        expect(page.locator("#dialogue")).to_contain_text("Add a feed")
        page.reload()
        expect(scope).to_contain_text("1 session")


def test_tabs_share_a_question_and_say_when_the_review_has_ended(tmp_path):
    study = study_of(tmp_path, marked_up_log())
    with served(folder=study.root) as server, browser_page(*PHONE) as page:
        faults, other = watched(page), page.context.browser.new_page()
        page.goto(server.address)
        other.goto(server.address)
        expect(page.locator("#dialogue")).to_contain_text("<script>")
        page.locator("#key-n[aria-disabled=false]").dblclick()
        expect(other.locator("#dialogue")).to_contain_text("1 answered")
        page.locator("#answers summary").click()
        expect(page.locator("#answers .conversation")).to_contain_text("<script>")
        assert fits(page) and page.title() == "rework review"
        server.kill()
        expect(page.locator("#ended")).to_be_visible()
    assert [each.redone for each in read_answers(study).values()].count(False) == 1
    assert not faults


def test_a_key_does_not_answer_a_question_that_is_out_of_view(keep):
    keep(steady_work("s", 12))
    with served() as server, browser_page(*PHONE) as page:
        page.goto(server.address)
        page.locator("footer").scroll_into_view_if_needed()
        expect(page.locator("#key-n")).to_be_enabled()
        page.keyboard.press("y")
        expect(page.locator("#key-n")).to_be_in_viewport()
        page.keyboard.press("n")
        expect(page.locator("#answers")).to_contain_text("0 redone and 1 fine")


@pytest.mark.parametrize("size", [LAPTOP, PHONE], ids=["laptop", "phone"])
def test_from_the_command_to_a_rate_a_corrected_story_and_a_changed_answer(keep, size):
    keep(*(steady_work(f"s{n}", 4, at=f"{n}5T09:00") for n in range(3)))
    with browser_page(*size) as page:
        faults, gauge, given = watched(page), page.locator(".gauge"), page.locator("#answers")
        stories, undo = page.locator(".episode"), page.locator("#toast").get_by_text("Undo")

        def choose(story, caption):
            if story.get_attribute("open") is None:
                story.locator("h3").click()
            story.get_by_text(caption, exact=True).first.click()

        with served() as server:
            page.goto(server.address)
            page.locator("footer").wait_for()
            if size == PHONE:
                page.get_by_role("link", name="Questions").click()
            expect(page.locator("#key-y")).to_be_in_viewport(ratio=1)
            expect(gauge).not_to_contain_text("%")
            for _ in range(12):
                answer(page, by_key=size == LAPTOP)
            expect(given).to_contain_text("3 redone and 9 fine")
            expect(gauge).to_contain_text("25% redone")
            expect(stories).to_have_count(3)

            choose(stories.first, "The conversation")
            expect(stories.first.locator(".conversation")).to_contain_text("Add page 0")
            choose(stories.first, "Not rework")
            expect(stories).to_have_count(2)
            expect(gauge).to_contain_text("17% redone")
            undo.click()
            expect(stories).to_have_count(3)
            for left in (2, 1):
                apart = stories.filter(has=page.locator("summary", has_text="back once")).first
                choose(apart, "Join with another story")
                choose(apart, "Join")
                expect(stories).to_have_count(left)
            choose(stories.first, "Split from here")
            expect(stories).to_have_count(2)

            page.get_by_role("link", name="Your answers").click()
            given.get_by_role("button", name="Redone", pressed=False).first.click()
            expect(given).to_contain_text("4 redone and 8 fine")
            told = stories.locator("summary .facts").all_inner_texts()
            assert fits(page) and len(told) < 4  # Of four complaints, two are still joined.
        with served() as server:
            page.goto(server.address)
            expect(gauge).to_contain_text("33% redone")
            expect(stories.locator("summary .facts")).to_have_text(told)
    assert not faults
    assert json.loads(subprocess.check_output([*REVIEW, "--json"]))["answered"] == 12


def test_the_benchmark_runs():
    script = Path(__file__).parents[2] / "benchmarks/page.py"
    words = [sys.executable, script, "--parts", "next", "--answers", "3"]
    assert b" of 3 over " in subprocess.check_output(words)
