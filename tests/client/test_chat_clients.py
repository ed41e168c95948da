"""The real pi, OpenCode and Copilot CLI work, and the study must find and count what they did."""

import json
import re
import shlex
import shutil
import sqlite3
import subprocess
import time
from contextlib import closing
from urllib.request import Request, urlopen

import pytest

from rework.logs.clients import CLIENTS
from rework.logs.disk import Disk
from rework.store.forget import forget
from rework.store.ingest import ingest
from tests.client.chat import KEY, Copilot, CopilotServer, OpenCode, Pi, ScriptedChat, call, say
from tests.store.repositories import git, new_repository
from tests.store.studies import new_study, rows, session_ids

pytestmark = pytest.mark.client
EVERY_CLIENT = pytest.mark.parametrize("name", ["pi", "opencode 1", "opencode 2", "copilot"])
TASK, PROMPT = "Mix the glaze", "Fire the kiln"
WORK = {
    "pi": (
        call("read", path="kiln.py"),
        call("edit", path="kiln.py", edits=[{"oldText": "= 1", "newText": "= 2"}]),
        call("bash", command="exit 3"),
    ),
    "opencode 1": (
        call("read", filePath="kiln.py"),
        call("edit", filePath="kiln.py", oldString="= 1", newString="= 2"),
        call("bash", command="exit 3"),
        call("task", subagent_type="general", description="Glaze", prompt=TASK),
    ),
    "opencode 2": (
        call("read", path="kiln.py"),
        call("edit", path="kiln.py", oldString="= 1", newString="= 2"),
        call("shell", command="exit 3"),
        call("subagent", agent="general", description="Glaze", prompt=TASK),
    ),
    "copilot": (
        call("view", path="kiln.py"),
        call("edit", path="kiln.py", old_str="= 1", new_str="= 2"),
        call("bash", command="exit 3", description="Fail"),
        call("task", agent_type="general-purpose", name="glaze", description="Glaze", prompt=TASK),
    ),
}
# In the project, above it and below it.
SHARED = """AGENTS.override.md AGENTS.md CLAUDE.md CLAUDE.local.md CONTEXT.md GEMINI.md listed.md
    .claude/CLAUDE.md .claude/rules/a.md .github/copilot-instructions.md
    .github/instructions/a.instructions.md"""
OWN = """.claude/CLAUDE.md .config/opencode/AGENTS.md .pi/agent/AGENTS.md .pi/agent/APPEND_SYSTEM.md
    .copilot/copilot-instructions.md .copilot/instructions/a.instructions.md"""
SAID = """
    select kind, if(is_prompt, text, null) from events
    where session_id = '{}' and agent_id is null
        and (is_prompt or kind in ('compaction', 'rollback'))
    order by line, block
"""
UNDONE = """
    select undone.text from events
    join events as undone on events.session_id = undone.session_id
        and events.undoes_from_line = undone.line and undone.is_prompt
"""


@pytest.fixture
def model():
    with ScriptedChat() as server:
        yield server
        server.shutdown()


@pytest.fixture
def project(home):
    folder = new_repository(home / "work" / "pottery")
    (folder / "kiln.py").write_text("HEAT = 1\n", encoding="utf-8")
    return folder


@pytest.fixture
def client(name, model, home, project, tmp_path_factory):
    if name == "copilot":
        return Copilot(model, home, project, tmp_path_factory.getbasetemp() / "copilot")
    if name == "pi":
        return Pi(model, home, project)
    return OpenCode(model, home, project, int(name[-1]))


@pytest.fixture
def study(tmp_path):
    return new_study(tmp_path / "study")


def take_in(study):
    """With no path, as a person would."""
    summary = ingest(study)
    assert (summary.warnings, summary.unreadable, summary.orphans) == ([], {}, 0)
    tallies = [version.log.tally for version in (*summary.added, *summary.updated)]
    assert not any(tally.unknown or tally.unread or tally.damaged for tally in tallies)


def plant_instructions(home, folders, left_out="^$"):
    shared = (folder / name for folder in folders for name in SHARED.split())
    for path in (*shared, *(home / name for name in OWN.split())):
        if not re.search(left_out, path.name):
            imported = path.with_suffix(".txt")
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(f"MARK({path})\n\n@{imported.name}\n", encoding="utf-8")
            imported.write_text(f"MARK({imported})\n", encoding="utf-8")
    settings = '{"instructions": ["list*.md",], // A comment.\n}'
    (folders[-1] / "opencode.jsonc").write_text(settings, encoding="utf-8")


