import gzip
import json
import os
import subprocess
import sys
import unicodedata
from dataclasses import replace
from datetime import date
from pathlib import Path

import duckdb
import pytest
import zstandard
from hypothesis import given, settings
from hypothesis import strategies as st

from rework.errors import ReworkError
from rework.logs.events import Log
from rework.logs.invented import InventedLog
from rework.store.archive import update, workers
from rework.store.ingest import ingest
from rework.store.manifest import Selection
from tests.logs import rollouts
from tests.store.studies import everything, files_of, fork_of, new_study, rows, session, session_ids


def test_the_first_run_finds_own_logs_and_tells_of_their_deletion(rework, study, home):
    path = session().save(home / ".claude/projects/shop")
    path.write_bytes(path.read_bytes() + b'{"type": "hologram"}\n{"broken\n')
    first = rework("ingest")
    assert "1 new session" in first.stdout
    assert "30 days" in first.stderr and "cleanupPeriodDays" in first.stderr
    assert "1 damaged" in first.stderr and "hologram 1" in first.stderr
    assert "\x1b" not in first.output and "\r" not in first.output
    assert rework("ingest").output == "Ingested: 1 unchanged log.\n"
    assert rows(
        study, "select contributor, project, lines, steps, prompts, edits from sessions"
    ) == [("me", "/invented/shop", 8, 3, 1, 1)]


def test_a_run_that_finds_nothing_new_loads_no_heavy_library(study, logs):
    ingest(study, [session().save(logs)])
    script = (
        "import sys; from rework.cli import rework;"
        "rework(['ingest', sys.argv[1]], standalone_mode=False);"
        "sys.exit(bool({'duckdb', 'polars', 'rich', 'tree_sitter'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", script, logs], check=False).returncode == 0


FORMS = {
    "s1.jsonl.gz": gzip.compress,
    "s1.jsonl.zst": zstandard.compress,
    "full.jsonl": bytes,
    "my logs/한글 [1]/s1.jsonl": lambda data: b"\xef\xbb\xbf" + data.replace(b"\n", b"\r\n"),
    "powershell/s1.jsonl": lambda data: data.decode().encode("utf-16"),
}


def test_every_saved_form_gives_the_events_of_the_clean_one(study, logs, tmp_path):
    ingest(study, [session().save(logs)])
    clean = everything(study, ["events", "responses"])
    for number, (name, save) in enumerate(FORMS.items()):
        path = tmp_path / str(number) / name
        path.parent.mkdir(parents=True)
        path.write_bytes(save(session().to_bytes()))
        other = new_study(tmp_path / f"it's a=b [{number}] 연구")
        ingest(other, [tmp_path / str(number)])
        assert everything(other, clean) == clean, name


@pytest.mark.posix("links")
def test_odd_files_cost_only_themselves(rework, study, logs):
    session().save(logs)
    (logs / "loop").symlink_to(logs)
    (logs / "dangling.jsonl").symlink_to(logs / "gone")
    (logs / "cut.jsonl.gz").write_bytes(gzip.compress(session("s2").to_bytes())[:-30])
    (logs / "journal.jsonl").write_text('{"type": "started"}\n', encoding="utf-8")
    said = rework("ingest", logs).stderr
    assert session_ids(study) == ["s1"]
    assert "dangling.jsonl was not read" in said
    assert "cannot be unpacked" in said
    assert "journal.jsonl is not a session log" in said


def test_an_unreadable_file_is_named_and_tried_again(study, logs, monkeypatch):
    path = session().save(logs)

    def denied(path):
        raise PermissionError(13, "Permission denied", str(path))

    with monkeypatch.context() as patch, pytest.raises(ReworkError, match="Permission denied"):
        patch.setattr(workers, "open_log", denied)
        ingest(study, [path])
    assert len(ingest(study, [path]).added) == 1


def test_long_texts_keep_their_rows_whole_and_in_order(study, logs):
    lengths = [3 << 20, 9, 9 << 20]
    log = session()
    for length in lengths:
        log.say("x" * length)
    ingest(study, [log.save(logs)])
    said = rows(study, "select length(text) from events where text like 'xx%' order by line")
    assert said == [(length,) for length in lengths]


