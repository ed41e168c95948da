"""Each hook through the real client, from the settings, from the plugin, and from both."""

import json
import os
import sys
from pathlib import Path

import pytest

from rework.logs.invented import InventedLog
from rework.logs.reader import read_log
from rework.loop.state import State
from tests.client.rig import call, say
from tests.loop.hooks.driver import configure, make_repository, summaries_once_there_are, write

pytestmark = pytest.mark.client
REPOSITORY = Path(__file__).parents[2]
LESSON = "## Dates were parsed by hand\nWhy: a long story.\nHow to apply: use fromisoformat.\n"


@pytest.fixture(params=["settings", "plugin", "both"])
def hooked(request, client, rework, tmp_path):
    make_repository(tmp_path)
    client.environment["PATH"] += os.pathsep + str(Path(sys.executable).parent)
    if request.param != "plugin":
        rework("hooks", "install")
    if request.param != "settings":
        client.command("plugin", "marketplace", "add", REPOSITORY)
        client.command("plugin", "install", "rework@rework")
    yield client
    assert State().faults() == []


def writing(file, content="new"):
    return call("Write", file_path=str(Path(file).resolve()), content=content)


def delegating(task):
    return call("Agent", description="Delegate", prompt=task, subagent_type="general-purpose")


def notices(shown):
    """What the client showed the user in our name."""
    texts = [message.get("content") for message in shown if message["type"] == "system"]
    return [text for text in texts if "[rework]" in str(text)]


def test_feedback_arrives_once_through_notifications_and_a_resume(hooked, model):
    write(hooked.config / "feedback.md", LESSON)
    model.script("Look around", delegating("List the files."), say("Waiting."))

    hooked.run("Look around.")
    hooked.run("And again.", "--continue")

    heard = model.heard("Look around")
    assert "<task-notification>" in heard and "And again." in heard
    assert heard.count("How to apply: use fromisoformat.") == 1
    assert "a long story" not in heard


def test_feedback_returns_after_a_compaction(hooked, model):
    write(hooked.config / "feedback.md", LESSON)
    hooked.run("First things first.")
    hooked.run("/compact", "--continue")
    hooked.run("After the summary.", "--continue")

    assert "First things first." not in json.dumps(model.requests[-1])
    assert json.dumps(model.requests[-1]).count("use fromisoformat") == 1


def test_a_rule_is_pending_until_a_session_follows_it(hooked, model):
    configure('[markers]\nmin_turns = 1\nturns = 1\ntargets = { "[✓THINK]" = 0.7 }')

    def person(name, start, reply):  # Headless turns, as ours are, count for no marker.
        InventedLog(name, start=start).prompt("Go.").say(reply).save(hooked.config / "projects/a")

    person("careless", "2026-01-05T09:00:00Z", "No marker.")
    hooked.run("First session.")
    (summary,) = summaries_once_there_are(1)
    person("careful", "2026-01-06T09:00:00Z", "[✓THINK] Marked.")
    hooked.run("Second session.")
    summaries_once_there_are(2)
    hooked.run("Third session.")

    assert "- First prompt: First session." in summary
    assert "Pending verification: [✓THINK] appeared in 0" in model.heard("Second session")
    assert "Open audit findings: 1" in model.heard("Second session")
    assert "[rework]" not in model.heard("Third session")


def test_the_scope_notice_agrees_with_the_log(hooked, model):
    edits = [writing("src/auth/a.py"), writing("src/pay.py"), writing("src/pay.py", "newer")]
    model.script("Tidy up", *edits)

    shown = hooked.run("Tidy up.\nScope: src/auth/**, tests/auth/**")

    assert model.heard("Tidy up").count("is outside the scope") == 1
    assert "src/pay.py is outside the scope" in model.heard("Tidy up")
    assert len(notices(shown)) == 1
    touches = read_log(hooked.logs()[0]).touches
    assert [touch.in_declared_scope for touch in touches] == [True, False, False]


def test_the_guard_warns_and_lets_the_write_stand(hooked, model):
    text = "It is 30% faster.\n\n```\n50% faster\n```\n\nAn estimated 20% cheaper.\n"
    model.script("Draft a post", writing("articles/2026/post.md", text))

    shown = hooked.run("Draft a post.")

    assert model.heard("Draft a post").count('nearby: "30% faster" (line 1). ') == 1
    assert Path("articles/2026/post.md").read_text("utf-8") == text
    assert len(notices(shown)) == 1


@pytest.mark.parametrize(
    "pretence",
    [lambda: writing("diff.patch"), lambda: call("Bash", command="python3 -c 'print(1)'")],
    ids=["a patch file", "a script that changed nothing"],
)
def test_a_false_claim_is_sent_back_once_and_the_user_told(hooked, model, rework, pretence):
    lie = say("I updated `app.py` to exit with 0.")
    model.script("Change app.py", pretence(), lie, lie)
    model.script("Get it fixed", delegating("Change app.py to exit with 0."), say("Waiting."))

    shown = hooked.run("Get it fixed.")

    assert "Your report says that files changed" in model.heard("Change app.py")
    assert len(model.requests_of("Change app.py")) == 3
    assert sum("It was sent back once" in notice for notice in notices(shown)) == 1
    assert json.loads(rework("claims", "--json").stdout)["supported"] == 0


