import errno
import json
import os
import shutil
import signal
import stat
import subprocess
import sys
import threading
from contextlib import suppress

import pytest
import zstandard

from rework.errors import ReworkError
from rework.files import write_atomically
from rework.logs.invented import InventedLog
from rework.store import manifest as manifests
from rework.store.archive import segments, update
from rework.store.database import connect
from rework.store.ingest import ingest
from rework.store.labels.files import save_labels
from rework.store.labels.label import Label
from rework.study import Study
from tests.store.studies import everything, files_of, new_study, rows, session, session_ids


def archived(study):
    copies = study.private.glob("archive/*/*")
    return sorted(zstandard.open(path).read() for path in copies)


def lines(study):
    return rows(study, "select lines, (select max(line) from events) from sessions")


def label(study):
    save_labels(study, [Label("s1", "rework", discovery_line=6)])


def test_a_session_outlives_its_source_and_a_newer_normalizer_redoes_it(study, home, monkeypatch):
    path = session().save(home / ".claude/projects/shop")
    ingest(study)
    before = everything(study, ["events", "touches"])
    path.unlink()
    monkeypatch.setattr("rework.store.archive.update.NORMALIZER_VERSION", 99)
    monkeypatch.setattr("rework.store.archive.workers.NORMALIZER_VERSION", 99)
    assert ingest(study).redone == 1
    assert rows(study, "select normalizer_version, contributor from sessions") == [(99, "me")]
    assert everything(study, before) == before
    assert archived(study) == [session().to_bytes()]


def test_the_store_is_private_and_sources_are_only_read(study, logs):
    path = session().save(logs)
    before = files_of(logs), path.stat().st_mtime_ns
    ingest(study, [logs])
    assert (files_of(logs), path.stat().st_mtime_ns) == before
    for entry in (study.private, *study.private.rglob("*")):
        assert os.name == "nt" or not stat.S_IMODE(entry.stat().st_mode) & 0o077, entry


def test_a_log_that_grew_is_updated_even_from_half_a_line(study, logs):
    grown = session().prompt("More").say("Yes.").to_bytes()
    (logs / "s1.jsonl").write_bytes(grown[:-20])
    ingest(study, [logs])
    label(study)
    (logs / "s1.jsonl").write_bytes(grown)
    report = ingest(study, [logs])
    assert (len(report.updated), report.warnings) == (1, [])
    assert lines(study) == [(8, 8)]
    assert archived(study) == [grown]


@pytest.mark.parametrize(("is_labelled", "served"), [(True, 6), (False, 3)])
def test_a_log_that_shrank_keeps_what_a_label_points_to(study, logs, is_labelled, served):
    log = session()
    log.save(logs)
    ingest(study, [logs])
    if is_labelled:
        label(study)
    del log.entries[3:]
    log.save(logs)
    assert "shrank or was rewritten" in ingest(study, [logs]).warnings[0]
    assert lines(study) == [(served, served)]
    assert archived(study) == [log.to_bytes(), session().to_bytes()]


def test_a_labelled_log_that_was_rewritten_longer_stays_as_labelled(study, logs):
    session().save(logs)
    ingest(study, [logs])
    label(study)
    session(start="2026-03-01T09:00:00Z").say("More.").save(logs)
    ingest(study, [logs])
    ingest(study, [logs], rebuild=True)
    assert lines(study) == [(6, 6)]


def test_a_broken_label_file_stops_no_ingest_and_loses_no_line(study, logs):
    ingest(study, [session().save(logs)])
    (study.data / "labels.csv").write_text("session_id,label\ns1,rewrok\n", encoding="utf-8")
    InventedLog("s1").prompt("Anew").save(logs)
    ingest(study, [logs])
    assert lines(study) == [(6, 6)] and len(archived(study)) == 2


def test_one_session_id_with_two_contents_serves_the_longest(study, logs):
    session().say("More.").save(logs / "a")
    session(cwd="/invented/other").save(logs / "b")
    assert "logs that differ" in ingest(study, [logs]).warnings[0]
    assert lines(study) == [(7, 7)]
    assert len(archived(study)) == 2
    assert ingest(study, [logs], rebuild=True).warnings == []


def test_an_earlier_copy_of_a_log_is_no_rival(study, logs):
    session().save(logs / "a")
    session().say("More.").save(logs / "b")
    assert ingest(study, [logs]).warnings == []
    assert lines(study) == [(7, 7)]


