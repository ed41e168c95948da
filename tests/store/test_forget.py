import duckdb
import pytest
import zstandard

from rework.errors import ReworkError
from rework.store.bundles.export import export
from rework.store.bundles.tables import refresh_tables
from rework.store.forget import forget
from rework.store.ingest import ingest
from rework.store.labels.files import Label, read_labels, save_labels
from tests.store.studies import files_of, new_study, session, session_ids


def mentions(study, word):
    """The files of a study whose name or decoded content has the word."""

    def content(path):
        if path.suffix == ".parquet":
            return repr(duckdb.read_parquet(str(path)).fetchall()).encode()
        return zstandard.open(path).read() if path.suffix == ".zst" else path.read_bytes()

    files = (path for path in study.root.rglob("*") if path.is_file())
    return [path for path in files if word.encode() in path.name.encode() + content(path)]


def test_a_forgotten_session_leaves_no_trace_and_stays_out(rework, study, logs):
    session("doomed-session").save(logs)
    session("doomed-session", agent_id="a1").save(logs)
    session("kept", start="2026-01-06T09:00:00Z").save(logs)
    ingest(study, [logs])
    session("doomed-session").say("It grew.").save(logs)
    ingest(study, [logs])
    labels = [Label("doomed-session", "normal"), Label("kept", "normal")]
    save_labels(study, labels, notes={"doomed-session": "A note"})
    refresh_tables(study)
    sources = files_of(logs)

    assert "Would forget doomed-session" in rework("forget", "doomed-s", "--dry-run").stdout
    assert len(mentions(study, "doomed")) > 10
    rework("forget", "doomed-s")
    assert mentions(study, "doomed") == []
    assert list(read_labels(study)) == session_ids(study) == ["kept"]
    assert files_of(logs) == sources

    assert ingest(study, [logs]).left_out == 2
    assert mentions(study, "doomed") == []
    assert len(ingest(study, [logs], include_forgotten=True).added) == 2


def test_a_forgotten_project_takes_no_new_session_either(study, logs):
    session("a", cwd="/invented/secret").save(logs / "-invented-secret")
    session("b").save(logs)
    ingest(study, [logs])
    with pytest.raises(ReworkError, match="matches 2 projects"):
        forget(study, projects=["invented"])
    with pytest.raises(ReworkError, match="No session or project"):
        forget(study, ["b", "typo"])
    assert forget(study, projects=["secret"]) == ["a"]
    session("c", cwd="/invented/secret").save(logs)
    ingest(study, [logs])
    assert session_ids(study) == ["b"] and mentions(study, "secret") == []


def test_a_pooled_session_can_be_forgotten(study, logs, tmp_path):
    session("doomed").save(logs)
    session("kept", start="2026-01-06T09:00:00Z").save(logs)
    ingest(other := new_study(tmp_path / "other"), [logs])
    save_labels(other, [Label("doomed", "normal")])
    export(other, tmp_path / "bundle.zip")
    ingest(study, [tmp_path / "bundle.zip"])
    forget(study, ["doomed"])
    ingest(study, [tmp_path / "bundle.zip"])
    assert session_ids(study) == ["kept"] and mentions(study, "doomed") == []
