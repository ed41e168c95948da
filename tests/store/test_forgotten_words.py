"""After `forget`, no file under the home folder but the source logs holds a planted word."""

import json
import zipfile
from datetime import UTC, datetime, timedelta

import duckdb
import pytest
import zstandard

from rework import changes
from rework.logs.invented import InventedLog
from rework.loop.hooks.ending import take_stock
from rework.loop.state import State
from rework.review.review import Review
from rework.store.archive.screening import Screener
from rework.store.folders import as_log_folder
from rework.store.ingest import catch_up, ingest
from rework.store.labels.files import read_labels, save_labels
from rework.store.labels.label import Label
from rework.store.lessons import read_lessons
from rework.study import Study, personal_folder
from tests.logs import rollouts
from tests.store.studies import fork_of, new_study, rows, session_ids

PLANTED = "No, that is wrong: rename the quokka ledger"
YESTERDAY = (datetime.now(UTC) - timedelta(days=1)).isoformat()


def holding(home, word):
    def content(path):
        if path.suffix == ".parquet":
            return repr(duckdb.read_parquet(str(path)).fetchall()).encode()
        if path.suffix == ".zip":
            return b"".join(map((packed := zipfile.ZipFile(path)).read, packed.namelist()))
        return zstandard.open(path).read() if path.suffix == ".zst" else path.read_bytes()

    sources = (home / ".claude/projects", home / ".codex", home / ".config")
    files = (p for p in home.rglob("*") if p.is_file() and not any(map(p.is_relative_to, sources)))
    names = {path: path.relative_to(home).as_posix() for path in files}
    return sorted(
        name for path, name in names.items() if word.encode() in name.encode() + content(path)
    )


def work(id, cwd="/invented/shop", words=PLANTED):
    log = InventedLog(id, cwd, YESTERDAY).prompt(words).edit("cart.py").say("Done.")
    return log.prompt("Go on").shell("make", f"{words} failed", is_error=True).say("It fails.")


def save(home, log):
    return log.save(home / ".claude/projects" / as_log_folder(log.cwd))


def prompts(study):
    return rows(study, "select session_id, line, text from events where is_prompt order by all")


@pytest.fixture
def study(home, monkeypatch):
    study = new_study(home / "study")
    monkeypatch.chdir(study.root)
    return study


@pytest.mark.parametrize("by", ["path", "name"])
def test_a_project_goes_from_the_loops_files_and_stays_out(
    rework, study, home, tmp_path, by, monkeypatch
):
    project = tmp_path.resolve() / "wombat"
    project.mkdir()
    (project / "CLAUDE.md").write_text("The quokka is ours.\n", encoding="utf-8")
    (config := home / ".config/rework/config.toml").parent.mkdir(parents=True)
    feed = f'[feed]\nprojects = ["wombat", "shop"]\noutput = {json.dumps(str(home / "feed.html"))}'
    config.write_text(f"[audit]\ntoolerr = 0\n{feed}\n", encoding="utf-8")
    logs = [work("doomed-one", project.as_posix()), work("kept-one", words="Mend the cart, please")]
    ingest(study, [save(home, log).parent.parent for log in logs])
    catch_up(new_study(personal_folder()))
    logs.append(work("never-ingested", project.as_posix(), "The quokka was never taken in"))

    def run_the_loop():
        for log in logs:
            take_stock(log.session_id, save(home, log))
        rework("feed", "--refresh")

    run_the_loop()
    with monkeypatch.context() as patch:
        patch.chdir(project)
        (State().folder / "weekly.log").write_text(rework("audit", fails=True).stdout, "utf-8")
    State().record_fault("scope", f"{project / 'a.py'} cannot be read")
    changes.apply(State(), {(project / "CLAUDE.md").as_posix(): b"More\n"}, "A lesson.")
    changes.apply(State(), {"CLAUDE.md": b"Be brief.\n"}, "Another.")
    assert len(holding(home, "quokka")) > 8

    rework("forget", "--project", project if by == "path" else "wombat")
    assert holding(home, "quokka") == holding(home, "wombat") == holding(home, "doomed") == []
    assert "feed.html" in holding(home, "Mend the cart")
    run_the_loop()
    rework("audit", "--since", YESTERDAY[:10], fails=True)
    assert holding(home, "quokka") == holding(home, "wombat") == []
    rework("audit", "undo")

    for root in (study.root, personal_folder()):
        monkeypatch.chdir(root)
        rework("ingest", "--include-forgotten", "--no-summary")
    run_the_loop()
    assert "feed.html" in holding(home, "quokka")


