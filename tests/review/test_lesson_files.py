"""A lesson changes a person's files only on their yes, and can put them back."""

import json
from pathlib import Path

import pytest

from rework.loop.hooks.feedback import TEMPLATE, told_entries
from rework.loop.hooks.occasion import FeedbackSettings
from rework.review.lessons import keeping
from rework.store.lessons import read_lessons
from rework.study import Study
from tests.review import places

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


@pytest.mark.parametrize("case", places.CASES.values(), ids=places.CASES)
def test_the_line_goes_where_it_is_read_or_nothing_is_kept(rework, home, tmp_path, case):
    places.lay_out(case, home, project := tmp_path / "shop")
    rework("ingest")
    before = places.contents(tmp_path)
    places.add(rework, case, project)
    after = places.contents(tmp_path)
    changed = {name for name in after if after[name] != before.get(name)}
    assert changed == {f"shop/{name}" for name in case.changed or ()}
    assert all(places.SENT.encode() in after[name] for name in changed)
    assert len(read_lessons(Study.find(tmp_path)).lessons) == 1 + bool(changed)


def test_retiring_spares_the_persons_own_identical_line(rework):
    FILE.write_text("# Shop\n", encoding="utf-8")
    write(rework, "--yes")
    own = f"# Rules\n\n- {LINE}\n"
    FILE.write_text(own + FILE.read_text(encoding="utf-8"), encoding="utf-8")
    rework("lesson", "retire", 1, "--yes")
    assert FILE.read_text(encoding="utf-8") == own + "# Shop\n"
    assert "retired" in write(rework, "--yes", fails=True).stderr


def test_retiring_spares_the_same_line_in_an_example(rework):
    FILE.write_text(example := f"```\n- {LINE}\n", encoding="utf-8")
    write(rework, "--yes")
    rework("lesson", "retire", 1, "--yes")
    assert FILE.read_text(encoding="utf-8").endswith(example)
    assert FILE.read_text(encoding="utf-8").count(LINE) == 1


def test_a_file_made_for_lessons_goes_with_the_last_of_them(rework):
    write(rework, "--yes")
    rework("lesson", "add", "Use pnpm.", "--watch", "npm", "--to", FILE, "--yes")
    for number in (1, 2):
        rework("lesson", "retire", number, "--yes")
    assert not FILE.exists()


def test_a_rewording_that_passes_a_clients_limit_is_refused(rework):
    (file := Path("AGENTS.md")).write_text("Filler. " * 4085, encoding="utf-8")
    write(rework, "--yes", to=file)
    before = file.read_bytes()
    rework("lesson", "edit", 1, "--text", f"{LINE} {'Add a new one. ' * 9}", "--yes", fails=True)
    assert file.read_bytes() == before


def test_a_line_that_the_files_encoding_would_garble_is_refused(rework):
    FILE.write_bytes(before := "# Café\n".encode("cp1252"))
    rework("lesson", "add", "Évite ça.", "--watch", "x", "--to", FILE, "--yes", fails=True)
    assert FILE.read_bytes() == before


def test_a_line_stays_while_another_lesson_stands_on_it(rework):
    write(rework, "--yes")
    rework("lesson", "add", LINE, "--watch", "schema", "--to", FILE, "--yes")
    rework("lesson", "retire", 1, "--yes")
    assert FILE.read_text(encoding="utf-8").count(LINE) == 1


def test_a_hard_link_stays_one(rework):
    FILE.write_text("# Shop\n", encoding="utf-8")
    (twin := Path("AGENTS.md")).hardlink_to(FILE)
    for command in (("write", 1, "--to", FILE), ("retire", 1)):
        rework("lesson", *command, "--yes")
        assert twin.samefile(FILE)
    assert twin.read_text(encoding="utf-8") == "# Shop\n"


def test_feedback_is_refused_while_no_hook_gives_it(rework):
    rework("hooks", "install", "--context-notice")
    assert "hooks install" in write(rework, "--yes", to="feedback", fails=True).stderr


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


def test_lessons_above_the_files_text_share_a_heading_that_goes_with_them(rework):
    before = b"Build with:\n```\nmake\n"  # The end lies in a fence.
    FILE.write_bytes(before)
    write(rework, "--yes")
    rework("lesson", "add", "Use pnpm.", "--watch", "pnpm", "--to", FILE, "--yes")
    assert FILE.read_bytes().count(b"## Lessons") == 1
    for number in (1, 2):
        rework("lesson", "retire", number, "--yes")
    assert FILE.read_bytes() == before
