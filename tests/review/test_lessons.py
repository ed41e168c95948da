"""From a repeated correction to a lesson, and whether it stuck."""

import json
import zipfile
from datetime import datetime
from pathlib import Path

import pytest

from rework.changes import CHANGES
from rework.loop.state import State
from rework.review.dialogue import DeliveryDialogue
from rework.review.lessons import keeping
from rework.review.review import Review
from rework.review.suggestions.stored import SuggestedGroup, Suggestions, add_suggestions
from rework.store.lessons import lessons_path
from rework.study import Study, personal_folder
from tests.asking.studies import SECRET
from tests.review.stories import session
from tests.review.test_command import page_of, words_of

LINE = "Never edit an old migration."
WORK = ("Add a column", "db/schema.sql")
CHANGELOG = ("Update the changelog too", "also update CHANGELOG.md", "You forgot: update changelog")


@pytest.fixture
def project(tmp_path):
    (folder := tmp_path / "shop").mkdir()
    return folder


@pytest.fixture
def said(keep, project):
    """One more session, on a day of January, in which the person replies to some work."""

    def add(id, day, reply="Thanks", folder=project):
        log = session(id, WORK, (reply,), at=f"{day:02}T12:00", cwd=str(folder))
        keep(log)
        return {"session_id": id, "line": log.lines[1]}

    return add


@pytest.fixture
def terminal(monkeypatch):
    monkeypatch.setattr("rework.cli.lesson.has_terminal", lambda: True)


def add(rework, *words):
    return rework("lesson", "add", LINE, "--watch", "migration", "--date", "2026-01-10", *words)


def suggest(prompts, words, draft="Keep the changelog."):
    group = SuggestedGroup(tuple(tuple(each.values()) for each in prompts), words, draft)
    add_suggestions(Study.find(personal_folder()), Suggestions(groups=[group]))


def stored():
    return lessons_path(Study.find(personal_folder())).read_text(encoding="utf-8")


def findings(rework):
    found = json.loads(rework("audit", "--json").stdout)["findings"]
    return [each for each in found if each["kind"] == "lesson"]


def test_a_lesson_counts_its_point_before_and_since(rework, review, said, project):
    before = said("one", 5, "Why edit the first migration?")
    said("two", 6)
    since = said("three", 12, "x\n" * 5000 + "Migrations are frozen!")
    assert "first migration" in add(rework).stdout
    found = review()
    [lesson] = found["lessons"]
    assert (lesson["text"], lesson["before"], lesson["since"]) == (LINE, [before], [since])
    assert lesson["added_at"].startswith("2026-01-10")
    assert "Once, in 1 of 2 sessions" in words_of(found)
    assert "Migrations are frozen!" in words_of(found)
    assert "A drop does not show" in words_of(found)
    assert not list(project.iterdir())


def test_a_lesson_needs_no_logs(rework):
    add(rework)
    assert LINE in rework("lesson", "list").stdout


def test_a_terminal_asks_for_what_was_left_out(rework, review, said, project, terminal):
    first = said("one", 5, "That is wrong: why edit the first migration?")
    answers = "\n".join([LINE, "migration", "y", ""])
    rework("lesson", "add", "--from", "one:5", "--to", project / "CLAUDE.md", input=answers)
    assert review()["lessons"][0]["before"] == [first]
    assert (project / "CLAUDE.md").read_text(encoding="utf-8") == f"## Lessons\n\n- {LINE}\n"


@pytest.mark.parametrize(
    ("point", "other", "words"),
    [
        ("Stop editing the migrations, they are old", "Leave that migration be", "migrations"),
        ("古いマイグレーションは変えないで", "またマイグレーションを変えた", "マイグレーション"),
        ("마이그레이션을 고치지 마세요", "또 마이그레이션이 바뀌었네", "마이그레이션"),
    ],
)
def test_the_words_proposed_are_those_that_other_sessions_share(rework, said, point, other, words):
    source = said("one", 5, point)
    said("two", 6, other)
    rework("lesson", "add", LINE, "--from", f"one:{source['line']}")
    assert json.loads(stored())["lessons"][0]["watch"] == [words]


