"""The labeler in JupyterLab."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from time import monotonic
from typing import Any

import ipywidgets as widgets
from anywidget import AnyWidget

from rework.asking import page
from rework.asking.labeling import SETTLE_SECONDS, Choice, Labeler

_MAX_CHOICES = 8
_KEY_NAMES = {"enter": "⏎", "escape": "esc"}
_STYLES = {"n": "success", "r": "warning", "enter": "primary"}


def script(path: Path) -> str:
    """A widget's JavaScript, with `holdKeys` in front of it."""
    parts = (Path(__file__).with_name("keys.js"), path)
    return "\n".join(part.read_text(encoding="utf-8") for part in parts)


class Sheet(AnyWidget):
    """The digest, and the keyboard. Its HTML travels as messages and is never widget state,
    which Jupyter can save into a notebook."""

    _esm = script(Path(__file__).with_name("widget.js"))
    _css = Path(__file__).with_name("widget.css").read_text(encoding="utf-8")


class LabelerWidget(widgets.VBox):  # type: ignore[misc]
    def __init__(self, labeler: Labeler) -> None:
        self.labeler = labeler
        self.status = widgets.HTML()
        self.question = widgets.HTML().add_class("rw-question")
        self.sheet = Sheet()
        self.buttons = [widgets.Button(layout={"width": "auto"}) for _ in range(_MAX_CHOICES)]
        self.note = _text_box("Note (private)", "rw-note", self._on_note)
        self.search = _text_box("Search", "rw-search", self._on_search)
        self._choices: list[Choice] = []
        self._turn = labeler.turn
        self._settled_at = 0.0
        for at, button in enumerate(self.buttons):
            button.on_click(partial(self._on_click, at))
        self.sheet.on_msg(self._on_message)
        asking = widgets.HBox([self.question, self.note, self.search]).add_class("rw-asking")
        toolbar = widgets.HBox(self.buttons).add_class("rw-toolbar")
        super().__init__([self.status, asking, toolbar, self.sheet])
        self.add_class("rw-labeler")
        self._draw()

    def __repr__(self) -> str:
        """What a notebook saves for a widget. The default would quote the note."""
        return "The labeler: run this cell in JupyterLab (`rework lab`), or use `rework label`."

    def _on_click(self, at: int, _: object) -> None:
        if at < len(self._choices) and monotonic() >= self._settled_at:
            stage = self._stage
            self._press(self._choices[at].key)
            if stage != self._stage:  # Another button is under the pointer now.
                self._settled_at = monotonic() + SETTLE_SECONDS
            self._draw()

    def _press(self, key: str) -> None:
        if key == "escape" and self.note.value != self.labeler.note:
            self._drop_typing()
        elif not self.labeler.is_hasty(key) and self._is_note_safe():
            self.labeler.press(key)

    def _is_note_safe(self) -> bool:
        """A note that was refused is still in its box, and would be lost with the next session."""
        if self.note.value != self.labeler.note:
            self.labeler.attempt(partial(self.labeler.set_note, self.note.value))
            return not self.labeler.is_error
        return True

    def _drop_typing(self) -> None:
        """Without an error, the next drawing puts what is saved back into the boxes."""
        self.labeler.message, self.labeler.is_error = "", False

    @property
    def _stage(self) -> tuple[int, str | None]:
        selection = self.labeler.selection
        return self.labeler.turn, selection.stage if selection else None

    def _on_message(self, _: object, message: dict[str, Any], buffers: object) -> None:
        labeler, selection = self.labeler, self.labeler.selection
        action, line = message.get("action"), message.get("line", 0)
        if message.get("turn") != labeler.turn:
            pass  # Done to a session that has since left the screen, or a view that is new.
        elif action == "key":
            self._press(message["key"])
        elif action == "drop":
            self._drop_typing()
        elif selection and self._is_note_safe():
            actions = {"choose": labeler.choose, "open": selection.open, "point": selection.point}
            labeler.attempt(
                partial(actions[action], line) if action in actions else selection.unfold
            )
        self._draw()

    def _on_note(self, note: str) -> None:
        if note != self.labeler.note:
            self.labeler.attempt(partial(self.labeler.set_note, note))
            self._draw()

    def _on_search(self, query: str) -> None:
        if query != self.labeler.query:
            if self._is_note_safe():
                self.labeler.attempt(partial(self.labeler.search, query))
            self._draw()

    def _draw(self) -> None:
        labeler = self.labeler
        is_new = self._turn != labeler.turn
        self._turn, self._choices = labeler.turn, labeler.choices()
        if is_new or not labeler.is_error:  # After a refusal, what was typed stays to be mended.
            self.note.value, self.search.value = labeler.note, labeler.query
        self.note.disabled = labeler.selection is None
        self.status.value, self.question.value = page.status(labeler), labeler.question
        for at, button in enumerate(self.buttons):
            _dress(button, self._choices[at] if at < len(self._choices) else None)
        self.sheet.send({"turn": labeler.turn, "html": page.page(labeler)})


def _text_box(placeholder: str, look: str, on_change: Callable[[str], None]) -> Any:
    box = widgets.Text(placeholder=placeholder, continuous_update=False).add_class(look)
    box.observe(lambda change: on_change(change["new"]), "value")
    return box


def _dress(button: Any, choice: Choice | None) -> None:
    button.layout.display = None if choice else "none"
    if choice:
        with button.hold_sync():
            button.description = f"{choice.caption} ({_KEY_NAMES.get(choice.key, choice.key)})"
            button.button_style = "info" if choice.is_on else _STYLES.get(choice.key, "")
            button._dom_classes = (f"rw-{choice.role}",)
