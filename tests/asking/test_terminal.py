"""`rework label` through a real pseudo-terminal."""

import io
import os
import sys
import time
from contextlib import contextmanager
from types import SimpleNamespace

import pexpect
import pytest
from prompt_toolkit.application import create_app_session
from prompt_toolkit.input import DummyInput
from prompt_toolkit.keys import Keys
from prompt_toolkit.output import DummyOutput

from rework.asking.dialogue import SETTLE_SECONDS
from rework.asking.labeling import LabelingDialogue
from rework.asking.terminal import Terminal
from rework.store.labels.files import read_labels, read_notes
from rework.store.labels.label import Label
from tests.asking.jupyterlab import PATIENCE
from tests.asking.studies import SECRET

UP = "\x1b[A"
REDRAW = "\x0c"


@contextmanager
def terminal(study):
    variables = os.environ | {"TERM": "xterm", "PROMPT_TOOLKIT_NO_CPR": "1", "PYTHONUTF8": "1"}
    with pexpect.spawn(
        sys.executable, ["-m", "rework", "label"], cwd=study.root, env=variables,
        encoding="utf-8", timeout=PATIENCE, dimensions=(40, 100),
    ) as child:  # fmt: skip
        child.logfile_read = io.StringIO()
        child.expect_exact("done again?")
        yield child
        child.expect(pexpect.EOF)
    assert child.exitstatus == 0


def type_until(child, keys, text):
    """Only changed cells are sent to a terminal, so ask for the whole screen."""
    child.send(keys + REDRAW)
    child.expect_exact(text)


@pytest.mark.posix("a pseudo-terminal")
def test_sessions_are_labelled_by_keys(quick_example):
    example = quick_example
    first = LabelingDialogue(example).route.queue.current
    with terminal(example) as child:
        child.send("\x1b[200~n\x1b[201~")  # A paste is no answer,
        type_until(child, "unnn", "1 of 18 labelled")  # nor is a key typed ahead.
        time.sleep(SETTLE_SECONDS)  # A sooner Enter would count as a double press.
        type_until(child, "/redis\r", "Match 1 of 1")
        type_until(child, "t=a note\r", "note is saved")
        type_until(child, "g143\rr\r", "Which prompt launched")
        type_until(child, f"g98\r{UP}d\r", "2 of 18 labelled")
        child.send("q")
        child.expect_exact("Still to label: 16.")
    rework = Label("invented-03", "rework", "direction", None, 47, False, 143, "person")
    unsure = Label(first, "unsure", labelled_by="person")
    assert read_labels(example) == {first: unsure, "invented-03": rework}
    assert read_notes(example) == {"invented-03": "=a note"}


def test_a_second_enter_accepts_nothing_for_a_session_just_opened(quick_example, monkeypatch):
    monkeypatch.setattr("rework.asking.dialogue.monotonic", lambda: 0)
    monkeypatch.setattr(
        "rework.asking.labeling.label_from_answers",
        lambda sessions, digest: Label(digest.session.session_id, "normal"),
    )
    with create_app_session(DummyInput(), DummyOutput()):
        view = Terminal(LabelingDialogue(quick_example))
        for _ in range(2):
            view._draw()
            view._on_key(SimpleNamespace(key_sequence=[SimpleNamespace(key=Keys.Enter)]))
    assert len(read_labels(quick_example)) == 1


@pytest.mark.posix("a pseudo-terminal")
def test_log_text_is_only_ever_text_in_the_terminal(marked_up):
    with terminal(marked_up) as child:
        type_until(child, " ", "agent")
        child.sendintr()
    shown = child.logfile_read.getvalue()
    assert "[bold red]rich[/]" in shown
    assert not any(part in shown for part in (SECRET[4:16], "\x1b]0;title", "\u202e"))
    assert read_labels(marked_up) == {}


@pytest.mark.parametrize(("width", "height"), [(80, 24), (40, 14), (120, 50)])
def test_the_screen_fits_and_shows_the_cursor_and_the_answers(quick_example, width, height):
    dialogue = LabelingDialogue(quick_example)
    dialogue.search("カテゴリ")
    with create_app_session(DummyInput(), DummyOutput()):
        view = Terminal(dialogue)
    for key in ("space", "end", "home", "1"):
        dialogue.press(key)
        lines = view.lines(width, height)
        assert len(lines) == height
        assert max(line.cell_len for line in lines) <= width
        assert any(line.plain.startswith(">") for line in lines)
        assert any(f"[{dialogue.choices()[0].key}]" in line.plain for line in lines)


def test_a_double_press_answers_once(quick_example, monkeypatch):
    monkeypatch.setattr("rework.asking.dialogue.monotonic", lambda: 0.0)
    with create_app_session(DummyInput(), DummyOutput()):
        view = Terminal(LabelingDialogue(quick_example))
        for _ in range(2):
            view._draw()
            view._on_key(SimpleNamespace(key_sequence=[SimpleNamespace(key="n")]))
    assert len(read_labels(quick_example)) == 1
