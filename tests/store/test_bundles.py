import hashlib
import json
import shutil
import zipfile
from pathlib import Path

import duckdb
import pytest

from rework.errors import ReworkError
from rework.logs.invented import InventedLog
from rework.store.archive.sources import find
from rework.store.bundles import checking
from rework.store.bundles.export import export
from rework.store.bundles.tables import refresh_tables
from rework.store.ingest import ingest
from rework.store.labels.files import read_labels, save_labels
from rework.store.labels.label import Label
from rework.study import Study
from tests.store.studies import everything, files_of, fork_of, new_study, rows, session, session_ids

LABEL = Label("s1", "rework", "defect", "minor", 1, False, 6, "model-a")


def plant_canaries(folder):
    """A session with the word in every place where a log holds free text."""
    log = InventedLog("s2", cwd="/home/canary/canary-shop", start="2026-01-06T13:37:00Z")
    log.prompt("Implement the following plan:\ncanary.py\nread the transcript at: /c/canary.jsonl")
    log.prompt("Fix canary/canary.py\nScope: canary/**").approved_plan("Edit src/canary.canary")
    log.read("canary/canary.py", offset="canary").write("C:\\canary\\canary.md", "canary " * 9)
    log.shell("sed -n /canary/p canary.txt > /canary/out", "canary").say("canary")
    log.call("mcp__canary__canary", {"canary": "canary"}, "canary", is_error=True)
    log.call("Agent", {"prompt": "canary"}, details={"agentId": "canary"})
    log.rejected_edit("canary.py", "canary").add("canary")
    log.add("custom-title", customTitle="canary")
    subagent = session("s2", agent_id="canary", cwd=log.cwd)
    for record in log.entries + subagent.entries:
        record |= {"version": "2.1.canary", "gitBranch": "canary"}
        if record["type"] == "assistant":
            record["message"] |= {"model": "claude-canary", "id": f"canary-{record['uuid']}"}
    log.save(folder)
    subagent.save(folder)


@pytest.fixture(scope="module")
def sharer(tmp_path_factory):
    """A study with its tables written and a bundle beside it. Tests leave it as it is."""
    root = tmp_path_factory.mktemp("sharer")
    session().save(root / "canary")
    fork_of(session(), "s3").say("More.").save(root / "canary")
    plant_canaries(root / "canary")
    study = new_study(root / "study")
    ingest(study, [root / "canary"])
    save_labels(study, [LABEL, Label("s2", "normal", labelled_by="Canary")], notes={"s1": "canary"})
    refresh_tables(study)
    export(study, root / "bundle.zip")
    return study


@pytest.fixture
def bundle(sharer):
    return sharer.root.parent / "bundle.zip"


def readable(path):
    """A file's bytes, and for a table its decoded values too."""
    values = duckdb.read_parquet(str(path)).fetchall() if path.suffix == ".parquet" else ""
    return path.read_bytes().lower() + repr(values).lower().encode()


def test_no_canary_time_or_salt_reaches_git_or_a_bundle(sharer, bundle, tmp_path):
    shutil.unpack_archive(bundle, tmp_path)
    committed = [path for path in sharer.root.rglob("*") if sharer.private not in path.parents]
    files = [path for path in (*committed, *tmp_path.iterdir()) if path.is_file()]
    salt = json.loads((sharer.private / "manifest.json").read_bytes())["salt"].encode()
    assert b"canary" in readable(next(sharer.private.glob("segments/*/events.parquet")))
    assert len(files) == 21
    for path in files:
        for secret in (b"canary", b"cart", b"datetime.datetime", salt):
            assert secret not in readable(path), path


def test_paths_are_hashed_part_by_part_and_differently_in_each_study(sharer, study, logs):
    ingest(study, [session().read("src/other.py").save(logs)])
    query = "select file from touches where session_id = 's1' order by line"
    [(read,), (edited,), (other,)] = rows(study, query, shareable=True)
    assert [(read,)] == rows(study, "select path from planned_paths", shareable=True)
    assert read == edited and read != other and read.split("/")[0] == other.split("/")[0]
    assert (read,) not in rows(sharer, query, shareable=True)


def test_a_bundle_gives_the_rows_and_labels_of_its_logs_and_counts_once(
    rework, sharer, bundle, study
):
    assert "3 new sessions" in rework("ingest", bundle).stdout
    assert "0 new sessions" in rework("ingest", shutil.copy(bundle, "again.zip")).stdout
    assert "0 new sessions" in rework("ingest", sharer.data).stdout
    assert everything(study, shareable=True) == everything(sharer, shareable=True)
    assert read_labels(study) == read_labels(sharer)
    assert rows(study, "select distinct has_text, title from sessions") == [(False, None)]


