import shutil

import duckdb
import pytest
import zstandard

from rework.errors import ReworkError
from rework.store import forget as forgetting
from rework.store.bundles.export import export
from rework.store.bundles.tables import refresh_tables
from rework.store.forget import forget
from rework.store.ingest import ingest
from rework.store.labels.answers import Answer, read_answers, save_answers
from rework.store.labels.files import read_labels, replace_label, save_labels
from rework.store.labels.label import Label
from tests.store.studies import everything, files_of, new_study, session, session_ids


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
    study.derived.mkdir(exist_ok=True)
    (study.derived / "page.html").write_bytes(b"doomed")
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
    with pytest.raises(ReworkError, match="No session matches"):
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


FOLDERS = {
    "root": "/code/acme",
    "api": "/code/acme/api",
    "admin": "/code/acme-admin",
    "other": "/old/code/acme",
    "odd": "/code/Étude [2]",
}


def work_in(study, logs, **folders):
    for id, folder in folders.items():
        session(id, cwd=folder).save(logs)
    ingest(study, [logs])


def test_a_project_is_not_taken_for_a_session(rework, study, logs):
    work_in(study, logs, a="/code/shop")
    assert "--project" in rework("forget", "shop", fails=True).stderr
    assert session_ids(study) == ["a"]


@pytest.mark.parametrize(
    ("pattern", "removed", "later", "is_kept_out"),
    [
        ("/code/acme", ["api", "root"], "/code/acme/web", True),
        ("/code/acme/", ["api", "root"], "/new/code/acme", False),
        ("acme/api", ["api"], "/code/acme/api/v2", True),
        ("acme/api", ["api"], "/code/acme/web", False),
        ("/code/acme/*", ["api"], "/code/acme/web", True),
        ("acme-*", ["admin"], "/code/acme-admin/ui", True),
        ("/code/e\u0301tude [2]", ["odd"], "/code/Étude [2]/part", True),
        # Before any of its sessions is in.
        ("Globex", [], "/clients/globex/api", True),
        ("globex", [], "/clients/globex-2", False),
        ("/clients/*", [], "/clients/globex", True),
        ("c:\\clients", [], "C:\\Clients\\globex", True),
        ("-clients-globex", [], "/clients/globex", True),
    ],
)
def test_a_project_is_its_folder_and_all_below(study, logs, pattern, removed, later, is_kept_out):
    work_in(study, logs, **FOLDERS)
    assert forget(study, projects=[pattern]) == removed
    work_in(study, logs, later=later)
    expected = {*FOLDERS, "later"} - {*removed, "later" * is_kept_out}
    assert set(session_ids(study)) == expected
    assert mentions(study, "globex") == [] or not is_kept_out


@pytest.mark.parametrize("pattern", ["acme", "code", "", "/", "~", "glob*x"])
def test_what_is_in_doubt_removes_nothing(study, logs, pattern):
    work_in(study, logs, **FOLDERS)
    with pytest.raises(ReworkError):
        forget(study, projects=[pattern])
    assert len(session_ids(study)) == len(FOLDERS)


def test_the_home_folder_is_a_project_without_all_below_it(study, logs, home):
    work_in(study, logs, a=str(home), b=str(home / "shop"))
    assert forget(study, projects=["~"]) == ["a"]
    work_in(study, logs, c=str(home), d=str(home / "blog"))
    assert session_ids(study) == ["b", "d"]


def test_a_project_that_was_kept_out_can_be_let_in(study, logs):
    forget(study, projects=["acme"])
    work_in(study, logs, a="/code/acme/api")
    assert session_ids(study) == []
    ingest(study, [logs], include_forgotten=True)
    work_in(study, logs, b="/code/acme/web")
    assert session_ids(study) == ["a", "b"]


@pytest.fixture
def doomed(study, logs):
    """A study with a labelled session to forget, and its tables written."""
    work_in(study, logs, **{"doomed-session": "/code/a", "kept": "/code/b"})
    labels = [Label("doomed-session", "normal"), Label("kept", "normal")]
    save_labels(study, labels, notes={"doomed-session": "A note"})
    save_answers(study, [Answer("doomed-session", 1, True)])
    refresh_tables(study)
    return study


def test_what_could_not_be_deleted_is_not_called_forgotten(rework, doomed):
    with pytest.MonkeyPatch.context() as patch:  # Permissions do not bind a root user.
        patch.setattr(shutil, "rmtree", lambda *_, **__: None)
        result = rework("forget", "doomed-s", fails=True)
    assert "could not be deleted" in result.stderr and "Forgot" not in result.stdout
    assert "Forgot doomed-session" in rework("forget", "doomed-s").stdout
    assert mentions(doomed, "doomed") == []