def test_numbers_and_dates_out_of_range_do_not_stop_a_run(study, logs):
    log = session().say("Huge.", tokens=10**30)
    log.entries[0]["timestamp"] = "2026-13-45T99:00:00.000Z"
    ingest(study, [log.save(logs)])
    assert rows(study, "select steps, prompts from sessions") == [(4, 1)]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["../ana"], "No session log under {logs}"),
        (["../nowhere"], "nowhere does not exist"),
        (["../table.jsonl"], "table.jsonl is not a session log"),
        ([], "No session log under {home}"),
    ],
)
def test_a_run_without_logs_says_where_it_looked(rework, study, logs, home, arguments, message):
    Path("../table.jsonl").write_text('{"a": 1}\n', encoding="utf-8")
    said = rework("ingest", *arguments, fails=True).stderr
    assert message.format(logs=logs, home=home) in said and said.count("\n") == 1


def test_each_path_is_a_contributor_and_each_log_has_one(study, tmp_path):
    for id, folder in {"a": "x/ana", "b": "y/ana", "c": "bo/.claude/projects"}.items():
        session(id).save(tmp_path / folder / "shop")
    session("a").save(tmp_path / "y/ana/copy")
    report = ingest(study, [tmp_path / p for p in ("y/ana", "bo/.claude/projects", "x/ana")])
    session("d").save(tmp_path / "bo/.claude/projects/shop")
    ingest(study, [tmp_path / "bo"])
    query = "select session_id, contributor from sessions order by all"
    assert report.duplicates == 1
    assert rows(study, query) == [("a", "ana"), ("b", "y/ana"), ("c", "bo"), ("d", "bo")]

    ingest(study, [tmp_path / "bo"], contributor="Bo")
    session("e").save(tmp_path / "bo")
    ingest(study, [tmp_path / "bo"])
    assert rows(study, query)[2:] == [("c", "Bo"), ("d", "Bo"), ("e", "Bo")]


@pytest.mark.parametrize(
    ("selection", "taken"),
    [
        (Selection(projects=("shop",)), ["new", "old"]),
        (Selection(projects=("/invented/shop-*",)), ["other"]),
        (Selection(excluded=("SHOP",)), ["other"]),
        (Selection(excluded=("old.jsonl",)), ["new", "other"]),
        (Selection(since=date(2026, 2, 1)), ["new"]),
    ],
)
def test_a_selection_chooses_what_comes_in(study, logs, selection, taken):
    session("old").save(logs)
    session("new", start="2026-02-01T00:00:00Z").save(logs)
    session("other", cwd="/invented/shop-admin").save(logs)
    ingest(study, [logs], selection=selection)
    assert session_ids(study) == taken
    assert sorted(path.name for path in study.private.glob("archive/*/*")) == [
        f"{id}.jsonl.zst" for id in taken
    ]
    assert not ingest(study, [logs]).added
    assert len(ingest(study, [logs], afresh=True).added) == 3 - len(taken)


@pytest.mark.parametrize(
    ("pattern", "excludes"),
    [("shop", False), ("logs", True), ("/shop/logs", True), ("한글", True), ("*.JSONL", True)],
)
def test_a_bare_name_excludes_nothing_above_the_given_folder(pattern, excludes):
    place = Path("/shop/logs")
    path = place / unicodedata.normalize("NFD", "한글/s1.jsonl")
    assert Selection(excluded=(pattern,)).excludes(path, place) is excludes


def test_a_project_can_be_named_as_its_log_folder_is():
    log = Log("s1", None, "claude-code", project="/invented/my.shop")
    assert Selection(projects=("-invented-my-shop",)).takes(log)


def test_a_subagent_follows_its_session_in_or_out(study, logs):
    session("in").save(logs)
    session("in", agent_id="a1", cwd="/invented/elsewhere").save(logs)
    session("out", cwd="/invented/secret").save(logs)
    session("out", agent_id="a2").save(logs)
    ingest(study, [logs], selection=Selection(projects=("shop",)))
    assert rows(study, "select session_id, agent_id from logs order by all") == [
        ("in", "a1"),
        ("in", None),
    ]


def test_a_summary_that_cannot_be_made_does_not_fail_the_ingest(rework, study, logs, monkeypatch):
    def full(study):
        raise duckdb.IOException("No space left")

    monkeypatch.setattr("rework.registration.rules.find_registration", full)
    assert "cannot be said yet: No space left" in rework("ingest", session().save(logs)).stderr


def test_a_dry_run_writes_nothing(rework, study, logs):
    session().save(logs)
    before = files_of(study.root)
    assert "/invented/shop" in rework("ingest", logs, "--dry-run").stdout
    assert files_of(study.root) == before and not study.private.exists()


def test_the_published_and_the_example_study_refuse_logs(rework, study, logs, monkeypatch):
    session().save(logs)
    with pytest.raises(ReworkError, match="rework init"):
        ingest(replace(study, is_published=True), [logs])
    assert not study.private.exists()
    ingest(new_study(study.root, is_example=True), [logs])
    assert "rework init" in rework("ingest", logs, fails=True).stderr


