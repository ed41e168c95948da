"""pi, OpenCode and Copilot CLI in the store: where they are found, and what the archive keeps."""

import json
import shutil
import sqlite3
from contextlib import closing

import pytest
import zstandard

from rework.errors import ReworkError
from rework.logs.clients import CLIENTS
from rework.store.forget import forget
from rework.store.ingest import ingest
from tests.logs.chats import START, CopilotSession, OpenCodeSession, PiSession, new_database
from tests.store.repositories import checkpoint, commit, new_repository
from tests.store.studies import everything, files_of, new_study, rows, session_ids

DATABASE = ".local/share/opencode/opencode.db"
SESSIONS = "select client, contributor, prompts, edits from sessions order by all"
SAID = """
    select coalesce(text, kind) from events where is_prompt or kind = 'rollback'
    order by line, block
"""


def write(path, data):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)
    return path


def save(home, session):
    """Where its client would."""
    id = session.session_id
    if isinstance(session, PiSession):
        name = f".pi/agent/sessions/--invented--/2026-01-05T08-00-00-000Z_{id}.jsonl"
        return write(home / name, session.to_bytes())
    if isinstance(session, CopilotSession):
        return write(home / f".copilot/session-state/{id}/events.jsonl", session.to_bytes())
    if not (home / DATABASE).exists():
        new_database(home / DATABASE).close()
    with closing(sqlite3.connect(home / DATABASE)) as database:
        session.save(database)
    return home / DATABASE


def archived(study):
    copies = study.private.glob("archive/*/*.zst")
    return [zstandard.open(copy).read() for copy in copies]


@pytest.fixture
def sessions():
    return [kind().delivery("Fire it") for kind in (CopilotSession, OpenCodeSession, PiSession)]


def of(contributor):
    return [(client, contributor, 1, 1) for client in ("copilot", "opencode", "pi")]


@pytest.mark.parametrize("given", [(), (".copilot", ".local/share/opencode", ".pi"), (".",)])
def test_they_are_found_in_their_own_stores(study, home, sessions, given):
    for session in sessions:
        save(home, session)
    paths = [home / name for name in given]
    ingest(study, paths)
    assert rows(study, SESSIONS) == of("me")
    assert ingest(study, paths).unchanged == 3


def test_they_are_found_in_checkpoints_and_as_single_logs(study, tmp_path, sessions):
    repository = new_repository(tmp_path / "clone")
    agents = ("Copilot CLI", "OpenCode", "Pi")
    for number, (session, agent) in enumerate(zip(sessions, agents, strict=True)):
        commit(repository, checkpoint(f"aa/000000000{number}/0", session, agent))
        name = "saved.json" if agent == "OpenCode" else f"{number}.jsonl"
        write(tmp_path / "Ana" / name, session.to_bytes())
    ingest(study, [repository])
    ingest(other := new_study(tmp_path / "other"), [tmp_path / "Ana"])
    assert rows(study, SESSIONS) == rows(other, SESSIONS) == of("Ana")


def test_they_are_bundled_reviewed_and_forgotten(
    study, home, tmp_path, sessions, rework, monkeypatch
):
    for session in sessions:
        save(home, session.delivery("That is wrong, it still fails"))
    ingest(study)
    monkeypatch.chdir(study.root)
    rework("export", tmp_path / "bundle.zip")
    ingest(pooled := new_study(tmp_path / "pooled"), [tmp_path / "bundle.zip"])
    tokens = "select client, input_tokens, tool from sessions join steps using (session_id)"
    tokens += " join events using (session_id, step) where type = 'tool_use' order by all"
    assert rows(pooled, tokens) == rows(study, tokens) != []
    review = json.loads(rework("review", "--json").stdout)
    assert review["context"]["deliveries"] == 4  # Copilot's is unknown.
    forget(study, [session.session_id for session in sessions])
    ingest(study)
    assert (session_ids(study), archived(study)) == ([], [])


@pytest.mark.parametrize("is_in_use", [False, True])
def test_only_sessions_leave_the_database_and_it_stays_as_it_was(study, home, is_in_use):
    with closing(new_database(home / DATABASE)) as database:
        OpenCodeSession().delivery("Fire it").save(database)
        if is_in_use:
            database.execute("delete from message")  # Not committed.
        else:
            database.close()
        before = files_of(home / ".local")
        ingest(study)
        after = files_of(home / ".local")
    assert rows(study, SESSIONS) == [("opencode", "me", 1, 1)]
    assert after.keys() == before.keys()
    assert all(after[name] == before[name] for name in before if not name.endswith("-shm"))
    kept = (*archived(study), *files_of(study.root).values())
    assert not any(b"planted-credential" in data for data in kept)


def test_a_database_of_something_else_is_named(study, tmp_path):
    with closing(sqlite3.connect(tmp_path / "other.db")) as database:
        database.execute("create table other (value)")
    with pytest.raises(ReworkError, match="no OpenCode database"):
        ingest(study, [tmp_path / "other.db"])


def test_opencodes_files_from_before_its_database_are_read(study, home):
    session, storage = OpenCodeSession().delivery("Fire it"), (home / DATABASE).parent / "storage"
    files = {f"session/global/{session.session_id}": session.info}
    for entry in session.entries:
        id = entry["info"]["id"]
        files[f"message/{session.session_id}/{id}"] = entry["info"]
        files |= {f"part/{id}/prt_{n}": part for n, part in enumerate(entry["parts"])}
    for name, value in files.items():
        write(storage / f"{name}.json", json.dumps(value, indent=2).encode())
    ingest(study)
    assert rows(study, SESSIONS) == [("opencode", "me", 1, 1)]


