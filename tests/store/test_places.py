import os
import shutil
from datetime import date

import pytest

from rework.store import manifest as manifests
from rework.store.archive import update
from rework.store.forget import forget
from rework.store.ingest import catch_up, ingest
from rework.store.manifest import Selection
from rework.study import personal_folder
from tests.store.studies import files_of, new_study, rows, session, session_ids


def drop_places(study):
    """The first release kept none."""
    with manifests.writing(study) as manifest:
        manifest.places.clear()
        manifests.save_manifest(study, manifest)


def test_a_study_reads_its_own_places_again_as_they_were_selected(study, logs, home, tmp_path):
    session("a").save(logs)
    session("b").save(tmp_path / "bo")
    ingest(study, [logs], contributor="Ana", selection=Selection(excluded=("secret",)))
    ingest(study, [tmp_path / "bo"], selection=Selection(("shop",)))
    ingest(study, [tmp_path / "bo"], selection=Selection(("blog",), since=date(2026, 1, 1)))
    before = files_of(study.private)
    assert not catch_up(study).has_changes and files_of(study.private) == before

    session("mine").save(home / ".claude/projects/shop")
    for folder in (logs, tmp_path / "bo"):
        for project in ("shop", "blog", "secret"):
            session(f"{folder.name}-{project}", cwd=f"/invented/{project}").save(folder)
    assert len(catch_up(study).added) == 4
    assert rows(study, "select contributor, list(session_id order by session_id) from sessions "
        "group by all order by all") == [
        ("Ana", ["a", "ana-blog", "ana-shop"]),
        ("bo", ["b", "bo-blog", "bo-shop"]),
    ]  # fmt: skip


def test_an_empty_study_reads_the_users_own_logs(study, home):
    assert not catch_up(study).has_changes
    for id in "ab":
        session(id).save(home / ".claude/projects/shop")
        catch_up(study)
    assert session_ids(study) == ["a", "b"]


def test_a_place_that_is_gone_is_named_and_kept(study, logs):
    ingest(study, [session("a").save(logs).parent])
    shutil.rmtree(logs)
    assert catch_up(study).warnings == [f"{logs} is not there now, so no new log came from it."]
    session("b").save(logs)
    assert len(catch_up(study).added) == 1


def test_a_store_without_places_takes_in_no_strangers_logs(study, logs, home):
    ingest(study, [session("a").save(logs)])
    drop_places(study)
    session("mine").save(home / ".claude/projects/shop")
    assert "give their PATH" in catch_up(study).warnings[0]
    assert session_ids(study) == ["a"]


def test_a_store_of_own_logs_without_places_goes_on_reading_them(study, logs, home):
    session("a").save(home / ".claude/projects/shop")
    ingest(study)
    drop_places(study)
    ingest(study, [session("b").save(logs)])
    session("c").save(home / ".claude/projects/shop")
    catch_up(study)
    assert session_ids(study) == ["a", "b", "c"]


def test_no_place_or_selection_names_what_was_forgotten(study, logs):
    session("kept").save(logs)
    folder = session("a", cwd="/invented/acme").save(logs / "-invented-acme").parent
    ingest(study, [folder], selection=Selection(("acme",)))
    ingest(study, [logs], selection=Selection(excluded=("never-in",)))
    ingest(study, [session("doomed-session").save(logs)])
    forget(study, ["doomed-session"], ["acme", "never-in"])
    manifest = (study.private / "manifest.json").read_bytes()
    assert not any(name in manifest for name in (b"acme", b"never-in", b"doomed"))
    session("b", cwd="/invented/acme").save(logs)
    session("c", cwd="/invented/never-in").save(logs)
    session("new").save(logs)
    catch_up(study)
    assert session_ids(study) == ["kept", "new"]


def save_own(home, *ids, **options):
    """Each id begins with the name of its project."""
    for id in ids:
        project = id.partition("-")[0]
        log = session(id, cwd=f"/invented/{project}", **options)
        log.save(home / f".claude/projects/-invented-{project}")


CHOICES = [["--project", "shop"], ["--exclude", "acme"], ["--exclude=-invented-acme"]]
LATER_RUNS = {
    "ingest": lambda study, home: ingest(study),
    "review": lambda study, home: catch_up(study),
    "the same folder": lambda study, home: ingest(study, [home / ".claude/projects"]),
    "a folder above": lambda study, home: ingest(study, [home]),
    "another exclusion": lambda study, home: ingest(study, selection=Selection(excluded=("x",))),
}