def test_a_study_that_lies_under_a_given_folder_keeps_its_archive(study, logs):
    invented = session("invented").save(logs)
    ingest(new_study(logs / "try", is_example=True), [invented])
    invented.unlink()
    session("real").save(logs / "data" / "private")
    ingest(study, [logs])
    assert rows(study, "select session_id from sessions") == [("real",)]


@pytest.fixture(scope="module")
def tangle(tmp_path_factory):
    """Three folders with a fork, a replaying subagent, a copy and two rival versions."""
    root = tmp_path_factory.mktemp("tangle")
    original = session("original")
    original.save(root / "a")
    original.save(root / "b")
    fork_of(original, "fork").prompt("More").edit("src/cart.py").save(root / "b")
    replay = InventedLog("original", agent_id="aside").prompt("By the way")
    replay.respond({"type": "text", "text": "Done."}, id="msg-original-6").save(root / "a")
    session("rival").say("One more.").save(root / "b")
    session("rival").prompt("Other").say("Longer.").save(root / "c")
    reference = new_study(root / "study")
    ingest(reference, [root / name for name in "abc"], workers=1)
    return root, everything(reference)


@settings(max_examples=4)
@given(order=st.permutations("abc"), task_bytes=st.sampled_from([1, 5000]))
def test_the_store_does_not_depend_on_file_order_or_batches(
    tangle, tmp_path_factory, order, task_bytes
):
    root, expected = tangle
    study = new_study(tmp_path_factory.mktemp("study"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(workers, "TASK_BYTES", task_bytes)
        patch.setattr(update, "SEGMENT_BYTES", 8000)
        ingest(study, [root / name for name in order])
    assert everything(study) == expected


def test_the_store_does_not_depend_on_workers_locale_or_time_zone(tangle, study):
    root, expected = tangle
    script = (
        "from rework.store.archive import workers; workers.TASK_BYTES = 1;"
        "from rework.cli import main; main()"
    )
    folders = [root / name for name in "cab"]
    subprocess.run(
        [sys.executable, "-c", script, "ingest", "--workers", "2", *folders],
        env=os.environ | {"TZ": "Pacific/Kiritimati", "LC_ALL": "C", "PYTHONUTF8": "0"},
        check=True,
    )
    assert everything(study) == expected


def test_a_codex_thread_in_several_files_is_one_log(study, home):
    thread = "01b00003-0000-7000-8000-000000000003"

    def save(folder, name, turn, pack=bytes):
        records = (rollouts.header(thread), *rollouts.turn(f"turn-{turn}", 110 * turn))
        data = "\n".join(map(json.dumps, records)).encode()
        (home / ".codex" / folder).mkdir(parents=True)
        (home / ".codex" / folder / f"rollout-{name}").write_bytes(pack(data))
        return data

    first = save(
        "archived_sessions", f"2026-01-05T09-00-00-{thread}.jsonl.zst", 1, zstandard.compress
    )
    ingest(study)
    second = save("sessions/2026/01/06", f"2026-01-06T09-00-00-{thread}_{thread[::-1]}.jsonl", 2)
    report = ingest(study)
    assert (len(report.updated), report.duplicates, report.warnings) == (1, 0, [])
    assert rows(study, "select session_id, prompts from sessions") == [(thread, 2)]
    [copy] = study.private.glob("archive/*/*")
    assert zstandard.open(copy).read() == first + b"\n" + second


def test_a_study_is_not_called_feasible_where_no_rule_could_pass(rework, logs, monkeypatch):
    def summary(folder, work):
        rework("init", folder)
        for number in range(40):
            log = session(f"s{number}").prompt("And").prompt("More")
            for _ in range(40):
                work(log)
            log.save(logs)
        with monkeypatch.context() as patch:
            patch.chdir(folder)
            return rework("ingest", logs).stdout

    idle = summary("idle", lambda log: log.prompt("Hm").prompt("Hm"))
    assert "No rule is likely to pass" in idle and "feasible" not in idle
    assert "A study is feasible if" in summary("busy", lambda log: log.read("a.py").edit("a.py"))


def test_a_script_gets_a_large_studys_summary_only_if_it_asks(rework, logs, monkeypatch):
    monkeypatch.setattr("rework.cli.ingest.SUMMARY_SESSIONS", 1)
    rework("init", "mine")
    monkeypatch.chdir("mine")
    assert "Eligible" in rework("ingest", session("a").save(logs)).stdout
    assert "Eligible" not in rework("ingest", session("b").save(logs)).stdout
    assert "Eligible" in rework("ingest", logs, "--summary").stdout
