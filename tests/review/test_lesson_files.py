"""A lesson changes a person's files only on their yes, and can put them back."""

import json
from pathlib import Path

import pytest

from rework.loop.hooks.feedback import TEMPLATE, told_entries
from rework.loop.hooks.settings import FeedbackSettings
from rework.review.lessons import keeping
from rework.study import Study

LINE = "Never edit an old migration."
FILE = Path("CLAUDE.md")


@pytest.fixture(autouse=True)
def lesson(home, tmp_path):
    keeping.keep(Study.create(tmp_path), keeping.new_lesson(LINE, ["migration"], None))


def write(rework, *words, to=FILE, **options):
    return rework("lesson", "write", 1, "--to", to, *words, **options)


def test_without_a_yes_nothing_is_written(rework, monkeypatch):
    assert f"+ - {LINE}" in write(rework).stdout
    monkeypatch.setattr("rework.cli.lesson.has_terminal", lambda: True)
    write(rework, input="\n")
    assert not FILE.exists()


@pytest.mark.parametrize(
    ("before", "after", "encoding"),
    [
        ("# Café", "# Café\n\n## Lessons\n\n- {}\n", "utf-8"),
        ("# Café\r\n", "# Café\r\n\r\n## Lessons\r\n\r\n- {}\r\n", "utf-8-sig"),
        ("# Café\n", "# Café\n\n## Lessons\n\n- {}\n", "cp1252"),
        ("## Lessons\n- Old\n\n## Style\n", "## Lessons\n- Old\n- {}\n\n## Style\n", "utf-8"),
        ("```\n## Lessons\n```\n", "```\n## Lessons\n```\n\n## Lessons\n\n- {}\n", "utf-8"),
    ],
)
def test_the_file_keeps_its_form_and_undo_gives_back_its_bytes(rework, before, after, encoding):
    FILE.write_bytes(before.encode(encoding))
    write(rework, "--yes")
    write(rework, "--yes")
    assert FILE.read_bytes() == after.format(LINE).encode(encoding)
    rework("lesson", "undo")
    assert FILE.read_bytes() == before.encode(encoding)


def test_undo_removes_a_new_file_but_spares_later_edits(rework):
    write(rework, "--yes")
    FILE.write_text("Mine", encoding="utf-8")
    assert "has changed since" in rework("lesson", "undo", fails=True).stderr
    assert FILE.read_text(encoding="utf-8") == "Mine"
    rework("lesson", "undo", "--force")
    assert not FILE.exists()


@pytest.mark.posix("links")
def test_a_link_stays_a_link(rework):
    Path("AGENTS.md").write_text("# Shop\n", encoding="utf-8")
    FILE.symlink_to("AGENTS.md")
    write(rework, "--yes")
    assert FILE.is_symlink()
    assert LINE in Path("AGENTS.md").read_text(encoding="utf-8")


def test_editing_and_retiring_change_only_the_lessons_line(rework):
    write(rework, "--yes")
    FILE.write_text(FILE.read_text(encoding="utf-8") + "- Mine\n", encoding="utf-8")
    rework("lesson", "edit", 1, "--text", "Add a new one.")
    assert LINE in FILE.read_text(encoding="utf-8")
    rework("lesson", "edit", 1, "--text", "Add a new one.", "--yes")
    assert FILE.read_text(encoding="utf-8") == "## Lessons\n\n- Add a new one.\n- Mine\n"
    rework("lesson", "retire", 1, "--yes")
    assert FILE.read_text(encoding="utf-8") == "## Lessons\n\n- Mine\n"


@pytest.fixture
def feedback(home, rework):
    rework("hooks", "install")
    (home / ".claude/feedback.md").unlink(missing_ok=True)
    return home / ".claude/feedback.md"


def told(feedback):
    return [
        how for _, how in told_entries(feedback.read_text(encoding="utf-8"), FeedbackSettings())
    ]


def entries(names, title="## {}"):
    return TEMPLATE + "".join(f"\n{title.format('Note')}\nHow to apply: {each}\n" for each in names)


@pytest.mark.parametrize("title", ["## {}", "### {}", "**{}**", "- {}"])
def test_a_fourth_feedback_entry_displaces_the_one_chosen(rework, feedback, title):
    feedback.write_text(entries("abc", title), encoding="utf-8")
    refused = write(rework, "--yes", to="feedback", fails=True)
    assert "has to give way" in refused.stderr
    assert told(feedback) == ["c", "b", "a"]
    write(rework, "--yes", "--pause", 2, to="feedback")
    assert told(feedback) == [LINE, "c", "a"]
    rework("lesson", "retire", 1, "--yes")
    assert told(feedback) == ["c", "a"]


def test_the_audit_says_which_entries_were_displaced_by_hand(rework, feedback):
    def displaced():
        found = json.loads(rework("audit", "--json").stdout)["findings"]
        return [each["evidence"] for each in found if each["id"] == "feedback:displaced"]

    feedback.write_text("## One\n## Two\n## Three\n## Four\n", encoding="utf-8")
    assert displaced() == [["One"]]
    feedback.write_text("## One\n## Two (paused)\n## Three\n## Four\n", encoding="utf-8")
    assert displaced() == []