def forked(original, id="the-fork"):
    fork = fork_of(original, id).prompt("Now the basket").edit("basket.py").say("Done too.")
    return fork.add("custom-title", customTitle="Quokka work (fork)").add(
        "last-prompt", lastPrompt=PLANTED
    )


@pytest.mark.parametrize("is_forked_later", [False, True])
def test_a_fork_loses_what_it_copied_and_keeps_its_own(rework, study, home, is_forked_later):
    original = work("original-one")
    take_stock("original-one", save(home, original))
    fork = forked(original)
    own = [("the-fork", original.line + 1, "Now the basket")]
    if not is_forked_later:
        take_stock("the-fork", save(home, fork))
    catch_up(study)
    if not is_forked_later:
        save_labels(study, [Label("the-fork", "normal")])
    rework("forget", "original-one")
    assert holding(home, "uokka") == []
    assert is_forked_later or (prompts(study) == own and list(read_labels(study)) == ["the-fork"])

    own.append(("the-fork", fork.line + 1, "And more"))
    take_stock("the-fork", save(home, fork.prompt("And more").say("Fine.")))
    save(home, fork_of(original, "a-bare-copy"))
    for rebuild in (False, True):
        assert not ingest(study, [home / ".claude"], rebuild=rebuild).unreadable
        assert holding(home, "uokka") == [] and prompts(study) == own

    ingest(study, include_forgotten=True)
    assert ("the-fork", 1, PLANTED) in prompts(study)


def test_forgetting_a_fork_leaves_its_original_whole(rework, study, home):
    save(home, original := work("original-one"))
    save(home, forked(original))
    catch_up(study)
    assert "original-one" in rework("forget", "the-fork").stderr
    ingest(study, rebuild=True)
    assert [text for _, _, text in prompts(study)] == [PLANTED, "Go on"]
    assert holding(home, "basket") == []


@pytest.mark.parametrize("was_forgotten_before", [False, True])
def test_a_codex_fork_loses_the_copy_that_no_event_shows(
    rework, study, home, monkeypatch, was_forgotten_before
):
    def turn(number, words):
        said = rollouts.message("user_message", message=words)
        return [rollouts.started(f"t{number}"), said, rollouts.say("Done"), rollouts.tokens(number)]

    parent = [rollouts.header("parent-thread"), *turn(1, PLANTED)]
    header = rollouts.header(
        "fork-thread", forked_from_id="parent-thread", subagent_history_start_ordinal=6
    )
    compacted = rollouts.record("compacted", {"replacement_history": [{"text": f"> {PLANTED}"}]})
    fork = [header, *parent, *turn(2, "Now the basket"), compacted]
    (folder := home / ".codex/sessions").mkdir(parents=True)
    for name, entries in {"parent": parent, "fork": fork}.items():
        lines = (json.dumps(entry | {"ordinal": n}) + "\n" for n, entry in enumerate(entries))
        (folder / f"{name}.jsonl").write_text("".join(lines), encoding="utf-8")
    catch_up(study)
    if was_forgotten_before:  # By a release that left forks alone.
        with monkeypatch.context() as patch:
            patch.setattr(Screener, "is_fork", lambda *_: False)
            rework("forget", "parent-thread")
        assert not ingest(study, [folder], rebuild=True).unreadable
    rework("forget", "parent-thread")
    assert holding(home, "quokka") == []
    assert prompts(study) == [("fork-thread", 8, "Now the basket")]


def test_a_lesson_that_quotes_the_session_goes_with_its_backups(rework, study, home):
    save(home, work("doomed-one"))
    catch_up(study)
    rework("lesson", "add", "Rename the quokka ledger.", "--watch", "quokka")
    for text in (b"- Rename the quokka ledger.\n", b"- Rename the quokka ledger.\n- More.\n"):
        changes.apply(State(), {(home / "notes.md").as_posix(): text}, "A lesson.")
    assert "notes.md" in rework("forget", "doomed-one").stderr
    assert holding(home, "quokka") == ["notes.md"]


