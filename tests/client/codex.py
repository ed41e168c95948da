"""The real Codex client, talking to a scripted Responses server on loopback.

The client gets an empty environment and a scratch home, and needs no key.
"""

import json
import os
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from pathlib import Path

import pytest

PACKAGES = Path(__file__).parents[2] / ".client" / "node_modules" / "@openai"
USAGE = {
    "input_tokens": 1000,
    "input_tokens_details": {"cached_tokens": 200},
    "output_tokens": 20,
    "total_tokens": 1020,
}
# Everything else is the client's default. Its own sandbox cannot start inside a container.
CONFIG = """
model_provider = "loopback"
approval_policy = "never"
sandbox_mode = "danger-full-access"
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
features.plugins = false
features.apps = false
features.daemon_auto_start = false

[model_providers.loopback]
name = "loopback"
base_url = "{url}"
wire_api = "responses"
request_max_retries = 0
stream_max_retries = 0
"""
_PATIENCE_SECONDS = 180


def installed_codex():
    """The executable that `make test-client` installed; never the one on the PATH."""
    for executable in sorted(PACKAGES.glob("codex-*/vendor/*/bin/codex")):
        return executable
    pytest.fail("The client under test is not installed; run `make test-client`.", pytrace=False)


def say(text):
    content = [{"type": "output_text", "text": text}]
    return {"type": "message", "role": "assistant", "content": content}


def script(source):
    return {"type": "custom_tool_call", "name": "exec", "input": source}


def call(tool, namespace=None, **arguments):
    item = {"type": "function_call", "name": tool, "arguments": json.dumps(arguments)}
    return item | ({"namespace": namespace} if namespace else {})


class ScriptedResponses(ThreadingHTTPServer):
    """Answers each request from the script whose cue it heard last."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.scripts = {}
        self.requests = []
        self.answered = 0
        self._lock = threading.Lock()
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def script(self, cue, *replies):
        """The replies, in order, to the message that holds `cue`; after them, "Done."

        A reply is an item, a function from the request to one, or None for a server error.
        """
        self.scripts[cue] = list(replies)

    def reply_to(self, request):
        self.requests.append(request)
        heard = [
            item for item in request["input"] if item.get("role") == "user" or "author" in item
        ]
        texts = map(json.dumps, reversed(heard))
        cue = next((cue for text in texts for cue in self.scripts if cue in text), None)
        reply = self.scripts[cue].pop(0) if self.scripts.get(cue) else say("Done.")
        reply = reply(request) if callable(reply) else reply
        if reply is None:
            return None
        with self._lock:
            number = self.answered = self.answered + 1
        item = reply if reply["type"] == "message" else reply | {"call_id": f"call_{number}"}
        return [
            {"type": "response.created", "response": {"id": f"resp_{number}"}},
            {"type": "response.output_item.done", "item": item},
            {"type": "response.completed", "response": {"id": f"resp_{number}", "usage": USAGE}},
        ]


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        events = self.server.reply_to(request)
        if events is None:
            self.send_error(400)
            return
        body = "".join(f"event: {one['type']}\ndata: {json.dumps(one)}\n\n" for one in events)
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *arguments):
        pass


class Codex:
    """A running `codex app-server`, which is what the editor and the desktop app talk to."""

    def __init__(self, model, home, project):
        self.project = project
        self.home = home / ".codex"
        self.home.mkdir(exist_ok=True)
        (self.home / "config.toml").write_text(CONFIG.format(url=model.url), encoding="utf-8")
        self._env = {"PATH": os.environ["PATH"], "HOME": str(home), "CODEX_HOME": str(self.home)}
        self._process = subprocess.Popen(
            [installed_codex(), "app-server"],
            cwd=project,
            env=self._env,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            encoding="utf-8",
        )
        self._watchdog = threading.Timer(_PATIENCE_SECONDS, self._process.kill)
        self._watchdog.start()
        self._ids = count(1)
        self._messages = []
        self.request(
            "initialize",
            clientInfo={"name": "rework-tests", "version": "1"},
            capabilities={"experimentalApi": True},
        )

    def close(self):
        """End the client, which then has written all of its rollouts."""
        if self._process.returncode is None:
            self._process.communicate()
            self._watchdog.cancel()

    def migrate(self):
        """End the client, and have it rewrite its legacy rollouts as paginated ones."""
        self.close()
        command = [installed_codex(), "migrate-rollouts", "--apply"]
        subprocess.run(command, env=self._env, timeout=_PATIENCE_SECONDS, check=True)

    def take(self, is_wanted):
        """The first message from the client that is wanted, and was not taken before."""
        while not (message := next(filter(is_wanted, self._messages), None)):
            line = self._process.stdout.readline()
            assert line, "The client ended, or did not answer in time."
            self._messages.append(json.loads(line))
        self._messages.remove(message)
        return message

    def request(self, method, **params):
        id = next(self._ids)
        request = {"id": id, "method": method, "params": params}
        print(json.dumps(request), file=self._process.stdin, flush=True)
        answer = self.take(lambda message: message.get("id") == id and "method" not in message)
        assert "result" in answer, answer
        return answer["result"]

    def start(self, **params):
        return self.request("thread/start", cwd=str(self.project), **params)["thread"]["id"]

    def begin_turn(self, thread, text):
        input = [{"type": "text", "text": text}]
        return self.request("turn/start", threadId=thread, input=input)["turn"]["id"]

    def await_turn(self, thread):
        self.take(
            lambda message: (
                message.get("method") == "turn/completed"
                and message["params"]["threadId"] == thread
            )
        )

    def turn(self, thread, text):
        turn = self.begin_turn(thread, text)
        self.await_turn(thread)
        return turn