def test_own_logs_come_before_a_bundle_and_a_bundle_can_be_named(bundle, study, logs):
    ingest(study, [bundle], contributor="bo")
    ingest(study, [session().save(logs).parent])
    query = "select session_id, contributor, has_text from sessions order by all"
    assert rows(study, query) == [("s1", "ana", True), ("s2", "bo", False), ("s3", "bo", False)]
    assert rows(study, "select count(*) from events where session_id = 's1'") == [(6,)]
    assert len(rows(study, "select distinct contributor from sessions", shareable=True)) == 2


def test_a_later_bundle_updates_sessions_and_labels_but_no_answer_of_ones_own(
    study, logs, tmp_path
):
    other = new_study(tmp_path / "other")
    session("s2").save(logs)
    for name, log, answer in (
        ("1.zip", session(), "unsure"),
        ("2.zip", session().say("+"), "normal"),
    ):
        ingest(other, [log.save(logs).parent])
        save_labels(other, [Label("s1", answer), Label("s2", answer)])
        export(other, tmp_path / name)
        ingest(study, [tmp_path / name])
        if name == "1.zip":
            save_labels(study, [Label("s2", "exclude")])
    assert rows(study, "select lines from sessions order by session_id") == [(7,), (6,)]
    assert [label.label for label in read_labels(study).values()] == ["normal", "exclude"]


def test_export_is_byte_stable_and_says_what_it_holds(
    rework, sharer, bundle, tmp_path, monkeypatch
):
    monkeypatch.chdir(sharer.root)
    shutil.copy(bundle, tmp_path / "again.zip")
    result = rework("export", tmp_path / "again.zip")
    assert (tmp_path / "again.zip").read_bytes() == bundle.read_bytes()
    assert "events.parquet" in result.stdout and "could still be inferred" in result.stdout


@pytest.mark.parametrize("at_once", [1, 2, 3])
def test_events_sorted_in_slices_keep_their_order(sharer, tmp_path, monkeypatch, at_once):
    monkeypatch.setattr("rework.store.bundles.export.SORTED_SESSIONS", at_once)
    export(sharer, tmp_path / "sliced.zip")
    shutil.unpack_archive(tmp_path / "sliced.zip", tmp_path)
    sliced, whole = (
        duckdb.read_parquet(str(folder / "events.parquet")).fetchall()
        for folder in (tmp_path, sharer.tables)
    )
    assert sliced == whole != []


def test_export_replaces_nothing_but_a_bundle(rework, study, tmp_path):
    with zipfile.ZipFile(tmp_path / "photos.zip", "w") as photos:
        photos.writestr("cat.jpg", "")
    for target in (tmp_path / "photos.zip", "data/study.toml", "data"):
        assert "is not a bundle" in rework("export", target, fails=True).stderr


def test_an_empty_study_exports_nothing(rework, study):
    assert "rework ingest" in rework("export", "out.zip", fails=True).stderr
    assert not refresh_tables(study) and list(files_of(study.root)) == ["data/study.toml"]


def test_a_clone_reads_the_tables_and_keeps_them_when_it_adds_logs(sharer, tmp_path, logs):
    assert not refresh_tables(sharer)
    shutil.copytree(sharer.root, tmp_path / "clone", ignore=shutil.ignore_patterns("private"))
    clone = Study.find(tmp_path / "clone")
    assert everything(clone, shareable=True) == everything(sharer, shareable=True)
    assert not refresh_tables(clone) and not clone.private.exists()
    ingest(clone, [session("s4").save(logs)])
    assert refresh_tables(clone)
    shutil.rmtree(clone.private)
    assert session_ids(clone) == ["s1", "s2", "s3", "s4"]


def test_clones_and_bundles_are_found_in_a_folder(sharer, bundle, study, tmp_path):
    clone = tmp_path / "collected/clone"
    shutil.copytree(sharer.root, clone, ignore=shutil.ignore_patterns("private"))
    (clone / "data/ledger.jsonl").write_bytes(b"{}")
    shutil.copy(bundle, clone.parent / "BO.ZIP")
    (clone.parent / "._BO.ZIP").write_bytes(b"macOS")
    assert find(study, [clone]).bundles == [clone / "data/tables"]
    assert find(study, [clone.parent]).bundles == [clone.parent / "BO.ZIP", clone / "data/tables"]
    session().save(clone.parent)
    assert find(study, [clone.parent]).bundles == find(Study(clone), [clone]).bundles == []


def test_a_rebuild_drops_a_pooled_bundle_that_was_damaged(bundle, study):
    ingest(study, [bundle])
    next(study.private.glob("bundles/*/events.parquet")).unlink()
    with pytest.raises(ReworkError, match="--rebuild"):
        session_ids(study)
    assert "ingest it again" in ingest(study, rebuild=True).warnings[0]
    assert session_ids(study) == []


