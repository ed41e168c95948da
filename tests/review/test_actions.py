"""The things to do that a review opens with, and what became of them."""

import json
from datetime import datetime

import pytest
from bs4 import BeautifulSoup

from rework.errors import ReworkError
from rework.logs.invented import InventedLog
from rework.loop.audit import audit, faults
from rework.review import page
from rework.review.lessons import keeping
from rework.review.lessons.courses import quotation
from rework.review.operations import Fields
from rework.review.review import Review
from rework.store.labels.answers import Answer, save_answers
from rework.study import Study, personal_folder
from tests.asking.jupyterlab import browser_page
from tests.asking.studies import SECRET
from tests.review.scripted_model import install
from tests.review.served import served
from tests.review.stories import BROKEN, session

WORK = ("Add a column", "db/schema.sql")
REQUEST = "Review the code for security holes, dead code and missing tests"
LINE = "Never edit an old migration; add a new one."


class Page:
    """The served page's HTML and buttons, without the server."""

    def __init__(self):
        self.review = Review(Study.find(personal_folder()))
        self.html = BeautifulSoup("".join(page.parts(self.review).values()), "html.parser")

    def press(self, operation, **typed):
        fields = json.loads(self.html.select_one(f"[data-operation={operation}]")["data-fields"])
        return page.operate(
            operation, self.review.renewed(), Fields(fields | typed, self.review.history)
        )


@pytest.fixture
def project(tmp_path):
    (folder := tmp_path / "shop").mkdir()
    (folder / "AGENTS.md").write_text("# Shop\n", encoding="utf-8")
    return folder


@pytest.fixture
def say(keep, project):
    """A session on each of those days of January, with this reply to some work."""

    def add(text, *days):
        at = {day: {"at": f"{day:02}T12:00", "cwd": str(project)} for day in days}
        keep(*(session(f"day-{day}", WORK, (text,), **at[day]) for day in days))

    return add


@pytest.fixture(autouse=True)
def tenth_of_january(monkeypatch):
    monkeypatch.setattr(keeping, "now", lambda: datetime(2026, 1, 10).astimezone())


def in_context(id, *sizes, day=5):
    log = InventedLog(id, "/invented/shop", f"2026-01-{day:02}T09:00:00Z")
    for number, size in enumerate(sizes):
        log.prompt(f"Page {number}").edit("a.py")
        log.respond({"type": "text", "text": "Done."}, cache_read_input_tokens=size)
    return log


def kinds(found):
    return [action["kind"] for action in found["actions"]]


def test_a_retyped_request_becomes_a_skill_that_is_followed(review, say, home):
    say(f"{REQUEST} {SECRET}", 5, 6, 7)
    [action] = review()["actions"]
    assert action["prompts"] == [{"session_id": f"day-{day}", "line": 5} for day in (5, 6, 7)]
    shown = Page()
    turns = [shown.review.history.prompts[tuple(each.values())].turn for each in action["prompts"]]
    assert action["minutes"] == pytest.approx(sum(turn.minutes for turn in turns), abs=0.01)
    shown.press("take")
    [skill] = (home / ".claude/skills").glob("*/SKILL.md")
    assert skill.parent.name == "my-review-code-security"
    assert REQUEST in skill.read_text(encoding="utf-8")
    assert SECRET not in skill.read_text(encoding="utf-8") + str(shown.html)

    say(f"{REQUEST} {SECRET}", 11)
    say(f"/{skill.parent.name}", 12, 13)
    assert kinds(review()) == []
    [followed] = Page().review.advice.followed
    assert (len(followed.before.prompts), len(followed.since.prompts)) == (3, 1)
    assert "twice" in followed.remark
    Page().press("revert")
    assert not skill.exists()
    Page().press("take")
    assert skill.exists()


def test_a_request_with_a_blank_is_not_offered_as_a_standing_line(review, say):
    for day in (5, 6, 7):
        say(f"{REQUEST} in #{day}", day)
    review()
    [action] = Page().review.advice.actions
    assert [remedy().lesson for remedy in action.remedies] == [None]