@pytest.mark.parametrize("choice", CHOICES)
def test_a_selection_holds_for_every_later_run(rework, study, home, choice):
    save_own(home, "shop-0", "acme-0")
    rework("ingest", "--no-summary", *choice)
    for number, run in enumerate([*LATER_RUNS.values(), LATER_RUNS["review"]], 1):
        save_own(home, f"shop-{number}", f"acme-{number}")
        run(study, home)
        assert session_ids(study) == [f"shop-{n}" for n in range(number + 1)]
    assert "--all" in rework("ingest", "--no-summary").stdout
    rework("ingest", "--no-summary", "--all")
    assert "acme-0" in session_ids(study)


@pytest.mark.parametrize("target", [".claude", ".claude/projects"])
def test_a_link_to_the_same_logs_keeps_their_selection(study, home, tmp_path, target):
    save_own(home, "shop-1", "acme-1")
    ingest(study, selection=Selection(("shop",)))
    (link := tmp_path / "link").symlink_to(home / target)
    ingest(study, [link])
    catch_up(study)
    assert session_ids(study) == ["shop-1"]


def test_an_exclusion_holds_for_a_place_that_is_given_later(study, home, tmp_path):
    save_own(home, "shop-1", "acme-1")
    ingest(study, selection=Selection(excluded=("acme",)))
    ingest(study, [backup := shutil.copytree(home / ".claude", tmp_path / "backup")])
    assert session_ids(study) == ["shop-1"]
    ingest(study, [backup], afresh=True)
    assert session_ids(study) == ["acme-1", "shop-1"]


def test_a_day_holds_too_and_naming_a_project_takes_back_its_exclusion(study, home):
    save_own(home, "shop-old", "acme-old", start="2025-01-01T09:00:00Z")
    save_own(home, "shop-new", "acme-new")
    ingest(study, selection=Selection(excluded=("acme",), since=date(2026, 1, 1)))
    ingest(study, [home / ".claude/projects/-invented-acme"])
    assert session_ids(study) == ["shop-new"]
    ingest(study, selection=Selection(("acme",), since=date(2026, 1, 1)))
    assert session_ids(study) == ["acme-new", "shop-new"]


def test_forgetting_the_only_chosen_project_lets_no_other_in(study, home):
    save_own(home, "shop-1", "acme-1")
    ingest(study, selection=Selection(("shop",)))
    forget(study, projects=["shop"])
    ingest(study)
    assert session_ids(study) == []


@pytest.mark.parametrize(("path", "ids"), [("ana", ["a", "acme-1", "shop-1"]), (None, ["shop-1"])])
def test_the_personal_study_reads_own_logs_unless_some_were_picked(home, logs, path, ids):
    study = new_study(personal_folder())
    save_own(home, "shop-1", "acme-1")
    session("a").save(logs)
    ingest(study, [logs if path else home / ".claude/projects/-invented-shop"])
    catch_up(study)
    assert session_ids(study) == ids


@pytest.mark.parametrize("run", ["ingest", "review", "the same folder"])
@pytest.mark.parametrize(
    ("selection", "takes_new_projects"),
    [
        (Selection(("shop",)), False),
        (Selection(excluded=("acme",)), True),
        (Selection(excluded=("*acme",)), True),
        (Selection(excluded=("acme", "other")), False),
    ],
)
def test_what_the_first_release_left_out_stays_out(
    study, home, monkeypatch, selection, takes_new_projects, run
):
    save_own(home, "shop-1", "acme-1")
    with monkeypatch.context() as patch:
        patch.setattr(update, "NORMALIZER_VERSION", 2)
        ingest(study, selection=selection)
    drop_places(study)
    save_own(home, "shop-2", "acme-2", "blog-1", start="2026-02-01T09:00:00Z")
    for _ in range(2):
        LATER_RUNS[run](study, home)
        assert session_ids(study) == ["blog-1"] * takes_new_projects + ["shop-1", "shop-2"]


def test_the_newest_logs_can_be_read_first(study, home):
    folder = home / ".claude/projects/shop"
    os.utime(session("old").save(folder), (1, 1))
    os.utime(session("new", agent_id="a1").save(folder), (2, 2))
    session("new").save(folder)
    first = catch_up(study, newest=1)
    assert (len(first.added), first.postponed, session_ids(study)) == (2, 1, ["new"])
    assert not catch_up(study).postponed and session_ids(study) == ["new", "old"]
