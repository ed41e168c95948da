"""The served page's life and its guards, without a browser."""

import asyncio
import json
import os
import shlex
import signal
import socket
import sys

import pexpect
import psutil
import pytest
from tornado.httpclient import HTTPClientError, HTTPRequest
from tornado.websocket import websocket_connect

from rework.cli import review as command
from rework.review.history import History
from rework.store.labels.answers import read_answers
from rework.study import Study
from tests.asking.jupyterlab import PATIENCE, wait_until
from tests.asking.studies import SECRET, marked_up_log, study_of
from tests.review.served import REVIEW, Tab, served
from tests.review.stories import session, steady_work


def given(study):
    return sorted(each.redone for each in read_answers(study).values() if each.redone is not None)


def first_update(address, origin):
    async def connect():
        request = HTTPRequest(f"ws{address[4:]}updates", headers={"Origin": origin})
        connection = await websocket_connect(request)
        update = await connection.read_message()
        connection.close()
        await connection.read_message()
        return json.loads(update)

    return asyncio.run(connect())


@pytest.fixture(scope="module")
def tab(tmp_path_factory):
    study = study_of(tmp_path_factory.mktemp("served"), marked_up_log())
    with served(folder=study.root) as server:
        tab = Tab(server.address).load(showing="<h1")
        tab.study, tab.server = study, server
        yield tab


def test_it_listens_on_loopback_alone(tab):
    process = psutil.Process(tab.server.pid)  # On Windows, Python is the launcher's child.
    sockets = (s for p in (process, *process.children()) for s in p.net_connections())
    assert {each.laddr.ip for each in sockets if each.status == "LISTEN"} == {"127.0.0.1"}


@pytest.mark.parametrize(
    ("path", "headers", "status"),
    [
        ("{secret}", {}, 200),
        ("{secret}page.js", {}, 200),
        ("{secret}", {"Host": "localhost:{port}"}, 200),
        ("/", {}, 403),
        ("/guess/", {}, 403),
        ("/guess/page.js", {}, 403),
        ("{secret}", {"Host": "rebound.example:{port}"}, 403),
        ("{secret}", {"Origin": "http://other.example"}, 403),
        ("{secret}../page.py", {}, 404),
        ("{secret}bar.html.j2", {}, 404),
    ],
)
def test_who_may_read(tab, path, headers, status):
    names = {"secret": tab.address.path, "port": tab.address.port}
    response = tab.request(
        path.format(**names), **{name: value.format(**names) for name, value in headers.items()}
    )
    assert response.status == status
    policy = response.getheader("Content-Security-Policy")
    assert "default-src 'none'" in policy and "unsafe" not in policy
    assert status == 200 or tab.address.path not in response.text


@pytest.mark.parametrize("origin", [None, "null", "http://other.example", "http://127.0.0.1:1"])
def test_another_page_cannot_answer_or_listen(tab, origin):
    body = json.dumps({"reading": 1, "name": "y", "number": tab.attribute("turn")})
    headers = {"Origin": origin} if origin else {}
    assert tab.request(f"{tab.address.path}press", body, **headers).status == 403
    assert not given(tab.study)
    with pytest.raises(HTTPClientError, match="403"):
        first_update(tab.address.geturl(), origin or "")


def test_log_text_is_text(tab):
    view = tab.send("view", name="conversation", fields={"turns": [["marked-up", 1]]})["html"]
    parts = "".join(first_update(tab.address.geturl(), tab.origin)["parts"].values())
    for text in (view, parts):
        assert "&lt;script&gt;" in text
        assert not any(raw in text for raw in ("<script", "<img", "<u>", "<i>shop", "\x1b", SECRET))