@pytest.mark.parametrize("words", [("doomed-s",), ("--project", "/code/a*")])
@pytest.mark.parametrize("step", ["compact", "manifests.empty_trash", "write_tables_folder"])
def test_a_run_that_was_cut_short_is_finished_by_the_next(rework, doomed, step, words):
    def stop(*_, **__):
        raise ReworkError("Stopped.")

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(f"{forgetting.__name__}.{step}", stop)
        rework("forget", *words, fails=True)
    assert "Forgot doomed-session" in rework("forget", *words).stdout
    assert mentions(doomed, "doomed") == []
    assert session_ids(doomed) == ["kept"]


def test_an_open_labeler_cannot_write_a_label_or_a_note_back(doomed):
    shown = read_labels(doomed)["doomed-session"]
    forget(doomed, ["doomed-session"])
    with pytest.raises(ReworkError, match="was forgotten"):
        replace_label(doomed, Label("doomed-session", "unsure"), shown)
    with pytest.raises(ReworkError, match="was forgotten"):
        save_labels(doomed, [], notes={"doomed-session": "Again"})
    with pytest.raises(ReworkError, match="was forgotten"):
        save_answers(doomed, [Answer("doomed-session", 1, False)])
    assert mentions(doomed, "doomed") == []


def test_files_that_git_brings_back_do_not_bring_the_session_back(doomed, tmp_path):
    committed = shutil.copytree(
        doomed.data, tmp_path / "committed", ignore=shutil.ignore_patterns("private")
    )
    forget(doomed, ["doomed-session"])
    shutil.copytree(committed, doomed.data, dirs_exist_ok=True)
    assert "doomed" not in repr(everything(doomed, shareable=True))
    assert (list(read_labels(doomed)), read_answers(doomed)) == (["kept"], {})
    export(doomed, tmp_path / "bundle.zip")
    ingest(other := new_study(tmp_path / "other"), [tmp_path / "bundle.zip"])
    assert session_ids(other) == ["kept"] and mentions(other, "doomed") == []
    forget(doomed, ["doomed-session"])
    assert mentions(doomed, "doomed") == []


ACME = "/home/ana/code/acme"
WORKTREES = [
    f"{ACME}-worktrees/fix",
    f"{ACME}.worktrees/fix",
    "/home/ana/.codex/worktrees/1a2b/acme",
    "/home/ana/conductor/workspaces/acme/lima",
]


def pushing(id, folder, remote="example.com:ana/acme.git"):
    return session(id, cwd=folder).shell("git push", f"To {remote}\n * [new branch] a -> a")


@pytest.mark.parametrize("is_held", [True, False], ids=["afterwards", "beforehand"])
def test_later_worktrees_of_a_forgotten_project_stay_out(study, logs, is_held):
    work_in(study, logs, other="/home/ana/.codex/worktrees/1a2b/shop")
    if is_held:
        work_in(study, logs, main=ACME)
    forget(study, projects=[ACME])
    work_in(study, logs, **{f"w{n}": folder for n, folder in enumerate(WORKTREES)})
    assert session_ids(study) == ["other"] and mentions(study, "acme") == []


def test_a_later_clone_stays_out_until_the_project_is_let_in_again(study, logs):
    pushing("main", ACME).save(logs)
    work_in(study, logs, other="/code/shop")
    forget(study, projects=["acme"])
    clone = pushing("clone", "/tmp/second").save(logs)
    assert ingest(study, [clone]).left_out == 1
    clone.unlink()
    ingest(study, [logs], include_forgotten=True)
    pushing("clone", "/tmp/second").save(logs)
    work_in(study, logs, worktree=WORKTREES[2])
    assert session_ids(study) == ["clone", "main", "other", "worktree"]


def test_a_subfolder_or_a_namesake_takes_no_other_repository_along(study, logs):
    pushing("part", f"{ACME}/api").save(logs)
    work_in(study, logs, namesake="/home/ana/api")
    assert forget(study, projects=[f"{ACME}/api"]) == ["part"]
    pushing("main", ACME).save(logs)
    work_in(study, logs, worktree="/home/ana/.codex/worktrees/1a2b/api")
    assert session_ids(study) == ["main", "namesake", "worktree"]


def test_a_name_means_a_project_with_its_worktrees_and_a_path_can_mean_one(study, logs):
    work_in(study, logs, main=ACME, **{f"w{n}": folder for n, folder in enumerate(WORKTREES)})
    for n, folder in enumerate(WORKTREES):
        assert forget(study, projects=[folder], dry_run=True) == [f"w{n}"]
    forget(study, projects=[WORKTREES[1]])
    work_in(study, logs, later=ACME)
    assert forget(study, projects=["acme"]) == ["later", "main", "w0", "w2", "w3"]


def test_an_exclusion_takes_the_worktrees_beside_a_project(rework, study, logs):
    session("beside", cwd=WORKTREES[0]).save(logs)
    session("other").save(logs)
    rework("ingest", logs, "--exclude", ACME)
    assert session_ids(study) == ["other"]