def test_lessons_are_edited_and_retired(rework, review, said):
    wrong, missed = said("one", 5, "A data migration, please"), said("two", 6, "Not that file!")
    add(rework)
    verdicts = "--exclude", f"one:{wrong['line']}", "--include", f"two:{missed['line']}"
    rework("lesson", "edit", 1, "--text", "Add a new one.", *verdicts)
    assert [(each["text"], each["before"]) for each in review()["lessons"]] == [
        ("Add a new one.", [missed])
    ]
    rework("lesson", "retire", 1)
    assert review()["lessons"] == []
    assert "Add a new one." in rework("lesson", "list").stdout


def test_a_point_that_recurs_is_called_out_until_it_stops(rework, review, said, project, tmp_path):
    said("before", 5, "Leave the migration alone")
    said("pasted", 11, "See this:\n```\nrunning migration 7\n```")
    said("elsewhere", 11, "Leave the migration alone", folder=tmp_path / "blog")
    again = said("again", 12, "You edited the migration again")
    (project / "CLAUDE.md").write_text(f"# Rules\n* {LINE}\n", encoding="utf-8")
    add(rework)
    found = review()
    assert found["lessons"][0]["relapses"] == [again]
    assert "It is in CLAUDE.md, and still came up once" in words_of(found)
    assert "content guard" in words_of(found)
    [finding] = findings(rework)
    assert finding["id"] == "lesson:1"
    assert "migration" not in finding["summary"]  # A webhook is sent the summary.

    said("later", 25)
    assert findings(rework) == []


@pytest.mark.parametrize("place", ["shop/CLAUDE.md", "feedback"])
def test_only_sessions_that_began_after_the_writing_were_told(
    rework, review, said, monkeypatch, place
):
    said("untold", 11, "Leave the migration alone")
    told = said("told", 15, "Leave the migration alone")
    monkeypatch.setattr(keeping, "now", lambda: datetime(2026, 1, 13).astimezone())
    rework("hooks", "install")
    (State().folder / CHANGES).unlink()  # As if they had been installed long ago.
    add(rework, "--to", place, "--yes")
    rework("lesson", "edit", 1, "--text", LINE.replace("old", "older"), "--yes")
    assert review()["lessons"][0]["relapses"] == [told]
    rework("lesson", "undo")
    rework("lesson", "undo")
    assert "no longer told" in words_of(review())


def test_the_timeline_has_instructions_memory_models_and_lessons(rework, review, keep, home):
    memory = str(home / ".claude/projects/shop/memory/MEMORY.md")
    first = session("one", WORK, ("Leave the migration", "AGENTS.md"), ("Note it", memory))
    second = session("two", WORK, ("Thanks", "docs/memory/notes.md"), at="12T12:00")
    keep(first)
    [path] = keep(second)
    records = [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]
    for record in records:
        if record["type"] == "assistant":
            record["message"]["model"] = "newer-model"
    path.write_text("".join(json.dumps(record) + "\n" for record in records), encoding="utf-8")
    add(rework)
    found = review()
    kinds = [each["kind"] for each in found["timeline"]]
    assert kinds == ["instructions", "memory", "lesson", "model"]
    card = page_of(found).select_one("#lessons").get_text()
    assert "wrote to its memory file MEMORY.md" in card
    assert "newer-model" in card
    assert found["timeline"][0]["lines"] == ["-old", "+new"]
    assert page_of(found).select_one("#timeline ins").string == "+ new"


def test_a_dismissal_lasts_while_the_repeat_grows(rework, review, said):
    prompts = [said(f"s{day}", day, text) for day, text in enumerate(CHANGELOG, 5)]
    assert review()["repeats"] == []  # Nothing is guessed without a model.
    suggest(prompts, "update changelog")
    assert [each["prompts"] for each in review()["repeats"]] == [prompts]
    rework("lesson", "dismiss", "update changelog")
    suggest([*prompts, said("s9", 9, "And update the changelog")], "update changelog")
    assert review()["repeats"] == []
    rework("lesson", "dismiss", "update changelog", "--undo")
    assert len(review()["repeats"][0]["prompts"]) == 4
    rework("lesson", "add", "Keep the changelog.", "--watch", "changelog")
    assert review()["repeats"] == []