@pytest.mark.parametrize(
    ("kind", "name", "fields"),
    [
        ("operate", "unknown", {}),
        ("operate", "change_answer", {}),
        ("operate", "change_answer", {"complaint": ["gone", 1], "answer": "fine"}),
        ("operate", "focus", {"period": "yesterday"}),
        ("operate", "focus", {"period": "2039-01-01"}),
        ("operate", "focus", {"project": "7"}),
        ("view", "../page", {}),
        ("view", "conversation", {"turns": [None]}),
        ("undo", "", {}),
    ],
)
def test_a_wrong_request_is_explained_and_changes_nothing(tab, kind, name, fields):
    before = tab.load().page
    reply = tab.send(kind, name=name, fields=fields)
    assert reply["is_error"] and reply["message"] and tab.load().page == before


@pytest.mark.parametrize("body", [b"", b"[]", b"\xff", b'{"reading": "one"}'])
def test_a_body_that_is_no_request_is_refused(tab, body):
    assert tab.request(f"{tab.address.path}press", body, Origin=tab.origin).status == 400


@pytest.mark.slow
def test_two_tabs_a_second_review_and_a_kill_lose_no_answer(tmp_path):
    study = study_of(tmp_path, steady_work("s", 8))
    with served(folder=study.root) as server, served(folder=study.root) as second:
        one, stale = Tab(server.address).load(), Tab(server.address).load()
        other = Tab(second.address).load()
        one.press("y")
        stale.press("n")  # For the question that has just been answered.
        other.press("n")
        assert given(study) == [True]
        other.load(showing='id="answers"').press("n")
        stale.load(showing="1 redone and 1 fine").press("n")
    assert given(study) == [False, False, True]
    with served(folder=study.root) as server:
        Tab(server.address).load(showing="1 redone and 2 fine")


@pytest.mark.slow
def test_a_forgotten_session_leaves_an_open_page(tmp_path, rework, monkeypatch):
    study = study_of(tmp_path, marked_up_log(), session("kept", ("Add a logo", "logo.py")))
    monkeypatch.chdir(study.root)
    with served() as server:
        tab = Tab(server.address).load(showing="script&gt;")
        rework("forget", "marked-up")
        assert "script&gt;" not in tab.load(showing="1 session<").page


@pytest.mark.slow
@pytest.mark.posix("a pseudo-terminal")
@pytest.mark.parametrize("ending", ["closing the page", "Ctrl-C"])
def test_a_terminal_opens_the_page_and_ends_with_it(tmp_path, keep, ending):
    keep(steady_work("s", 2))
    opened = tmp_path / "opened"
    note = "import sys, pathlib; pathlib.Path('opened').write_text(sys.argv[1])"
    variables = os.environ | {"BROWSER": f"{shlex.join([sys.executable, '-c', note])} %s"}
    with pexpect.spawn(REVIEW[0], [*REVIEW[1:]], env=variables, timeout=PATIENCE) as child:
        address = wait_until(lambda: opened.exists() and opened.read_text())
        child.expect_exact(address)
        tab = Tab(address).load()
        if ending == "Ctrl-C":
            child.kill(signal.SIGINT)
        else:
            first_update(address, tab.origin)
        child.expect(pexpect.EOF)
    assert child.exitstatus == 0 and b"Traceback" not in child.before


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("--port {port}", "Port {port}"),
        ("--json", "--json"),
        ("missing", "missing"),
        ("", "no log"),
    ],
)
def test_what_cannot_be_served_fails_with_its_cause(rework_process, words, cause):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        run = rework_process("review", "--serve", *words.format(port=port).split())
    [line] = run.stderr.decode().splitlines()
    assert run.returncode == 1 and cause.format(port=port) in line


def test_the_newest_logs_are_shown_before_the_others_are_read(tmp_path, monkeypatch):
    study, seen = Study.create(tmp_path / "study"), []
    for age, id in enumerate(("new", "old", "oldest")):
        os.utime(steady_work(id, 2).save(tmp_path / "logs"), (1e9 - age, 1e9 - age))

    def look():
        seen.append(set(History(study).sessions))

    monkeypatch.setattr(command, "_FIRST_BYTES", 1)
    command._take_in(study, (tmp_path / "logs",), lambda *_: None, look)
    look()
    assert seen == [{"new"}, {"new", "old", "oldest"}]