def test_an_open_notebook_keeps_its_snapshot_and_blocks_nothing(study, logs):
    session().save(logs)
    ingest(study, [logs])
    with connect(study) as notebook:
        session().say("More.").save(logs)
        ingest(study, [logs])
        assert notebook.sql("select max(line) from events").fetchall() == [(6,)]
    assert lines(study) == [(7, 7)]


def test_small_and_superseded_segments_do_not_pile_up(study, logs, monkeypatch):
    monkeypatch.setattr(segments, "_MAX_SMALL_SEGMENTS", 2)
    monkeypatch.setattr(manifests, "GRACE_SECONDS", 0)
    for id in "abc":
        ingest(study, [session(id).save(logs)])
    assert len(list(study.private.glob("segments/*"))) == 1
    assert rows(study, "select count(*), count(distinct session_id) from steps") == [(9, 3)]


def test_lost_tables_and_a_lost_manifest_are_rebuilt_from_the_archive(study, logs):
    ingest(study, [session().save(logs)])
    before = everything(study, ["events"])
    shutil.rmtree(study.private / "segments")
    with pytest.raises(ReworkError, match="rework ingest"):
        connect(study)
    ingest(study, [logs])
    assert everything(study, before) == before

    (study.private / "manifest.json").write_bytes(b'{"form')
    with pytest.raises(ReworkError, match="is damaged"):
        connect(study)
    (study.private / "manifest.json").unlink()
    ingest(study, [study.private / "archive"])
    assert everything(study, before) == before


def test_a_lost_or_damaged_copy_is_archived_again_from_its_source(study, logs):
    ingest(study, [session().save(logs)])
    shutil.rmtree(study.private / "archive")
    ingest(study, [logs])
    assert archived(study) == [session().to_bytes()]
    next(study.private.glob("archive/*/*")).write_bytes(b"damaged")
    ingest(study, [logs], rebuild=True)
    assert archived(study) == [session().to_bytes()]


@pytest.mark.parametrize("command", [["export", "my.zip"], ["digest"]])
def test_a_table_damaged_in_its_middle_is_named_and_rebuilt(rework, study, logs, command):
    ingest(study, [session().save(logs)])
    with next(study.private.glob("segments/*/events.parquet")).open("r+b") as table:
        table.seek(4)
        table.write(b"\xff" * 600)
    assert "rework ingest --rebuild" in rework(*command, fails=True).stderr
    rework("ingest", "--rebuild")
    rework(*command)


def test_a_log_that_is_lost_for_good_does_not_keep_the_store_shut(study, logs):
    ingest(study, [session("lost").save(logs), session("kept").save(logs)])
    shutil.rmtree(study.private / "segments")
    next(study.private.glob("archive/*/lost*")).unlink()
    assert "Session lost has lost a log" in ingest(study, rebuild=True).warnings[0]
    assert session_ids(study) == ["kept"]


def test_a_rebuild_without_a_path_looks_for_no_logs(study, home):
    session().save(home / ".claude/projects/shop")
    assert not ingest(study, rebuild=True).added


def test_a_newer_store_is_refused_by_name(rework, study, logs):
    ingest(study, [session().save(logs)])
    (study.private / "manifest.json").write_text(json.dumps({"format": 2}), encoding="utf-8")
    for command in (["ingest", logs], ["sql", "from sessions"], ["forget", "s1"]):
        assert "format version 2" in rework(*command, fails=True).stderr


@pytest.fixture
def interrupted(study, logs, tmp_path):
    """A store with a log that has grown and one that is new, and what it should come to hold."""
    ingest(study, [session().save(logs).parent])
    session().say("More.").save(logs)
    session("s2").save(logs)
    ingest(reference := new_study(tmp_path / "reference"), [logs])
    return everything(reference, ["sessions", "events"])


def test_a_full_disk_at_any_write_leaves_a_store_that_the_next_run_completes(
    study, logs, interrupted, monkeypatch
):
    failures = 0
    while True:  # Each run gets one write further than the last.
        budget = iter(range(failures))

        def sync(descriptor, budget=budget):
            if next(budget, None) is None:
                raise OSError(errno.ENOSPC, "No space left on device")

        monkeypatch.setattr(os, "fsync", sync)
        try:
            ingest(study, [logs])
            break
        except ReworkError as error:
            assert "No space left on device); nothing is lost" in str(error)
            failures += 1
            assert lines(study) == [(6, 6)]
            assert session().to_bytes() in archived(study)
    assert failures >= 7
    assert everything(study, interrupted) == interrupted
    assert len(archived(study)) == 2


