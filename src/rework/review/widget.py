"""The review's questions in JupyterLab, on the labeler's sheet and with its keys."""

from pathlib import Path
from time import monotonic
from typing import Any

import ipywidgets as widgets

from rework.labeling.labeler import SETTLE_SECONDS
from rework.labeling.widget import Sheet
from rework.review.asker import Asker
from rework.review.page import templates

_ROOM = 2400  # Characters of a screen.


class AskerSheet(Sheet):
    _css = Sheet._css + Path(__file__).with_name("widget.css").read_text(encoding="utf-8")


class AskerWidget(widgets.VBox):  # type: ignore[misc]
    def __init__(self, asker: Asker) -> None:
        self.asker = asker
        self.sheet = AskerSheet()
        self.sheet.on_msg(self._on_message)
        self._settled_at = 0.0
        super().__init__([self.sheet])
        self.add_class("rw-labeler")

    def __repr__(self) -> str:
        """What a notebook saves for a widget."""
        return "The review's questions: run this cell in JupyterLab, or use `rework review --ask`."

    def _on_message(self, _: object, message: dict[str, Any], buffers: object) -> None:
        asker, turn = self.asker, self.asker.turn
        if message.get("turn") == turn and monotonic() >= self._settled_at:
            asker.press(message["key"] if message["action"] == "key" else message["action"])
            if asker.turn != turn:  # The second half of a double click answers nothing.
                self._settled_at = monotonic() + SETTLE_SECONDS
        sheet = templates().get_template("asker.html.j2")
        html = sheet.render(asker=asker, passages=asker.passages(_ROOM))
        self.sheet.send({"turn": asker.turn, "html": html})
