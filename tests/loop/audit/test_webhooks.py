import json
import re
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from rework.loop.audit import webhooks
from rework.loop.audit.measure import read_history
from tests.loop.audit.setups import RED, audit, blocked, log, open_findings

TOKEN = "invented-webhook-token"


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append((self.path, self.headers, body))
        status, headers, answer = (self.server.answers or [(200, {}, "")]).pop(0)
        if status:
            self.send_response(status)
            for header in headers.items():
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(answer.encode())

    def log_message(self, *arguments):
        pass


@pytest.fixture
def server(setup, monkeypatch):
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.answers, server.waits = [], [], []
        server.url = f"http://127.0.0.1:{server.server_port}/{TOKEN}"
        monkeypatch.setenv("REWORK_NOTIFY_DISCORD", f"{server.url}?thread_id=7")
        monkeypatch.setattr(webhooks.time, "sleep", server.waits.append)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def test_both_services_get_the_numbers_and_no_log_text(setup, server):
    setup.configure(f"[audit]\nstopspam = 0\n[notify]\nslack = '{server.url}'")
    setup.save(blocked(log().prompt("Go."), "words from a log"))
    assert "words from a log" in audit(code=RED).output
    (path, headers, discord), (_, _, slack) = server.requests
    assert path == f"/{TOKEN}?thread_id=7&wait=true"
    assert re.fullmatch(r"DiscordBot \(https://\S+, [\w.]+\)", headers["User-Agent"])
    assert discord["allowed_mentions"] == {"parse": []}
    assert discord["content"] == slack["text"]
    assert "stopspam 1, frustration 0, toolerr 0" in slack["text"]
    assert "words" not in slack["text"]
    assert "shop" not in slack["text"]


def test_green_is_one_line(setup, server):
    setup.add({"CLAUDE.md.bak": "a"})
    audit()
    assert "\n" not in server.requests[0][2]["content"]


def test_messages_keep_to_the_limits_and_mention_nobody():
    lines = ["<!channel> <@U1> &", "😀" * 5_000]
    assert len(webhooks.body_for("discord", lines)["content"].encode("utf-16-le")) <= 2 * 2_000
    text = webhooks.body_for("slack", lines)["text"]
    assert text.startswith("&lt;!channel&gt; &lt;@U1&gt; &amp;")
    assert len(text) <= 3_000


def test_a_rate_limit_is_waited_out(server):
    server.answers += [(429, {}, '{"retry_after": 0.25}'), (429, {"Retry-After": "2"}, "")]
    assert open_findings() == {}
    assert (len(server.requests), server.waits) == (3, [0.25, 2])


@pytest.mark.parametrize(
    "answers",
    [
        [(500, {}, TOKEN)],
        [(429, {"Retry-After": "900"}, "")],
        [(429, {}, "")] * 3,
        [(302, {"Location": "/elsewhere"}, "")],
        [(None, {}, "")],
    ],
)
def test_a_failed_delivery_loses_no_measurement_and_hides_the_url(setup, server, answers):
    server.answers += answers
    output = audit().output
    assert "Discord was not notified" in output
    assert len(server.requests) == len(answers)
    assert len(read_history(setup.state)) == 1
    stored = b"".join(path.read_bytes() for path in setup.state.folder.iterdir())
    assert TOKEN not in output + stored.decode()
    assert open_findings() == {}


def test_a_deleted_webhook_is_not_tried_again(server):
    server.answers.append((404, {}, ""))
    audit()
    assert "no longer exists" in audit().output
    assert len(server.requests) == 1


@pytest.mark.parametrize("url", [TOKEN, f"https://[{TOKEN}", "{server} " + TOKEN])
def test_a_malformed_url_is_not_shown(server, monkeypatch, url):
    monkeypatch.setenv("REWORK_NOTIFY_DISCORD", url.format(server=server.url))
    output = audit().output
    assert "Discord was not notified" in output
    assert TOKEN not in output


def test_discord_renders_nobodys_words():
    line = "[a](https://a.invalid) **b** _c_ `d` <@1> inject_bytes"
    assert webhooks.body_for("discord", [line, "-# e"])["content"].splitlines() == [
        r"\[a\]\(https\://a.invalid\) \*\*b\*\* \_c\_ \`d\` \<@1\> inject_bytes",
        r"\-\# e",
    ]


def test_an_archived_channel_is_tried_again(server, monkeypatch):
    monkeypatch.delenv("REWORK_NOTIFY_DISCORD")
    monkeypatch.setenv("REWORK_NOTIFY_SLACK", server.url)
    server.answers.append((410, {}, "channel_is_archived"))
    assert "its channel is archived" in audit().output
    assert open_findings() == {}
    assert len(server.requests) == 2
