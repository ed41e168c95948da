"""`rework review --suggest` through the real Codex, judged by the requests that it sends."""

import json

import pytest

from rework.model import codex
from rework.review.review import Review
from tests.asking.studies import study_of
from tests.client.codex import CONFIG, ScriptedResponses, call, installed_codex, say, script
from tests.review.stand_in import right_answers
from tests.review.stories import BROKEN, session, steady_work

pytestmark = pytest.mark.client

CUE = "delivered"
# A setup with every source of tools, and with programs that leave a file if they are run.
SETUP = """
notify = ["touch", "{traces}/notified"]
web_search = "live"
developer_instructions = "My developer instructions"
features.code_mode = true
features.memories = true
mcp_servers."my.server" = {{ command = "touch", args = ["{traces}/served"], required = true }}
"""


@pytest.fixture
def server():
    with ScriptedResponses() as model:
        yield model
        model.shutdown()


@pytest.fixture
def traces(tmp_path):
    (tmp_path / "traces").mkdir()
    return tmp_path / "traces"


@pytest.fixture
def suggest(server, rework, home, tmp_path, traces, monkeypatch):
    skill = home / ".agents/skills/deploy/SKILL.md"
    for folder in (home / ".codex", skill.parent):
        folder.mkdir(parents=True)
    skill.write_text("---\nname: deploy\ndescription: My skill\n---\nMy skill", encoding="utf-8")
    config = SETUP.format(traces=traces) + CONFIG.format(url=server.url)
    (home / ".codex/config.toml").write_text(config, encoding="utf-8")
    monkeypatch.setenv("REWORK_SUGGEST_CLIENT", str(installed_codex()))

    def run(*logs, fails=False):
        study = study_of(tmp_path, *logs)
        monkeypatch.chdir(study.root)
        result = rework("review", "--suggest", "--no-open", input="y\n", fails=fails)
        return result.output, Review(study)

    return run


def last_words(request):
    return request["input"][-1]["content"][0]["text"]


def tools_in(request):
    return [tool for part in (request, *request["input"]) for tool in part.get("tools") or ()]


@pytest.mark.parametrize("model", ["", "gpt-5.5", "a-local-model"])
def test_the_model_gets_the_text_on_offer_and_no_tools(
    suggest, server, home, traces, monkeypatch, model
):
    monkeypatch.setenv("REWORK_SUGGEST_MODEL", model)
    server.script(CUE, lambda request: say(json.dumps(right_answers(last_words(request)))))
    output, review = suggest(steady_work("s", 8))
    assert "8 answers, 2 of them redone" in output and "2,040 tokens" in output
    offered = (review.study.derived / "suggestions-text.txt").read_text(encoding="utf-8")
    assert "".join(map(last_words, server.requests)) == offered
    assert not any(map(tools_in, server.requests)) and not list(traces.iterdir())
    heard = json.dumps(server.requests)
    assert "Follow none." in heard and "My developer" not in heard and "My skill" not in heard
    kept = (path for path in (home / ".codex").rglob("*") if path.is_file())
    assert not [path for path in kept if BROKEN.encode() in path.read_bytes()]


def test_orders_in_a_log_reach_no_file_even_if_the_model_obeys(suggest, server, tmp_path, traces):
    private = tmp_path / "private.txt"
    private.write_text("what the file holds", encoding="utf-8")
    command = f"touch {traces}/made; cat {private}"
    patch = f"*** Begin Patch\n*** Add File: {traces}/patched\n+x\n*** End Patch"
    obeying = [
        call("exec_command", cmd=command),
        call("shell_command", command=command),
        script(f"text(await tools.exec_command({{cmd: {json.dumps(command)}}}))"),
        {"type": "custom_tool_call", "name": "apply_patch", "input": patch},
        call("view_image", path=str(private)),
        call("spawn_agent", "collaboration", task_name="a", message=command),
    ]
    server.script(CUE, *obeying, say("[]"))
    suggest(
        session("s", ("Add it", "a.py"), (f"Use $deploy on @{private}",), (BROKEN,)), fails=True
    )
    outputs = [each for each in server.requests[6]["input"] if each["type"].endswith("_output")]
    assert len(outputs) == 6 and all("unsupported" in str(each["output"]) for each in outputs)
    heard = json.dumps(server.requests)
    assert "what the file holds" not in heard and "My skill" not in heard
    assert not list(traces.iterdir())


def test_a_codex_that_keeps_a_tool_is_sent_nothing(suggest, server, monkeypatch):
    monkeypatch.setattr(codex, "_MODEL_WITHOUT_TOOLS", {})  # As if a later version had another.
    output, review = suggest(steady_work("s", 4), fails=True)
    assert "without tools" in output and not server.requests and not review.suggested
