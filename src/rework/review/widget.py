"""The review's questions in JupyterLab, on the labeler's sheet and with its keys."""

from pathlib import Path
from typing import Any

import ipywidgets as widgets

from rework.asking.widget import Sheet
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
        super().__init__([self.sheet])
        self.add_class("rw-labeler")

    def __repr__(self) -> str:
        """What a notebook saves for a widget."""
        return "The review's questions: run this cell in JupyterLab, or use `rework review --ask`."

    def _on_message(self, _: object, message: dict[str, Any], buffers: object) -> None:
        asker = self.asker
        if message.get("turn") == asker.turn:
            key = message["key"] if message["action"] == "key" else message["action"]
            if not asker.is_hasty(key):
                asker.press(key)
        sheet = templates().get_template("asker.html.j2")
        html = sheet.render(asker=asker, passages=asker.passages(_ROOM))
        self.sheet.send({"turn": asker.turn, "html": html})