def test_a_dismissal_is_for_good_and_can_be_undone(review, say):
    say(REQUEST, 5, 6, 7)
    review()
    done = Page().press("dismiss")
    say(f"{REQUEST}, please", 8, 9, 11, 12)
    assert kinds(review()) == []
    done.undo()
    assert kinds(review()) == ["retyped"]


def test_large_contexts_are_a_total_and_turn_the_notice_on(review, keep, home):
    keep(in_context("one", 100_000, 100_001, 150_000, 200_000))
    found = review()
    assert found["context"] == {"deliveries": 4, "large": 3}
    assert [(each["kind"], each["prompts"]) for each in found["actions"]] == [("context", [])]
    assert "2.4 to 15.9" in found["actions"][0]["basis"]
    done = Page().press("take")
    keep(in_context("two", 50_000, 150_000, day=12))
    assert kinds(review()) == []
    [followed] = Page().review.advice.followed
    assert (followed.before.share, followed.since.share) == (0.75, 0.5)
    done.undo()
    assert not (home / ".claude/settings.json").exists()


def test_only_confirmed_returns_make_a_second_attempt(rework, review, keep, monkeypatch):
    again = f"{BROKEN}, on the zeppelin page too"
    log = session("one", ("Sum the cart", "a.py"), (BROKEN, "a.py"), (again, "a.py"), ("Thanks",))
    keep(log)
    assert kinds(review()) == []
    study = Study.find(personal_folder())
    save_answers(study, [Answer("one", line, True) for line in log.lines[:2]])
    [action] = review()["actions"]
    assert (action["kind"], len(action["prompts"])) == ("second_attempt", 2)
    assert "untested" in action["basis"]
    Page().press("take")
    brief = (study.derived / "brief.md").read_text(encoding="utf-8")
    assert brief.index("Sum the cart") < brief.index(BROKEN) < brief.index(again)
    assert kinds(review()) == []
    monkeypatch.chdir(study.root)
    rework("forget", "one")
    assert not (study.derived / "brief.md").exists()


def test_a_second_attempt_quotes_nothing_that_was_only_pasted(review, keep):
    pasted = "TypeError: x is not a function\n    at sum (cart.js:3:9)"
    keep(log := session("one", WORK, (pasted, "a.py"), (pasted, "a.py"), ("Thanks",)))
    review()
    study = Study.find(personal_folder())
    save_answers(study, [Answer("one", line, True) for line in log.lines[:2]])
    [action] = review()["actions"]
    assert action["kind"] == "second_attempt" and "“" not in action["title"]


def test_work_that_ended_fine_needs_no_second_attempt(review, keep):
    keep(log := session("one", WORK, (BROKEN, "a.py"), (f"{BROKEN} too", "a.py"), ("Thanks",)))
    review()
    study = Study.find(personal_folder())
    save_answers(study, [Answer("one", line, True) for line in log.lines[:2]])
    assert kinds(review()) == ["second_attempt"]
    save_answers(study, [Answer("one", log.lines[2], False)])
    assert kinds(review()) == []


def test_there_are_at_most_three_and_the_weightiest_is_first(review, keep):
    texts = [
        REQUEST,
        "Translate every label of the checkout into French and German",
        "Profile the slowest database queries and report their plans",
        "Draw a diagram of the modules with their dependencies",
    ]
    turns = [(text, *["a.py"] * number) for number, text in enumerate(texts, 1)]
    keep(*(session(f"s{day}", *turns, at=f"0{day}T09:00") for day in (5, 6, 7)))
    titles = [action["title"] for action in review()["actions"]]
    assert all(text[:30] in title for text, title in zip(texts[:0:-1], titles, strict=True))


def test_a_marked_prompt_becomes_a_lesson_in_the_persons_own_wording(review, say, project):
    say("Not the migration!", 5, 6)
    review()
    shown = Page()
    page.operate("mark", shown.review, Fields({"prompt": ["day-6", 5]}, shown.review.history))
    assert kinds(review()) == ["repeat"]
    done = Page().press("take", line=LINE, words="migration")
    assert LINE in (project / "AGENTS.md").read_text(encoding="utf-8")
    assert [len(each["before"]) for each in review()["lessons"]] == [2]
    done.undo()
    assert (project / "AGENTS.md").read_text(encoding="utf-8") == "# Shop\n"
    assert review()["lessons"] == []