def test_a_lessons_line_and_a_feed_go_wherever_they_were_written(rework, study, home):
    for log in (work("doomed-one"), work("kept-one", "/invented/blog", "Mend the cart, please")):
        save(home, log)
    catch_up(study)
    (instructions := home / ".claude/CLAUDE.md").write_text("Be brief.\n", encoding="utf-8")
    for line in ("Rename the quokka ledger.", "Run the tests before you commit."):
        rework("lesson", "add", line, "--watch", line.split()[2], "--to", instructions, "--yes")
    for project in ("shop", "blog"):
        rework("feed", "--project", project, "--output", home / f"{project}.html")
    rework("forget", "doomed-one")
    assert holding(home, "quokka") == []
    assert "blog.html" in holding(home, "Mend the cart")
    assert all(kept in instructions.read_text("utf-8") for kept in ("Be brief.", "Run the tests"))


@pytest.mark.parametrize("fate", ["taken", "undone", "edited"])
def test_a_skill_goes_with_its_prompts_unless_it_was_edited(rework, home, fate):
    request = "Review the quokka ledger for security holes, dead code and missing tests in #{}"
    for number in range(4):
        save(home, work(f"doomed-{number}", words=request.format(120 + number)))
    rework("review", "--no-open")
    [action] = Review(Study.find(personal_folder())).advice.actions
    undo = action.remedies[0]().apply()
    [skill] = home.glob(".claude/skills/*/SKILL.md")
    if fate == "undone":
        undo()
    if fate == "edited":
        skill.write_bytes(skill.read_bytes() + b"Mine.\n")
    said = rework("forget", "--project", "shop").stderr
    assert holding(home, "quokka") == [skill.relative_to(home).as_posix()] * (fate == "edited")
    assert skill.parent.exists() == (fate == "edited")
    assert fate == "undone" or str(skill) in said


def test_the_claim_check_passes_over_a_forgotten_session(rework, study, home):
    task = {"prompt": "Fix a.py"}
    save(home, work("doomed-one").call("Task", task, "I fixed it.", details={"agentId": "a1"}))
    catch_up(study)
    assert json.loads(rework("claims", "--json").stdout)["reports"] == 1
    rework("forget", "doomed-one")
    assert json.loads(rework("claims", "--json").stdout)["reports"] == 0


def test_a_log_without_an_id_does_not_share_its_files_name(rework, study, home, tmp_path):
    log = work("acme merger notes")
    for record in log.entries:
        del record["sessionId"]
    path = log.save(tmp_path / "logs")
    ingest(study, [path])
    [id] = session_ids(study)
    path.write_bytes(b"\n" + path.read_bytes())
    ingest(study, [path], rebuild=True)
    assert "acme" not in id and session_ids(study) == [id]
    rework("forget", id)
    assert ingest(study, [path]).left_out == 1


def test_what_was_forgotten_or_excluded_outlasts_the_manifest(rework, study, home):
    save(home, work("doomed-one"))
    save(home, work("kept-one", words="Mend the cart, please"))
    save(home, work("excluded-one", "/invented/acme", "Mend the customer's cart"))
    rework("ingest", "--exclude", "acme", "--no-summary")
    rework("forget", "doomed-one")
    (study.private / "manifest.json").unlink()
    ingest(study)
    assert session_ids(study) == ["kept-one"]


def test_an_id_that_an_earlier_release_took_from_a_file_stays(rework, study, tmp_path, monkeypatch):
    log = work("acme-notes")
    for record in log.entries:
        del record["sessionId"]
    with monkeypatch.context() as patch:
        patch.setattr(Screener, "rename", lambda *_: False)
        ingest(study, [log.save(tmp_path / "logs")])
    ingest(study, [tmp_path / "logs"], rebuild=True)
    assert session_ids(study) == ["acme-notes"]
    assert "acme-notes" in rework("export", tmp_path / "bundle.zip").stderr


def test_a_session_that_only_the_hooks_saw_can_be_forgotten(rework, home):
    take_stock("doomed-one", save(home, work("doomed-one")))
    assert holding(home, "quokka")
    rework("forget", "doomed-one")
    assert holding(home, "quokka") == []


def test_a_lesson_stays_while_another_session_says_the_same(rework, study, home):
    save(home, work("doomed-one"))
    save(home, work("kept-one", words="Once more: rename the quokka ledger"))
    catch_up(study)
    rework("lesson", "add", "Rename the quokka ledger.", "--watch", "quokka")
    rework("forget", "doomed-one")
    assert [lesson.text for lesson in read_lessons(study).active] == ["Rename the quokka ledger."]