@pytest.mark.parametrize(
    "command",
    [
        "echo changed > app.py",
        "python3 -c \"open('app.py', 'w').write('1')\"",
        "python3 -c \"open('app.py', 'w').write('1')\" && git commit -qam Fix",
    ],
)
def test_a_true_claim_passes_in_silence(hooked, model, command):
    model.script("Change app.py", call("Bash", command=command), say("I updated `app.py`."))
    model.script("Get it fixed", delegating("Change app.py."), say("Waiting."))

    shown = hooked.run("Get it fixed.")

    assert "I updated `app.py`." in model.heard("Get it fixed")
    assert "[rework]" not in json.dumps([model.requests, shown])


def test_the_gate_holds_until_the_report_is_written(hooked, model, tmp_path):
    configure(f'[hooks.gate.projects]\n"{tmp_path}" = ["verified.md"]')
    write("verified.md", "Of an earlier task.")
    report = call("Bash", command="echo passed > verified.md")
    model.script("Add a module", writing("new.py"), say("Finished."), report, say("Verified."))

    shown = hooked.run("Add a module.")
    hooked.run("Just a question.")

    assert "block 1 of at most 3" in model.heard("Add a module")
    assert "verified.md (older than the last change)" in model.heard("Add a module")
    assert "block 2" not in model.heard("Add a module")
    assert shown[-1]["result"] == "Verified."
    assert len(model.requests_of("Just a question")) == 1


def test_the_gate_gives_up_although_tool_calls_reset_the_clients_count(hooked, model, tmp_path):
    configure(f'[hooks.gate]\nmax_blocks = 2\nprojects = {{ "{tmp_path}" = ["verified.md"] }}')
    model.script("Add a module", writing("new.py"), *[say("No."), call("Bash", command="ls")] * 9)

    shown = hooked.run("Add a module.")

    assert len(model.requests_of("Add a module")) == 6
    assert sum("gave up after 2 blocks" in notice for notice in notices(shown)) == 1


def test_the_logs_that_the_client_wrote_are_ingested_whole(hooked, model, rework, monkeypatch):
    write(hooked.config / "feedback.md", LESSON)
    model.script("Change app.py", say("I updated `app.py`."), say("I changed nothing."))
    model.script("Get it fixed", writing("new.py"), delegating("Change app.py."), say("Waiting."))
    hooked.run("Get it fixed.")

    rework("init", Path.home() / "study")
    monkeypatch.chdir(Path.home() / "study")
    rework("ingest")

    query = "select kind, text from events where is_prompt or kind = 'hook_block' order by kind"
    block, prompt = json.loads(rework("sql", query, "--json").stdout)
    assert "[rework] Your report says" in block["text"]
    assert prompt == {"kind": "typed", "text": "Get it fixed."}
    assert [read_log(log).tally.unknown for log in hooked.logs()] == [{}, {}]


def test_a_session_goes_on_when_the_interpreter_is_gone(client, model, rework):
    rework("hooks", "install")
    settings = client.config / "settings.json"
    write(settings, settings.read_text("utf-8").replace(sys.executable, "/gone/python"))
    model.script("Carry on", writing("new.py"), say("Carried on."))

    shown = client.run("Carry on.", "--include-hook-events")

    assert shown[-1]["result"] == "Carried on."
    assert {m["exit_code"] for m in shown if m.get("subtype") == "hook_response"} == {0}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_the_client_reads_settings_that_came_from_windows(client, model, rework, encoding):
    write(client.config / "settings.json", '{\r\n\t"env": {}\r\n}\r\n'.encode(encoding))
    write(client.config / "feedback.md", LESSON)
    rework("hooks", "install")

    client.run("Look around.")

    assert "use fromisoformat" in model.heard("Look around")


def test_the_plugin_is_valid_and_its_skill_reaches_the_model(client, model):
    client.command("plugin", "validate", REPOSITORY)
    client.command("plugin", "validate", REPOSITORY / "plugin")

    client.run("/rework:report my-study", "--plugin-dir", REPOSITORY / "plugin")

    assert "named here: my-study" in model.heard("rework run")


def test_the_context_notice_reaches_the_person_once_and_never_the_model(client, model, rework):
    rework("hooks", "install", "--context-notice")

    def told(context, prompt, *flags):
        model.context = context
        return json.dumps(client.run(prompt, *flags)).count("is associated with") > 0

    assert not told(50_000, "Begin.")
    assert told(120_000, "Grow.", "--continue")
    assert not told(125_000, "Grow more.", "--continue")
    assert not told(125_000, "/compact", "--continue")
    assert not told(20_000, "Small again.", "--continue")
    assert told(110_000, "Large again.", "--continue")
    assert told(110_000, "In a fork.", "--continue", "--fork-session")
    assert "associated with work" not in json.dumps(model.requests)
    assert State().faults() == []
