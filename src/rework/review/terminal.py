"""The review's questions in a terminal. Log text only ever enters as `Text`, never as markup."""

from contextlib import suppress

from prompt_toolkit import ANSI, Application
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.keys import Keys
from prompt_toolkit.layout import FormattedTextControl, Layout, Window
from rich.console import Console
from rich.text import Text

from rework.asking.screen import clipped, hanging
from rework.review.asker import Asker

_MAX_WIDTH = 110
_GUTTER = 11
_SCROLLS = {"up": -1, "down": 1, "pageup": -10, "pagedown": 10}


class AskerTerminal:
    def __init__(self, asker: Asker) -> None:
        self.asker = asker
        self._top = 0
        self._turn_drawn = -1  # A key that was typed ahead of its screen does nothing.
        keys = KeyBindings()
        keys.add(Keys.Any)(self._on_key)
        for key in (*_SCROLLS, "c-c", "c-d"):  # Their default bindings would win over the wildcard.
            keys.add(key, eager=True)(self._on_key)
        keys.add(Keys.BracketedPaste)(lambda event: None)  # It is no answer.
        keys.add("c-l")(lambda event: event.app.renderer.clear())
        sheet = Window(FormattedTextControl(self._draw, focusable=True, show_cursor=False))
        self.app: Application[None] = Application(
            Layout(sheet), key_bindings=keys, full_screen=True
        )

    def run(self) -> None:
        with suppress(EOFError):  # The terminal was closed, with every answer already saved.
            self.app.run()

    def _on_key(self, event: KeyPressEvent) -> None:
        pressed = event.key_sequence[0].key
        key = pressed.value if isinstance(pressed, Keys) else pressed.lower()
        if key in ("q", "c-c", "c-d"):
            if not event.app.is_done:
                event.app.exit()
        elif key in _SCROLLS:
            self._top += _SCROLLS[key]
        elif self._turn_drawn == self.asker.turn and not self.asker.is_hasty(key):
            self.asker.press("space" if key == " " else key)
            self._top = 0

    def _draw(self) -> ANSI:
        size = self.app.output.get_size()
        console = Console(force_terminal=True, color_system="standard", legacy_windows=False)
        with console.capture() as capture:
            lines = self.lines(min(size.columns, _MAX_WIDTH), size.rows)
            console.print(Text("\n").join(lines), end="", soft_wrap=True)
        self._turn_drawn = self.asker.turn
        return ANSI(capture.get())

    def lines(self, width: int, height: int) -> list[Text]:
        """The whole screen. The question and its keys always fit; the rest scrolls."""
        above, below = [clipped(Text(self.asker.progress, "dim"), width)], self._footer(width)
        room = max(height - len(above) - len(below) - 1, 1)
        body = self._body(width, room)
        self._top = max(min(self._top, len(body) - room), 0)
        shown = body[self._top :][:room]
        later = len(body) - self._top - len(shown)
        rule = Text((f"── ↓ {later} more lines " if later else "").ljust(width, "─"), "dim")
        return [*above, *shown, *[Text()] * (room - len(shown)), clipped(rule, width), *below]

    def _body(self, width: int, room: int) -> list[Text]:
        lines: list[Text] = []
        for who, remark, words in self.asker.passages(max((width - _GUTTER) * (room - 7), 400)):
            look = {"You said": "bold", "Agent": "dim", "": "dim"}.get(who, "")
            head = Text(f"{who:<{_GUTTER}}", "bold yellow" if who == "You said" else "cyan")
            parts = [Text(text, style) for text, style in ((remark, "dim"), (words, look)) if text]
            if parts:
                gap = [] if who == "Agent" or self.asker.candidates else [Text()]
                lines += [*gap, *hanging(head, Text("\n").join(parts), width)]
        return lines

    def _footer(self, width: int) -> list[Text]:
        asker = self.asker
        choices = [(each.key, each.caption) for each in asker.actions() if each.caption]
        # No-break spaces keep a key on one line with its caption.
        keys = Text("  ").join(
            Text.assemble((f"[{key}]\xa0", "bold cyan"), caption.replace(" ", "\xa0"))
            for key, caption in (*choices, ("q", "quit"))
        )
        return [
            *hanging(Text(), Text(asker.asking, "bold"), width),
            *hanging(Text(), keys, width),
            *hanging(
                Text(), Text(asker.message, "bold red" if asker.is_error else "green"), width, 3
            ),
        ]
