"""The review's questions: their keys, and the terminal and the notebook that show them."""

import io
import os
import sys
import time

import pexpect
import pytest
from prompt_toolkit.application import create_app_session
from prompt_toolkit.input import DummyInput
from prompt_toolkit.output import DummyOutput

from rework.asking.dialogue import SETTLE_SECONDS
from rework.asking.example import example_logs
from rework.asking.terminal import Terminal
from rework.review.dialogue import DeliveryDialogue
from rework.review.review import Review
from rework.review.summary import page_path, summarize
from rework.store.labels.answers import read_answers
from rework.store.labels.attachments import Attachment, read_attachments
from rework.store.labels.files import read_labels
from tests.asking.jupyterlab import PATIENCE, browser_page, running_lab, start_labeling
from tests.asking.studies import SECRET, marked_up_log, study_of
from tests.review.stories import across_sessions, steady_work


def answers_of(study):
    return {at: one.redone for at, one in read_answers(study).items() if one.redone is not None}


def press(dialogue, keys):
    for key in keys:
        dialogue.press(key)


def test_each_key_is_saved_at_once_and_can_be_undone(tmp_path):
    study = study_of(tmp_path, steady_work("s", 4))
    first, second, third, _ = queue = [each.position for each in Review(study).queue]
    dialogue = DeliveryDialogue(Review(study))
    press(dialogue, "uysxn")
    assert answers_of(study) == {first: True, third: False}
    press(dialogue, "uun")
    assert answers_of(study) == {first: True, second: False}
    press(dialogue, "uu")
    assert not answers_of(study) and [each.position for each in Review(study).queue] == queue


@pytest.mark.parametrize(
    ("key", "seconds_later", "is_hasty"),
    [("n", 0.1, True), ("y", 0.1, True), ("u", 0.1, False), ("n", SETTLE_SECONDS, False)],
)
def test_a_double_press_answers_once(tmp_path, monkeypatch, key, seconds_later, is_hasty):
    dialogue = DeliveryDialogue(Review(study_of(tmp_path, steady_work("s", 2))))
    monkeypatch.setattr("rework.asking.dialogue.monotonic", lambda: 0)
    dialogue.press("n")
    monkeypatch.setattr("rework.asking.dialogue.monotonic", lambda: seconds_later)
    assert dialogue.is_meant(key, dialogue.turn) != is_hasty


def test_later_complaints_are_confirmed_refused_or_moved(tmp_path):
    study = study_of(tmp_path, *across_sessions())
    dialogue = DeliveryDialogue(Review(study))
    press(dialogue, "ssssyn")
    said = {at: each.is_rework for at, each in read_attachments(study).items()}
    assert said == {("second", 1): True, ("third", 1): False}
    assert not dialogue.question and not answers_of(study)
    press(dialogue, "uue1")
    assert read_attachments(study) == {("second", 1): Attachment(("other", 1), True)}


@pytest.mark.parametrize(("width", "height"), [(80, 24), (40, 12)])
def test_a_question_fits_its_screen_as_plain_text(tmp_path, width, height):
    dialogue = DeliveryDialogue(Review(study_of(tmp_path, marked_up_log())))
    dialogue.press("space")
    with create_app_session(DummyInput(), DummyOutput()):  # On Windows, a real one needs a console.
        lines = Terminal(dialogue).lines(width, height)
    assert len(lines) == height and max(len(line.plain.rstrip()) for line in lines) <= width
    assert "[y]" in "".join(line.plain for line in lines)
    words = str(dialogue.passages(2000))
    assert "[bold red]rich[/]" in words and SECRET not in words and "\\x1b" not in words


@pytest.mark.slow
@pytest.mark.posix("a pseudo-terminal")
def test_the_terminal_asks_and_then_tells_the_rate(tmp_path):
    study = study_of(tmp_path, steady_work("s", 2))
    variables = os.environ | {"TERM": "xterm", "PROMPT_TOOLKIT_NO_CPR": "1", "PYTHONUTF8": "1"}
    with pexpect.spawn(
        sys.executable, ["-m", "rework", "review", "--ask"], cwd=study.root, env=variables,
        encoding="utf-8", timeout=PATIENCE,
    ) as child:  # fmt: skip
        child.logfile_read = io.StringIO()
        child.expect_exact("have to be redone?")
        child.send("\x1b[200~n\x1b[201~yyy\x0c")  # A paste is no answer, nor is a key typed ahead.
        child.expect_exact("1 answered")
        time.sleep(SETTLE_SECONDS)
        child.send("n\x0c")
        child.expect_exact("2 answered")
        child.send("q")
        child.expect_exact("50% of 2 deliveries were redone")
        child.expect(pexpect.EOF)
    assert child.exitstatus == 0 and sorted(answers_of(study).values()) == [False, True]


@pytest.mark.browser
def test_the_notebook_asks_by_key_and_by_click(tmp_path, home):
    study = study_of(tmp_path, marked_up_log())
    with running_lab(study, home) as url, browser_page() as page:
        page.goto(url)
        page.get_by_text("| Idle").wait_for()
        page.locator(".cm-content", has_text="answer_deliveries").click()
        page.keyboard.press("Shift+Enter")
        page.get_by_text("0 answered").wait_for()
        assert "<script>" in page.locator(".rw-passages").inner_text()
        page.get_by_role("button", name="Redone (y)").click()
        page.get_by_text("1 answered").wait_for()
        page.wait_for_timeout(SETTLE_SECONDS * 1000)
        page.keyboard.press("n")
        page.get_by_text("2 answered").wait_for()
    assert sorted(answers_of(study).values()) == [False, True]


@pytest.mark.browser
def test_a_key_answers_only_the_widget_in_view(tmp_path, home):
    study = study_of(tmp_path, *example_logs()[:3])
    with running_lab(study, home) as url, browser_page(1280, 640) as page:
        page.goto(url)
        start_labeling(page)
        page.locator(".cm-content", has_text="answer_deliveries").click()
        page.keyboard.press("Shift+Enter")
        page.locator(".rw-passages").click()
        page.locator(".rw-dialogue").first.evaluate("dialogue => dialogue.scrollIntoView()")
        page.keyboard.press("n")
        page.get_by_text("as normal.").wait_for()
    assert len(read_labels(study)) == 1 and not answers_of(study)


@pytest.mark.browser
def test_the_page_fits_a_phone_and_requests_nothing(tmp_path):
    study = study_of(tmp_path, marked_up_log(), *across_sessions())
    summarize(study)
    with browser_page(360, 700) as page:
        requests = []
        page.on("request", lambda request: requests.append(request.url))
        page.goto(page_path(study).as_uri())
        page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
        assert page.evaluate("document.documentElement.scrollWidth") == 360
        assert requests == [page_path(study).as_uri()]