@pytest.mark.parametrize("kind", [CopilotSession, OpenCodeSession])
def test_the_archive_keeps_the_turns_that_a_rewind_deleted(study, home, tmp_path, kind):
    session = kind().delivery("One")
    standing = len(session.entries)
    save(home, session.delivery("Two"))
    ingest(study)
    del session.entries[standing:]
    for prompt in ("Three", "Four"):
        save(home, session.delivery(prompt))
        assert ingest(study).warnings == []
    assert rows(study, SAID) == [("One",), ("Two",), ("rollback",), ("Three",), ("Four",)]
    assert len(archived(study)) == 1

    before = everything(study, ["events", "responses", "touches"])
    assert not ingest(study, rebuild=True).unreadable
    assert not ingest(study, [home], rebuild=True).unreadable
    ingest(rebuilt := new_study(tmp_path / "rebuilt"), [study.private / "archive"])
    for each in (study, rebuilt):
        assert everything(each, ["events", "responses", "touches"]) == before


def test_a_lost_copy_of_a_rewound_session_is_made_anew(study, home):
    session = CopilotSession().delivery("One")
    standing = len(session.entries)
    save(home, session.delivery("Two"))
    ingest(study)
    del session.entries[standing:]
    save(home, session)
    ingest(study)
    shutil.rmtree(study.private / "archive")
    assert [bool(ingest(study).unreadable) for _ in range(3)] == [True, False, False]
    assert len(archived(study)) == 1


def test_a_step_that_was_read_half_done_is_completed(study, tmp_path):
    session = OpenCodeSession().prompt("One").edit()
    state = session.entries[-1]["parts"][0]["state"]
    for status, edits in (("running", 0), ("completed", 1)):
        state["status"] = status
        report = ingest(study, [write(tmp_path / "export.json", session.to_bytes())])
        assert (rows(study, "select steps, edits from sessions"), report.warnings) == (
            [(1, edits)],
            [],
        )


def test_subagents_belong_to_their_session(study, home):
    parent = OpenCodeSession().prompt("Fire it")
    parent.call("task", {"prompt": "Mix"}, metadata={"sessionId": "ses_child"}).say("Done.")
    child = OpenCodeSession("ses_child", START + 1, parentID=parent.session_id).prompt("Mix")
    child.call("task", {"prompt": "Stir"}, metadata={"sessionId": "ses_grandchild"})
    grandchild = OpenCodeSession("ses_grandchild", START + 2, parentID="ses_child").delivery("Stir")
    for session in (parent, child, grandchild):
        save(home, session)
    ingest(study)
    assert rows(study, SESSIONS) == [("opencode", "me", 1, 0)]
    assert rows(study, "select count(*) from deliveries") == [(1,)]
    edits = "select session_id, agent_id from touches"
    assert rows(study, edits) == [(parent.session_id, "ses_grandchild")]


def test_a_forgotten_sessions_turns_leave_its_exported_fork(study, tmp_path):
    original = OpenCodeSession().delivery("A secret glaze of ash and cobalt")
    fork = OpenCodeSession("ses_invented0002", original.now + 1)
    fork.entries = list(original.entries)
    for session in (original, fork.delivery("Own")):
        write(tmp_path / "logs" / f"{session.session_id}.json", session.to_bytes())
    ingest(study, [tmp_path / "logs"])
    own = rows(study, "select line, text from events where text = 'Own'")
    forget(study, [original.session_id])
    assert rows(study, "select line, text from events where is_prompt") == own
    assert not any(b"secret glaze" in copy for copy in archived(study))


@pytest.mark.posix("a shell's quoting")
@pytest.mark.parametrize(
    ("client", "folder", "command"),
    [
        ("claude-code", "shop", "cd {0}/shop && claude --resume id"),
        ("claude-code", "gone", "cd {0}/shop && claude --resume id"),
        ("codex", "gone", "codex unarchive id; cd {0}/shop && codex resume id --cd ."),
        ("pi", "shop", "cd {0}/shop && pi --session id"),
        ("pi", "gone", "cd {0}/shop && pi --fork id"),
    ],
)
def test_the_command_that_resumes(home, client, folder, command):
    (home / "shop").mkdir()
    write(home / ".codex/archived_sessions/rollout-id.jsonl", b"")
    made = CLIENTS[client].resume_command("id", str(home / folder), str(home / "shop"))
    assert made == command.format(home)


def test_a_subagent_of_pi_with_a_log_of_its_own_works_for_its_call(study, home):
    session = PiSession().prompt("Fire it")
    helper = PiSession("helper", START + 1).delivery("Heat it")
    own = write(save(home, session).with_suffix("") / "run-0" / "session.jsonl", helper.to_bytes())
    details = {"results": [{"sessionFile": str(own)}]}
    save(home, session.call("subagent", {"task": "Heat it"}, details=details).say("Fired."))
    ingest(study)
    assert rows(study, "select session_id, steps from deliveries") == [(session.session_id, 4)]


def test_what_pi_prints_as_json_is_no_session(study, home):
    session, printed = PiSession().delivery("Fire it"), PiSession()
    printed.entries += [{"type": "message_update", "message": {"role": "assistant"}}] * 20
    write(save(home, session).with_name("printed.jsonl"), printed.to_bytes())
    assert len(ingest(study).no_logs) == 1
    assert rows(study, SESSIONS) == [("pi", "me", 1, 1)]
