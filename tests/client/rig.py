"""The real Claude Code client, talking to a scripted Messages server on loopback.

The client gets an empty environment, a scratch home and a dummy key, so it needs no account.
"""

import json
import os
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from pathlib import Path

import pytest

PACKAGES = Path(__file__).parents[2] / ".client" / "node_modules" / "@anthropic-ai"


def installed_client():
    """The executable that `make test-client` installed; never the one on the PATH."""
    for executable in sorted(PACKAGES.glob("claude-code-*/claude*")):
        return executable
    pytest.fail("The client under test is not installed; run `make test-client`.", pytrace=False)


def say(text):
    return {"type": "text", "text": text}


def call(tool, **input):
    return {"type": "tool_use", "name": tool, "input": input}


def text_of(value):
    """All the text in part of a request, tool results included."""
    if isinstance(value, list):
        return "\n".join(map(text_of, value))
    if isinstance(value, dict):
        return text_of(value.get("text") or value.get("content") or "")
    return value


class ScriptedModel(ThreadingHTTPServer):
    """Answers each thread from its script, and keeps every request: what reached the model."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.scripts = {}
        self.requests = []
        self.context = 100  # The input tokens that each response reports.
        self._ids = count(1)
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def script(self, cue, *replies):
        """The replies, in order, to the thread whose opening holds `cue`; after them, "Done."

        A reply is a block, a list of blocks, or a function from the request to either.
        """
        self.scripts[cue] = replies

    def requests_of(self, cue):
        return [request for request in self.requests if cue in _opening(request)]

    def heard(self, cue):
        """The text of that thread's last request, without the model's own replies."""
        messages = self.requests_of(cue)[-1]["messages"]
        return text_of([message for message in messages if message["role"] != "assistant"])

    def reply_to(self, request):
        self.requests.append(request)
        replies = next((self.scripts[cue] for cue in self.scripts if cue in _opening(request)), ())
        turn = sum(message["role"] == "assistant" for message in request["messages"])
        reply = replies[turn] if turn < len(replies) else say("Done.")
        reply = reply(request) if callable(reply) else reply
        blocks = reply if isinstance(reply, list) else [reply]
        return _stream(blocks, request["model"], self._ids, self.context)


def _opening(request):
    roles = [message["role"] for message in request["messages"]] + ["assistant"]
    return text_of(request["messages"][: roles.index("assistant")])


def _stream(blocks, model, ids, context):
    usage = {"input_tokens": context, "output_tokens": 20}
    message = {"id": f"msg_{next(ids)}", "type": "message", "role": "assistant", "model": model}
    yield {"type": "message_start", "message": message | {"content": [], "usage": usage}}
    for index, block in enumerate(blocks):
        if block["type"] == "text":
            start, delta = say(""), {"type": "text_delta", "text": block["text"]}
        else:
            start = block | {"id": f"toolu_{next(ids)}", "input": {}}
            delta = {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}
        yield {"type": "content_block_start", "index": index, "content_block": start}
        yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    reason = "tool_use" if blocks[-1]["type"] == "tool_use" else "end_turn"
    yield {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage}
    yield {"type": "message_stop"}


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.path.partition("?")[0] != "/v1/messages":
            self.send_error(404)
            return
        events = self.server.reply_to(request)
        body = "".join(f"event: {one['type']}\ndata: {json.dumps(one)}\n\n" for one in events)
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *arguments):
        pass


class Client:
    """Runs the client in a scratch home. `environment` is all that it inherits."""

    def __init__(self, model, home):
        self.executable = installed_client()
        self.config = home / ".claude"
        self.environment = {
            "PATH": os.environ["PATH"],
            "HOME": str(home),
            "CLAUDE_CONFIG_DIR": str(self.config),
            "ANTHROPIC_BASE_URL": model.url,
            "ANTHROPIC_API_KEY": "dummy-key-for-a-loopback-server",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "CLAUDE_CODE_MAX_RETRIES": "0",
        }

    def command(self, *arguments, input=""):
        done = subprocess.run(
            [self.executable, *map(str, arguments)],
            input=input,
            env=self.environment,
            capture_output=True,
            encoding="utf-8",
            timeout=180,
            check=False,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def run(self, prompt, *flags):
        """One headless turn in the current folder. Returns the messages shown to the user."""
        output = self.command(
            *("-p", "--output-format", "stream-json", "--verbose"),
            *("--permission-mode", "acceptEdits", "--allowedTools", "Bash", *flags),
            input=prompt,
        )
        return [json.loads(line) for line in output.splitlines()]

    def logs(self):
        return sorted((self.config / "projects").rglob("*.jsonl"))