def assert_instructions_are_known(study, model, folder):
    [(key, version)] = rows(study, "select client, client_version from sessions")
    sent = CLIENTS[key].sent(folder, Disk(), version)
    heard = set(re.findall(r"MARK\((.*?)\)", model.heard()))
    assert heard
    assert set(map(str, sent)) == heard


@EVERY_CLIENT
def test_its_work_is_found_and_counted(name, client, model, home, project, study):
    plant_instructions(home, [project.parent, project])
    model.script(PROMPT, *WORK[name], say("Fired."))
    model.script(TASK, say("Mixed."))
    client.ask(PROMPT)
    take_in(study)

    delegated = [("agent", "ok")] * (name != "pi")
    calls = "select tool_class, outcome from events where type = 'tool_use' order by line"
    assert rows(study, calls) == [("read", "ok"), ("edit", "ok"), ("shell", "failed"), *delegated]
    assert rows(study, "select client, project, prompts from sessions") == [
        (name.split()[0], str(project), 1)
    ]
    edits = "select file, lines_added, lines_removed from touches where action = 'edit'"
    assert rows(study, edits) == [("kiln.py", 1, 1)]
    contexts = """
        select input_tokens + cache_creation_tokens + cache_read_tokens from responses
        order by agent_id nulls first, step
    """
    assert [one for (one,) in rows(study, contexts)] == model.inputs[PROMPT] + model.inputs[TASK]
    children = "select distinct child_id from events where child_id is not null"
    agents = "select distinct agent_id from responses where agent_id is not null"
    assert rows(study, children) == rows(study, agents)
    assert_instructions_are_known(study, model, project)


@EVERY_CLIENT
def test_it_is_resumed_once_its_worktree_is_gone(name, client, model, home, project, study):
    who = ("-c", "user.name=Ana", "-c", "user.email=a@example.com")
    git(project, *who, "commit", "--allow-empty", "--message", "Begin")
    worktree = project / ".worktrees" / "glaze"
    git(project, "worktree", "add", worktree)
    folder = worktree / "below"
    plant_instructions(home, [project, worktree, folder], left_out="AGENTS")
    client.ask(PROMPT, folder=folder)
    take_in(study)
    assert_instructions_are_known(study, model, folder)

    shutil.rmtree(worktree)
    [(key, *session)] = rows(study, "select client, session_id, folder, project from sessions")
    headless = shlex.join(map(str, [*client.command, *client.headless]))
    command = CLIENTS[key].resume_command(*session)
    script = f'{key}() {{ {headless} Again "$@"; }}\n{command}'
    subprocess.run(
        ["bash", "-c", script], env=client.environment, input="", timeout=120, check=True
    )
    assert PROMPT in model.heard()
    assert "Again" in model.heard()


@pytest.mark.parametrize("name", ["pi"])
def test_pi_is_steered_rewound_and_forked(client, model, home, study):
    extension = home / ".pi/agent/extensions/back.ts"
    extension.parent.mkdir()
    extension.write_text(
        'export default pi => pi.registerCommand("back", {handler: (id, c) => c.navigateTree(id)})',
        encoding="utf-8",
    )
    with client.started("--mode", "rpc") as process:

        def send(type, **fields):
            process.stdin.write(json.dumps({"type": type} | fields).encode() + b"\n")
            process.stdin.flush()

        def wait_for(type):
            return next(one for one in map(json.loads, process.stdout) if one["type"] == type)

        def ask(type, until="response", **fields):
            send(type, **fields)
            return wait_for(until)

        model.script("One", steering(lambda: send("steer", message="Hotter"), "bash"))
        for prompt in ("One", "Two"):
            ask("prompt", "agent_end", message=prompt)
        two = ask("get_fork_messages")["data"]["messages"][-1]["entryId"]
        ask("prompt", message=f"/back {two}")
        ask("prompt", "agent_end", message="Three")
        ask("compact")
        original = ask("get_state")["data"]["sessionId"]
        ask("clone")
        ask("prompt", "agent_end", message="Four")
    take_in(study)
    assert rows(study, SAID.format(original)) == [
        ("typed", "One"),
        ("queued", "Hotter"),
        ("typed", "Two"),
        ("typed", "Three"),
        ("compaction", None),
    ]
    assert rows(study, UNDONE) == [("Two",)]
    assert_fork_counts_once(study, original, steps=5)