def test_one_key_says_i_keep_saying_this(rework, review, said):
    prompts = [said("one", 5, "Not the migration!"), said("two", 6, "Why edit migrations?")]
    assert review()["repeats"] == []
    dialogue = DeliveryDialogue(Review(Study.find(personal_folder())))
    question = dialogue.question
    dialogue.press("k")
    assert dialogue.question is question
    assert [each["prompts"] for each in review()["repeats"]] == [prompts]
    rework("lesson", "dismiss", "{}:{}".format(*question.complaint.position))
    assert review()["repeats"] == []


def test_forget_leaves_nothing_of_a_session(rework, review, said, monkeypatch):
    prompts = [said("doomed5", 5, CHANGELOG[0]), said("s6", 6, CHANGELOG[1])]
    review()
    suggest(prompts, "update changelog")
    source = said("doomed", 9, "Mind the zeppelin")
    rework("lesson", "dismiss", "update changelog")
    rework("lesson", "add", LINE, "--from", f"doomed:{source['line']}")
    assert "doomed" in stored()
    assert "zeppelin" in stored()
    monkeypatch.chdir(personal_folder())
    rework("forget", "doomed", "doomed5")
    assert "doomed" not in stored()
    assert "zeppelin" not in stored()
    assert review()["lessons"][0]["text"] == LINE


def test_a_lesson_is_private(rework, review, said, monkeypatch, tmp_path):
    said("one", 5, f"<b>migration</b> with {SECRET} \x1b[31m")
    shown = rework("lesson", "add", "<script>zeppelin</script>", "--watch", "migration").stdout
    page = page_of(review())
    assert not page.find("script")
    assert "<b>migration</b>" in page.get_text()
    assert SECRET not in shown + str(page)
    assert "\x1b" not in shown
    monkeypatch.chdir(personal_folder())
    rework("export", tmp_path / "bundle.zip")
    with zipfile.ZipFile(tmp_path / "bundle.zip") as bundle:
        assert not any(b"zeppelin" in bundle.read(name) for name in bundle.namelist())
    holders = [p for p in Path().rglob("*.*") if p.is_file() and b"zeppelin" in p.read_bytes()]
    assert {path.parts[:2] for path in holders} == {("data", "private")}


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (("add", LINE), "no terminal"),
        (("add", " ", "--watch", "x"), "one line"),
        (("add", "x" * 501, "--watch", "x"), "one line"),
        (("add", "x", "--watch", " , "), "needs a word"),
        (("add", "x", "--watch", "x", "--date", "0001-01-01"), "year 1"),
        (("add", "x", "--from", "nowhere:3"), "No prompt"),
        (("add", LINE, "--watch", "migration"), "lesson 1 already"),
        (("edit", 7, "--text", "x"), "no lesson 7"),
        (("write", 1, "--to", "setup.py", "--yes"), "no Markdown"),
        (("write", 1, "--to", "gone/CLAUDE.md", "--yes"), "no folder"),
        (("dismiss", "nothing"), "No repeat"),
        (("undo",), "nothing to undo"),
    ],
)
def test_bad_input_gets_one_line_and_changes_nothing(rework, words, cause):
    add(rework)
    before = stored()
    [line] = rework("lesson", *words, fails=True).stderr.splitlines()
    assert cause in line
    assert stored() == before


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('{"format": 2, "lessons": 1}', "newer"),
        ('{"format": 1, "l', "damaged"),
        (
            '{"format": 1, "lessons": [{"number": 1, "text": "x", "watch": [], '
            '"added_at": "0001-01-01T00:00:00Z"}]}',
            "in the year 1",
        ),
    ],
)
def test_a_file_that_cannot_be_read_is_left_alone(rework, content, cause):
    add(rework)
    lessons_path(Study.find(personal_folder())).write_text(content, encoding="utf-8")
    assert cause in rework("lesson", "add", "x", "--watch", "x", fails=True).stderr
    assert stored() == content