def test_a_lesson_is_told_corrected_and_retired_on_the_page(rework, review, say, project):
    say("Leave the migration alone", 5, 12)
    rework("lesson", "add", LINE, "--watch", "migration")
    file = project / "AGENTS.md"
    shown = Page()
    view = page.view("placing", shown.review, Fields({"lesson": 1}, shown.review.history))
    shown.html = BeautifulSoup(view, "html.parser")
    shown.press("write")
    assert LINE in file.read_text(encoding="utf-8")

    done = Page().press("judge")
    assert review()["lessons"][0]["since"] == []
    done.undo()
    assert len(review()["lessons"][0]["since"]) == 1
    Page().press("watch", words="zeppelin")
    assert review()["lessons"][0]["before"] == []

    done = Page().press("retire")
    assert (review()["lessons"], file.read_text(encoding="utf-8")) == ([], "# Shop\n")
    done.undo()
    assert review()["lessons"] and LINE in file.read_text(encoding="utf-8")


def test_a_change_is_made_only_as_it_was_shown(review, say, project):
    say("Never edit an old migration, always add another", 5, 6, 7)
    review()
    shown = Page()
    assert "Never edit" in shown.html.select_one("#actions .diff").get_text()
    (project / "AGENTS.md").write_text("# Mine\n", encoding="utf-8")
    with pytest.raises(ReworkError, match="no longer as it was shown"):
        shown.press("take")
    assert review()["lessons"] == []


def test_a_quotation_shows_the_words_that_matched(review, say):
    say("Filler. " * 900 + "Old things stay. " + "Filler. " * 90 + "Migrations too.", 5)
    review()
    pieces = quotation(Page().review.history.prompts["day-5", 5], ["old migration"], 200)
    assert [text for text, is_match in pieces if is_match] == ["Old", "Migrations"]


def test_the_weekly_notice_has_counts_and_no_text(rework, say, monkeypatch):
    say("Leave the migration alone", 5, 6, 12)
    say("Thanks", 13)
    rework("lesson", "add", LINE, "--watch", "migration")
    sent = []
    monkeypatch.setattr(faults, "run_chore", lambda *_, **__: None)
    monkeypatch.setattr(audit, "notify", lambda state, hooks, lines: sent.extend(lines) or [])
    rework("audit", "weekly")
    [line] = (each for each in sent if "lesson 1" in each)
    assert line.index("1 of 2 sessions") < line.index("2 of 2 sessions")
    assert "migration" not in "".join(sent)


@pytest.mark.browser
def test_from_the_page_to_a_lesson_and_whether_it_came_up_again(
    say, keep, project, tmp_path, monkeypatch
):
    (project / "CLAUDE.md").write_text("@AGENTS.md\n", encoding="utf-8")
    say("Why did you edit the first migration?", 5)
    say("No, put that in a new migration", 6)
    for name, value in install(tmp_path, {"migration": LINE}).items():
        monkeypatch.setenv(name, value)
    with browser_page() as tab:
        with served() as server:
            tab.goto(server.address)
            tab.locator("main section").first.wait_for()
            tab.locator("progress").wait_for(state="detached")
            tab.click("[data-operation=suggest]")
            card = tab.locator(".action[data-kind=repeat]")
            assert f"+ - {LINE}" in card.locator(".diff").inner_text()
            card.get_by_role("button", name="Add this line").click()
            tab.locator("#lesson-1").wait_for()
        assert LINE in (project / "AGENTS.md").read_text(encoding="utf-8")

        later = InventedLog("later", str(project), f"{datetime.now().year + 1}-01-05T09:00:00Z")
        keep(
            later.prompt("Add a price").edit("db/1.sql").say("Done.").prompt("The migration again!")
        )
        with served() as server:
            tab.goto(server.address)
            alarm = tab.locator("#lessons .alarm").bounding_box()
            assert alarm["y"] + alarm["height"] < tab.viewport_size["height"]
            assert tab.locator("#lessons mark").first.inner_text() == "migration"