@pytest.mark.parametrize("name", ["opencode 1"])
def test_opencode_is_read_while_it_runs_and_after_its_upgrade(client, model, home, project, study):
    with client.started("serve", "--port", "0") as process:
        [address] = next(filter(None, (re.findall(rb"http://\S+", x) for x in process.stdout)))

        def post(path, **body):
            url, headers = f"{address.decode()}/session{path}", {"Content-Type": "application/json"}
            with urlopen(Request(url, json.dumps(body).encode(), headers)) as answer:
                return json.loads(answer.read() or "null")

        def ask(session, text, how="message"):
            return post(f"/{session}/{how}", parts=[{"type": "text", "text": text}])

        original = post("")["id"]
        model.script("One", steering(lambda: ask(original, "Hotter", "prompt_async"), "bash"))
        ask(original, "One")
        two = ask(original, "Two")["info"]["parentID"]
        take_in(study)
        post(f"/{original}/revert", messageID=two)
        ask(original, "Three")
        post(f"/{original}/summarize", providerID="loopback", modelID="scripted")
        take_in(study)
        assert_steered_and_rewound(study, original)
        ask(post(f"/{original}/fork")["id"], "Four")
    before = rows(study, SAID.format(original))
    upgraded = OpenCode(model, home, project, 2)
    upgraded.ask("Five", "--session", original)
    take_in(study)
    with closing(sqlite3.connect(home / ".local/share/opencode/opencode.db")) as database:
        [(five,)] = database.execute("select id from session_message where data like '%Five%'")
    revert = ("post", f"/api/session/{original}/revert/stage")
    upgraded.run("api", "--standalone", *revert, "--data", json.dumps({"messageID": five}))
    upgraded.ask("Six", "--session", original)
    take_in(study)
    after = [("typed", "Five"), ("rollback", None), ("typed", "Six")]
    assert rows(study, SAID.format(original)) == before + after
    assert_fork_counts_once(study, original, steps=7)


@pytest.mark.parametrize("name", ["copilot"])
def test_copilot_is_steered_rewound_and_forked(client, model, project, study):
    with client.started("--headless", "--stdio", "--allow-all") as process:
        server = CopilotServer(process)
        provider = {"type": "openai", "baseUrl": f"{model.url}/v1", "apiKey": KEY}
        settings = {"model": "scripted", "provider": provider, "workingDirectory": str(project)}
        original = server.request("session.create", **settings)["sessionId"]

        def steer():
            server.send("session.send", sessionId=original, prompt="Hotter", mode="immediate")

        model.script("One", steering(steer, "list_bash"))
        for prompt in ("One", "Two"):
            server.turn(original, prompt)
        entries = server.request("session.getMessages", sessionId=original)["events"]
        two = next(entry["id"] for entry in entries if entry["data"].get("content") == "Two")
        server.request("sessions.save", sessionId=original)
        take_in(study)
        server.request("session.history.truncate", sessionId=original, eventId=two)
        server.turn(original, "Three")
        server.request("session.history.compact", sessionId=original)
        fork = server.request("sessions.fork", sessionId=original)["sessionId"]
        server.request("session.resume", sessionId=fork, **settings)
        server.turn(fork, "Four")
        process.communicate()
    take_in(study)
    assert_steered_and_rewound(study, original)
    assert_fork_counts_once(study, original, steps=5)


def steering(steer, tool):
    """A reply that comes only after the person has typed something."""

    def reply():
        steer()
        time.sleep(0.5)
        return call(tool, command="true")

    return reply


def assert_steered_and_rewound(study, session_id):
    assert rows(study, SAID.format(session_id)) == [
        ("typed", "One"),
        ("queued", "Hotter"),
        ("typed", "Two"),
        ("rollback", None),
        ("typed", "Three"),
        ("compaction", None),
    ]
    assert rows(study, UNDONE) == [("Two",)]


def assert_fork_counts_once(study, original, steps):
    """And forgetting its original leaves it only its own turn."""
    assert rows(study, "select count(*) from responses") == [(steps,)]
    forget(study, [original])
    take_in(study)
    [fork] = session_ids(study)
    assert rows(study, SAID.format(fork)) == [("typed", "Four")]
