"""The real pi, OpenCode and Copilot CLI, talking to a scripted Chat Completions server on loopback.

Each gets an empty environment, a scratch home, a dummy key and its own offline settings. The
server is its proxy too, and refuses whatever is meant for another host.
"""

import json
import os
import subprocess
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from pathlib import Path

import pytest

PACKAGES = Path(__file__).parents[2] / ".client" / "node_modules"
CACHED, OUTPUT = 200, 20  # Tokens of every request.
KEY = "dummy-key-for-a-loopback-server"
PATIENCE_SECONDS = 120


def installed(pattern):
    """An executable that `make test-client` installed; never one on the PATH."""
    for executable in sorted(PACKAGES.glob(pattern)):
        return executable
    pytest.fail("The client under test is not installed; run `make test-client`.", pytrace=False)


def installed_node():
    """pi needs a newer Node than Debian's."""
    return installed("../node/bin/node")


def say(text):
    return {"content": text}


def call(tool, **arguments):
    function = {"name": tool, "arguments": json.dumps(arguments)}
    return {"tool_calls": [{"index": 0, "type": "function", "function": function}]}


class ScriptedChat(ThreadingHTTPServer):
    """Answers each request that offers tools from the script whose cue it heard last."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.scripts = {}
        self.requests = []
        self.inputs = {}  # By cue: the input tokens that each scripted reply reported.
        self.refused = []  # Other hosts that a client asked for.
        self._lock = threading.Lock()
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def script(self, cue, *replies):
        """The replies, in order, to the message that holds `cue`; after them, "Done."

        A reply is a message, or a function without arguments that gives one.
        """
        self.scripts[cue], self.inputs[cue] = list(replies), []

    def heard(self):
        """All the text of the last request that offered tools."""
        return json.dumps(next(one for one in reversed(self.requests) if one.get("tools")))

    def reply_to(self, request):
        with self._lock:
            self.requests.append(request)
            number = len(self.requests)
        said = (json.dumps(one) for one in reversed(request["messages"]) if one["role"] == "user")
        cue = next((cue for text in said for cue in self.scripts if cue in text), None)
        usage = {
            "prompt_tokens": 1000 * number,  # So that a step's input shows whose request it is.
            "prompt_tokens_details": {"cached_tokens": CACHED},
            "completion_tokens": OUTPUT,
            "total_tokens": 1000 * number + OUTPUT,
        }
        reply = say("Done.")
        if request.get("tools") and self.scripts.get(cue):
            reply = self.scripts[cue].pop(0)
            reply = reply() if callable(reply) else reply
            self.inputs[cue].append(usage["prompt_tokens"])
        for one in reply.get("tool_calls", ()):
            one["id"] = f"call_{number}"
        reason = "tool_calls" if "tool_calls" in reply else "stop"
        whole = {"id": f"chatcmpl-{number}", "model": request["model"], "usage": usage}
        return whole, {"role": "assistant"} | reply, reason


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        if self.path != "/v1/chat/completions":
            self.do_CONNECT()
            return
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        whole, message, reason = self.server.reply_to(request)
        kind = "application/json"
        body = json.dumps(whole | {"choices": [{"message": message, "finish_reason": reason}]})
        if request.get("stream"):
            choices = ({"delta": message}, {"delta": {}, "finish_reason": reason})
            chunks = (json.dumps(whole | {"choices": [{"index": 0} | one]}) for one in choices)
            body = "".join(f"data: {chunk}\n\n" for chunk in (*chunks, "[DONE]"))
            kind = "text/event-stream"
        self.send_response(200)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body.encode())

    def do_CONNECT(self):
        if not self.path.startswith("/"):
            self.server.refused.append(self.path)
        self.send_error(404)

    do_GET = do_CONNECT

    def log_message(self, *arguments):
        pass


class _Client:
    def __init__(self, model, home, project, command, **variables):
        self.project, self.command = project, command
        self.environment = variables | {
            "PATH": os.environ["PATH"],
            "HOME": str(home),
            "HTTP_PROXY": model.url,
            "HTTPS_PROXY": model.url,
            "NO_PROXY": "127.0.0.1,localhost",
        }

    def ask(self, prompt, *flags, folder=None):
        return self.run(*self.headless, prompt, *flags, folder=folder)

    def run(self, *arguments, folder=None):
        folder = folder or self.project
        done = subprocess.run(
            [*self.command, *arguments],
            cwd=folder,
            env=self.environment | {"PWD": str(folder)},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            timeout=PATIENCE_SECONDS,
            check=False,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    @contextmanager
    def started(self, *arguments):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        command = [*self.command, *arguments]
        with subprocess.Popen(command, cwd=self.project, env=self.environment, **pipes) as process:
            watchdog = threading.Timer(PATIENCE_SECONDS, process.kill)
            watchdog.start()
            try:
                yield process
            finally:
                watchdog.cancel()
                process.terminate()


def _write(path, settings):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(settings), encoding="utf-8")


class Pi(_Client):
    headless = ("--print",)

    def __init__(self, model, home, project):
        script = installed("@earendil-works/pi-coding-agent/dist/bundle/cli.js")
        command = [installed_node(), script, "--model", "loopback/scripted"]
        super().__init__(model, home, project, command, PI_OFFLINE="1")
        provider = {
            "baseUrl": f"{model.url}/v1",
            "api": "openai-completions",
            "apiKey": KEY,
            "models": [{"id": "scripted"}],
        }
        _write(home / ".pi/agent/models.json", {"providers": {"loopback": provider}})
        _write(home / ".pi/agent/settings.json", {"compaction": {"keepRecentTokens": 1}})


class OpenCode(_Client):
    def __init__(self, model, home, project, version):
        alone = ["--standalone"] * (version == 2)  # Or it would leave a service running.
        self.headless = ("run", *alone, "--auto")
        packages = {1: "opencode-*-*", 2: "@opencode/cli-*-*"}[version]
        provider = {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": f"{model.url}/v1", "apiKey": KEY},
            "models": {"scripted": {}},
        }
        settings = {"model": "loopback/scripted", "provider": {"loopback": provider}}
        off = ("MODELS_FETCH", "AUTOUPDATE", "DEFAULT_PLUGINS", "LSP_DOWNLOAD", "FREE_MODELS")
        super().__init__(
            model,
            home,
            project,
            [installed(f"{packages}/bin/opencode")],
            OPENCODE_CONFIG_CONTENT=json.dumps(settings | {"enabled_providers": ["loopback"]}),
            npm_config_offline="true",  # It would install the package that plugins are built on.
            **{f"OPENCODE_DISABLE_{what}": "1" for what in off},
        )


class Copilot(_Client):
    headless = ("--allow-all", "--prompt")

    def __init__(self, model, home, project, cache):
        super().__init__(
            model,
            home,
            project,
            [installed("@github/copilot-*/copilot"), "--no-auto-update"],
            COPILOT_OFFLINE="true",
            COPILOT_PROVIDER_BASE_URL=f"{model.url}/v1",
            COPILOT_PROVIDER_API_KEY=KEY,
            COPILOT_MODEL="scripted",
            XDG_CACHE_HOME=str(cache),  # It unpacks itself there, which takes seconds.
        )


class CopilotServer:
    """A running Copilot CLI, driven as its SDK drives it."""

    def __init__(self, process):
        self._process = process
        self._ids = count(1)
        self._messages = []

    def send(self, method, **params):
        id = next(self._ids)
        body = json.dumps({"jsonrpc": "2.0", "id": id, "method": method, "params": params})
        self._process.stdin.write(f"Content-Length: {len(body)}\r\n\r\n{body}".encode())
        self._process.stdin.flush()
        return id

    def take(self, is_wanted):
        while not (message := next(filter(is_wanted, self._messages), None)):
            header = self._process.stdout.readline()
            assert header, "The client ended, or did not answer in time."
            self._process.stdout.readline()
            self._messages.append(json.loads(self._process.stdout.read(int(header.split()[1]))))
        self._messages.remove(message)
        return message

    def request(self, method, **params):
        id = self.send(method, **params)
        answer = self.take(lambda message: message.get("id") == id and "method" not in message)
        assert "result" in answer, answer
        return answer["result"]

    def turn(self, session, prompt):
        self.request("session.send", sessionId=session, prompt=prompt)
        self.take(lambda message: '"type": "session.idle"' in json.dumps(message))
