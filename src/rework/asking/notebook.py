"""A dialogue in JupyterLab."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from time import monotonic
from typing import Any

import ipywidgets as widgets
from anywidget import AnyWidget

from rework.asking.dialogue import SETTLE_SECONDS, Box, Choice, Dialogue, macros
from rework.errors import ReworkError
from rework.text import printable

_MAX_CHOICES = 8
_KEY_NAMES = {"enter": "⏎", "escape": "esc"}
_STYLES = {"n": "success", "r": "warning", "y": "warning", "enter": "primary"}


def widget_of(begin: Callable[[], Dialogue]) -> "Widget | None":
    """A dialogue that cannot begin says why, without a traceback."""
    try:
        return Widget(begin())
    except ReworkError as error:
        print(printable(str(error)))
        return None


def _asset(name: str) -> str:
    return Path(__file__).with_name(name).read_text(encoding="utf-8")


class SheetWidget(AnyWidget):
    """The sheet, and the keyboard. Its HTML travels as messages and is never widget state,
    which Jupyter can save into a notebook."""

    _esm = _asset("keys.js") + _asset("notebook.js")
    _css = _asset("notebook.css")


class Widget(widgets.VBox):  # type: ignore[misc]
    def __init__(self, dialogue: Dialogue) -> None:
        self.dialogue, self._screen, self._turn = dialogue, dialogue.screen(), dialogue.turn
        self.status = widgets.HTML()
        self.question = widgets.HTML().add_class("rw-question")
        self.sheet = SheetWidget()
        self.buttons = [widgets.Button(layout={"width": "auto"}) for _ in range(_MAX_CHOICES)]
        self.boxes: dict[str, Any] = {
            b.role: self._text_box(b) for b in self._screen.boxes if b.role != "line"
        }
        self._settled_at = 0.0
        for at, button in enumerate(self.buttons):
            button.on_click(partial(self._on_click, at))
        self.sheet.on_msg(self._on_message)
        asking = widgets.HBox([self.question, *self.boxes.values()]).add_class("rw-asking")
        toolbar = widgets.HBox(self.buttons).add_class("rw-toolbar")
        super().__init__([self.status, asking, toolbar, self.sheet])
        self.add_class("rw-dialogue")
        self._draw()

    def __repr__(self) -> str:
        """What a notebook saves for a widget. The default would quote the note."""
        return "Questions for you: run this cell in JupyterLab (`rework lab`)."

    def _text_box(self, box: Box) -> Any:
        text = widgets.Text(placeholder=box.caption, continuous_update=False)
        text.observe(lambda change: self._on_typed(box.role), "value")
        return text.add_class(f"rw-{box.role}")

    def _on_click(self, at: int, _: object) -> None:
        before, turn = self._screen, self._turn
        if at < len(before.choices) and monotonic() >= self._settled_at:
            self._press(before.choices[at].key, turn)
            self._draw()
            if before.question != self._screen.question or turn != self._turn:
                self._settled_at = monotonic() + SETTLE_SECONDS  # Another button is there now.

    def _on_message(self, _: object, message: dict[str, Any], buffers: object) -> None:
        dialogue, action = self.dialogue, message.get("action", "")
        if message.get("turn") != dialogue.turn:
            pass  # Done to something that has since left the screen, or a view that is new.
        elif action == "key":
            self._press(message["key"], message["turn"])
        elif action == "drop":
            self._drop_typing()
        elif (act := dialogue.clicks(message.get("line", 0)).get(action)) and self._take("note"):
            dialogue.attempt(act)
        self._draw()

    def _press(self, key: str, turn: int) -> None:
        if key == "escape" and self._changed("note"):
            self._drop_typing()
        # A note that was refused is still in its box, and would be lost with the next session.
        elif self.dialogue.is_meant(key, turn) and self._take("note"):
            self.dialogue.press(key)

    def _on_typed(self, role: str) -> None:
        if self._changed(role):
            if role == "note" or self._take("note"):
                self._take(role)
            self._draw()

    def _changed(self, role: str) -> Box | None:
        boxes = (box for box in self.dialogue.screen().boxes if box.role == role)
        return next((box for box in boxes if box.text != self.boxes[box.role].value), None)

    def _take(self, role: str) -> bool:
        """Hand over what was typed in a box. False if it is refused."""
        if (box := self._changed(role)) and box.take:
            self.dialogue.attempt(partial(box.take, self.boxes[box.role].value))
            return not self.dialogue.is_error
        return True

    def _drop_typing(self) -> None:
        """Without an error, the next drawing puts what is saved back into the boxes."""
        self.dialogue.message, self.dialogue.is_error = "", False

    def _draw(self) -> None:
        dialogue, is_new = self.dialogue, self._turn != self.dialogue.turn
        self._turn, self._screen = dialogue.turn, (screen := dialogue.screen())
        for box in (box for box in screen.boxes if box.role in self.boxes):
            self.boxes[box.role].disabled = not box.take
            if is_new or not dialogue.is_error:  # After a refusal, it stays to be mended.
                self.boxes[box.role].value = box.text
        self.status.value = str(macros("notebook").status(screen))
        self.question.value = screen.question
        for at, button in enumerate(self.buttons):
            _dress(button, screen.choices[at] if at < len(screen.choices) else None)
        html = macros("notebook").sheet(dialogue, screen)
        self.sheet.send({"turn": dialogue.turn, "html": str(html)})


def _dress(button: Any, choice: Choice | None) -> None:
    button.layout.display = None if choice else "none"
    if choice:
        with button.hold_sync():
            button.description = f"{choice.caption} ({_KEY_NAMES.get(choice.key, choice.key)})"
            button.button_style = "info" if choice.is_on else _STYLES.get(choice.key, "")
            button._dom_classes = (f"rw-{choice.role}",)