def test_whatever_a_log_holds_its_export_is_taken(study, logs, tmp_path):
    log = session("odd\x07" + "x" * 300, cwd="C:\\Users\\x").say("Few.", tokens=-5)
    log.say("Many.", tokens=2**63 - 1).read("..//a/./b", offset=-3).call("", {})
    log.edit("a.py", details={"structuredPatch": [{"oldStart": -2, "newStart": -2, "lines": []}]})
    log.entries[0]["timestamp"] = "0001-01-01T00:00:00+14:00"
    (logs / "full.jsonl").write_bytes(log.to_bytes())
    ingest(other := new_study(tmp_path / "other"), [logs])
    export(other, tmp_path / "collected/odd.zip")
    ingest(study, [tmp_path / "collected"])
    assert everything(study, shareable=True) == everything(other, shareable=True)


def test_a_bundle_zipped_again_by_hand_is_taken(bundle, study):
    with (
        zipfile.ZipFile(bundle) as old,
        zipfile.ZipFile("re.zip", "w", zipfile.ZIP_DEFLATED) as new,
    ):
        new.writestr("__MACOSX/bundle/._bundle.json", "")
        for name in old.namelist():
            data = old.read(name)
            is_text = not name.endswith(".parquet")
            new.writestr(f"bundle/{name}", data.replace(b"\n", b"\r\n") if is_text else data)
    ingest(study, ["re.zip"])
    assert len(session_ids(study)) == 3


def sealed(files, **changes):
    """The files with true checksums, so that only what they hold can give them away."""
    digests = {n: hashlib.sha256(d).hexdigest() for n, d in files.items() if n != "bundle.json"}
    contents = json.loads(files["bundle.json"]) | {"files": digests} | changes
    return files | {"bundle.json": json.dumps(contents).encode()}


def rewritten(table, query):
    def change(files):
        Path("../old.parquet").write_bytes(files[f"{table}.parquet"])
        duckdb.sql(f"copy (with old as (from '../old.parquet') {query}) to '../new.parquet'")
        return sealed(files | {f"{table}.parquet": Path("../new.parquet").read_bytes()})

    return change


FAULTS = {
    "checksum": lambda files: files | {"events.parquet": files["touches.parquet"]},
    "is missing": lambda files: {n: d for n, d in files.items() if n != "labels.csv"},
    "has no bundle.json": lambda files: {"s1.jsonl": b"{}"},
    "bundle.json is damaged": lambda files: files | {"bundle.json": b"[1"},
    "damaged": lambda files: sealed(files | {"events.parquet": b"PAR1 not a table"}),
    "'../escaped' leads outside": lambda files: files | {"../escaped": b""},
    "'/escaped' leads outside": lambda files: files | {"/escaped": b""},
    "leads outside": lambda files: files | {"C:\\escaped": b""},
    "unexpected file": lambda files: files | {"notes.txt": b""},
    "too large for its packed size": lambda files: files | {"events.parquet": bytes(2 << 20)},
    "too large .the limit": lambda files: files | {"events.parquet": bytes(4 << 20)},
    "format version 99": lambda files: sealed(files | {"a.parquet": b""}, format=99),
    "invented sessions": lambda files: sealed(files, is_example=True),
    "columns of the allow-list": rewritten("events", "select *, 'Hi' as text from old"),
    "value in tool": rewritten("events", "select * replace ('<b>' as tool) from old"),
    "value in step": rewritten("touches", "select * replace (-1 as step) from old"),
    "lacks a value": rewritten("sessions", "select * replace (null::bigint as lines) from old"),
    "a session twice": rewritten("sessions", "from old union all from old"),
    "does not list": rewritten("events", "select * replace ('s9' as session_id) from old"),
    "outside the log": lambda files: sealed(
        files | {"labels.csv": b"session_id,label,discovery_line\ns1,rework,99\n"}
    ),
}


@pytest.mark.parametrize("message", FAULTS)
def test_a_bad_bundle_is_refused_and_changes_nothing(bundle, study, message, monkeypatch):
    monkeypatch.setattr(checking, "MAX_BYTES", 3 << 20)
    with zipfile.ZipFile(bundle) as good:
        files = {name: good.read(name) for name in good.namelist()}
    with zipfile.ZipFile("../bad.zip", "w", zipfile.ZIP_DEFLATED) as bad:
        for name, data in FAULTS[message](files).items():
            bad.writestr(name, data)
    with pytest.raises(ReworkError, match=message):
        ingest(study, ["../bad.zip"])
    assert list(files_of(study.root)) == ["data/study.toml"]
    assert not list(study.root.parent.rglob("escaped"))


def test_a_cut_bundle_stops_the_whole_command(rework, bundle, study, logs, tmp_path):
    (tmp_path / "cut.zip").write_bytes(bundle.read_bytes()[:-100])
    said = rework("ingest", bundle, session().save(logs), tmp_path / "cut.zip", fails=True).stderr
    assert "damaged" in said and session_ids(study) == []
