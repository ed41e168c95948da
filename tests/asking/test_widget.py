import json
from html.parser import HTMLParser

import pytest
from ipywidgets.embed import dependency_state

from rework.asking.dialogue import SETTLE_SECONDS
from rework.asking.labeling import MAX_NOTE, LabelingDialogue
from rework.asking.notebook import Widget
from rework.labeling import label_sessions
from rework.store.labels.files import read_labels, read_notes
from tests.asking.studies import SECRET


@pytest.fixture
def clock(monkeypatch):
    now = [0.0]
    for module in ("notebook", "dialogue"):
        monkeypatch.setattr(f"rework.asking.{module}.monotonic", lambda: now[0])
    return now


def click(widget, caption):
    (button,) = (
        button
        for button in widget.buttons
        if button.description.startswith(caption) and button.layout.display != "none"
    )
    button.click()


def send(widget, **message):
    widget.sheet._handle_custom_msg({"turn": widget.dialogue.turn} | message, [])


def test_buttons_and_boxes_label_a_session(quick_example, clock):
    widget = label_sessions()
    widget.boxes["search"].value = "redis"
    widget.boxes["note"].value = "the cache"
    send(widget, action="choose", line=143)
    click(widget, "major")
    click(widget, "Earlier session")
    label = read_labels(quick_example)["invented-03"]
    assert (label.discovery_line, label.cause_is_earlier, label.size) == (143, True, "major")
    assert read_notes(quick_example) == {"invented-03": "the cache"}
    assert (widget.boxes["note"].value, widget.boxes["search"].value) == ("", "")
    assert "1 of 18 labelled" in widget.status.value


def test_a_double_click_or_a_stale_key_answers_once(quick_example, clock):
    widget = label_sessions()
    turn = widget.dialogue.turn
    click(widget, "Normal")
    click(widget, "Normal")
    send(widget, action="key", key="n", turn=turn)
    send(widget, action="key", key="n")
    assert len(read_labels(quick_example)) == 1
    clock[0] += SETTLE_SECONDS
    click(widget, "Normal")
    assert len(read_labels(quick_example)) == 2


def test_a_refused_note_holds_the_session_until_it_is_mended_or_dropped(quick_example, clock):
    widget = label_sessions()
    widget.boxes["note"].value = note = "a" * (MAX_NOTE + 1)
    click(widget, "Normal")
    send(widget, action="key", key="s")
    widget.boxes["search"].value = "redis"
    assert (widget.boxes["note"].value, widget.dialogue.turn, read_labels(quick_example)) == (
        note,
        1,
        {},
    )
    assert widget.dialogue.is_error
    send(widget, action="key", key="escape")
    click(widget, "Normal")
    assert (len(read_labels(quick_example)), read_notes(quick_example)) == (1, {})


def test_log_text_is_only_ever_text_in_the_page(marked_up):
    dialogue = LabelingDialogue(marked_up)
    for moment in dialogue.digest.timeline:
        dialogue.selection.open(moment.line)
    tags, words, parser = set(), [], HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.add(tag)
    parser.handle_data = words.append
    parser.feed(html := dialogue.screen().sheet.html())
    assert tags == {"div", "span", "b", "small", "kbd", "mark", "button"}
    assert "<script>document.title=1</script>" in "".join(words)
    assert not any(part in html for part in (SECRET[4:16], "\x1b", "\u202e"))


def test_no_log_text_is_in_what_jupyter_could_save(marked_up):
    widget = Widget(LabelingDialogue(marked_up))
    saved = json.dumps([dependency_state(widget), widget._repr_mimebundle_()])
    assert "Normal (n)" in saved
    assert "Print this" in widget.dialogue.screen().sheet.html()
    assert not any(text in saved for text in ("Print this", "shop", "page.py", "marked-up"))
