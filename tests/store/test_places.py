import shutil
from datetime import date

from rework.store import manifest as manifests
from rework.store.forget import forget
from rework.store.ingest import catch_up, ingest
from rework.store.manifest import Selection
from tests.store.studies import files_of, rows, session, session_ids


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