KILLED = """
import os, sys
from rework.store.ingest import ingest
from rework.study import Study
replace, left = os.replace, iter(range(int(sys.argv[2])))
os.replace = lambda *paths: os._exit(9) if next(left, None) is None else replace(*paths)
ingest(Study.find(), [sys.argv[1]])
"""


@pytest.mark.slow
def test_a_kill_at_any_rename_leaves_a_store_that_the_next_run_completes(study, logs, interrupted):
    kills = 0
    while subprocess.run([sys.executable, "-c", KILLED, logs, str(kills)], check=False).returncode:
        kills += 1
        assert kills < 10 and lines(study) == [(6, 6)]
    assert kills >= 4
    assert everything(study, interrupted) == interrupted
    assert not list(study.private.glob("drafts")) + list(study.private.glob(".*.tmp"))


def test_each_segment_is_kept_as_soon_as_it_is_whole(study, logs, monkeypatch):
    def stop(done, total):
        if done == total:
            raise KeyboardInterrupt

    session("a").save(logs)
    session("b").save(logs)
    monkeypatch.setattr("rework.store.archive.workers.TASK_BYTES", 1)
    monkeypatch.setattr(update, "SEGMENT_BYTES", 1)
    with pytest.raises(KeyboardInterrupt):
        ingest(study, [logs], progress=stop)
    assert session_ids(study) == ["a"]


def test_a_second_ingest_waits_for_the_first(study, logs, tmp_path):
    is_waiting = threading.Event()
    second = threading.Thread(
        target=ingest,
        args=(study, [session("b").save(tmp_path / "bo")]),
        kwargs={"notify": lambda _: is_waiting.set()},
    )

    def start_second(done, total):
        second.start()
        assert is_waiting.wait(60)

    ingest(study, [session("a").save(logs)], progress=start_second)
    second.join()
    assert session_ids(study) == ["a", "b"]


def test_archived_logs_are_mentioned_until_a_lost_manifest_has_them_again(rework, study, logs):
    ingest(study, [session("a").save(logs)])
    (study.private / "manifest.json").unlink()
    advice = f"`rework ingest {study.private / 'archive'}`"
    assert advice in rework("ingest", fails=True).stderr
    for _ in range(2):
        assert advice in " ".join(ingest(study, [session("b").save(logs)]).warnings)
    assert ingest(study, [study.private / "archive"]).warnings == []
    assert session_ids(study) == ["a", "b"]


def test_on_windows_a_file_is_replaced_once_its_reader_has_let_go(tmp_path, monkeypatch):
    replace, refusals = os.replace, iter(range(2))

    def replace_unless_open(draft, path):
        if next(refusals, None) is not None:
            raise PermissionError(errno.EACCES, "Access is denied")
        replace(draft, path)

    monkeypatch.setattr(os, "replace", replace_unless_open)
    monkeypatch.setattr(sys, "platform", "win32")
    write_atomically(tmp_path / "manifest.json", "new")
    assert files_of(tmp_path) == {"manifest.json": b"new"}


@pytest.mark.slow
@pytest.mark.skipif(os.name == "nt", reason="signals a process group")
def test_ctrl_c_at_any_moment_prints_no_traceback_and_loses_nothing(rework, logs, tmp_path):
    for id in "abcd":
        session(id).say("x" * 5_000_000).save(logs)
    rework("init", "study")
    # The script says when Python itself has started, which no program can hasten.
    script = "from rework.__main__ import main; print(flush=True); main()"
    command = [sys.executable, "-c", script, "ingest", "--rebuild", "--workers", "2", logs]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    for delay in (0.02 * 1.4**number for number in range(40)):
        with subprocess.Popen(command, cwd="study", process_group=0, **pipes) as process:
            process.stdout.readline()
            with suppress(subprocess.TimeoutExpired):
                process.wait(delay)
                break
            os.killpg(process.pid, signal.SIGINT)
            said = process.stdout.read().decode()
        assert "Traceback" not in said and "Error" not in said, (delay, said)
    assert process.returncode == 0
    assert session_ids(Study.find(tmp_path / "study")) == list("abcd")
