"""A dialogue in a terminal."""

from contextlib import suppress
from functools import partial

from prompt_toolkit import ANSI, Application
from prompt_toolkit.buffer import Buffer
from prompt_toolkit.filters import Condition
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.keys import Keys
from prompt_toolkit.layout import ConditionalContainer, FormattedTextControl, HSplit, Layout, Window
from prompt_toolkit.widgets import TextArea
from rich.console import Console
from rich.text import Text

from rework.asking.dialogue import Box, Dialogue, Screen, clipped, hanging

_MAX_WIDTH = 120
_KEY_NAMES = {"c-m": "enter", "c-j": "enter", " ": "space"}


class Terminal:
    def __init__(self, dialogue: Dialogue) -> None:
        self.dialogue = dialogue
        self._top = 0  # The first line of the sheet's body that shows.
        self._page = 1
        self._place: object = None  # Where the cursor was at the last drawing.
        self._turn_drawn = -1  # A key that was typed ahead of its screen does nothing.
        self._box: Box | None = None  # The one being typed in.
        self._line = TextArea(
            multiline=False,
            prompt=lambda: f"{self._box.caption}: " if self._box else "",
            accept_handler=self._accept,
        )
        self._sheet = Window(FormattedTextControl(self._draw, focusable=True, show_cursor=False))
        is_typing = Condition(lambda: self._box is not None)
        keys = KeyBindings()
        keys.add(Keys.Any, filter=~is_typing)(self._on_key)
        # Named keys have default bindings, which would win over the wildcard.
        for key in ("enter", "c-j", "up", "down", "home", "end", "pageup", "pagedown", "escape"):
            keys.add(key, filter=~is_typing, eager=True)(self._on_key)
        keys.add(Keys.BracketedPaste, filter=~is_typing)(lambda event: None)  # It is no answer.
        keys.add("escape", filter=is_typing, eager=True)(lambda event: self._close_box())
        keys.add("c-l")(lambda event: event.app.renderer.clear())
        keys.add("c-c")(_quit)
        keys.add("c-d", filter=~is_typing)(_quit)
        rows = HSplit([self._sheet, ConditionalContainer(self._line, is_typing)])
        self.app: Application[None] = Application(
            Layout(rows, self._sheet), key_bindings=keys, full_screen=True
        )
        self.app.ttimeoutlen = 0.05

    def run(self) -> None:
        with suppress(EOFError):  # The terminal was closed, with every answer already saved.
            self.app.run()

    def _on_key(self, event: KeyPressEvent) -> None:
        dialogue, pressed = self.dialogue, event.key_sequence[0].key
        key = pressed.value if isinstance(pressed, Keys) else pressed.lower()
        key = _KEY_NAMES.get(key, key)
        boxes = {box.key: box for box in dialogue.screen().boxes if box.take}
        scrolls = {"up": -1, "down": 1, "pageup": -self._page, "pagedown": self._page}
        if key == "q":
            _quit(event)
        elif not dialogue.is_meant(key, self._turn_drawn):
            return
        elif key in boxes:
            self._open_box(boxes[key])
        elif key in dialogue.keys():  # noqa: SIM118
            dialogue.press(key)
        else:
            self._top += scrolls.get(key, 0)

    def _open_box(self, box: Box) -> None:
        self._box, self._line.text = box, box.text
        self._line.buffer.cursor_position = len(box.text)
        self.app.layout.focus(self._line)

    def _accept(self, buffer: Buffer) -> bool:
        if self._box and self._box.take:
            self.dialogue.attempt(partial(self._box.take, buffer.text))
        if not self.dialogue.is_error:  # After a refusal, what was typed stays to be mended.
            self._close_box()
        return True

    def _close_box(self) -> None:
        self._box = None
        self.app.layout.focus(self._sheet)

    def _draw(self) -> ANSI:
        size = self.app.output.get_size()
        lines = self.lines(min(size.columns, _MAX_WIDTH), size.rows - bool(self._box))
        console = Console(force_terminal=True, color_system="standard", legacy_windows=False)
        with console.capture() as capture:
            console.print(Text("\n").join(lines), end="", soft_wrap=True)
        self._turn_drawn = self.dialogue.turn
        return ANSI(capture.get())

    def lines(self, width: int, height: int) -> list[Text]:
        """The whole screen. The question and its answers always fit; the rest gives way."""
        screen = self.dialogue.screen()
        heading, body, cursor = screen.sheet.lines(width, height)
        rule = Text("─" * width, "dim")
        progress, outlook = Text(screen.progress), f"  {screen.outlook}"
        if len(progress) + len(outlook) <= width:
            progress.append(outlook, "dim")
        below = [rule, *self._footer(screen, width)]
        above = [clipped(progress, width), *heading, *([rule] if heading else [])]
        above = above[: max(height - len(below) - 3, 0)]
        room = max(height - len(above) - len(below), 1)
        shown = body[self._scroll(cursor, len(body), room) :][:room]
        if later := len(body) - self._top - len(shown):
            below[0] = Text(f"── ↓ {later} more lines {rule.plain}"[:width], "dim")
        return [*above, *shown, *[Text()] * (room - len(shown)), *below]

    def _scroll(self, cursor: range, length: int, room: int) -> int:
        """Follow the cursor when it has moved; otherwise stay where paging has left the view."""
        place = (self.dialogue.turn, cursor)
        if place != self._place:
            top = self._top if self._turn_drawn == self.dialogue.turn else 0
            self._top = min(max(top, cursor.stop + room // 4 - room), cursor.start)
        self._place, self._page = place, max(room - 1, 1)
        self._top = max(min(self._top, length - room), 0)
        return self._top

    def _footer(self, screen: Screen, width: int) -> list[Text]:
        # No-break spaces keep a key on one line with its caption.
        choices = Text("  ").join(
            Text.assemble(
                (f"[{choice.key.replace('escape', 'esc')}]", "bold cyan"),
                (choice.caption.replace(" ", "\xa0"), "reverse" if choice.is_on else ""),
            )
            for choice in screen.choices
        )
        said = Text(self.dialogue.message, "bold red" if self.dialogue.is_error else "green")
        notes = (f"Note: {box.text}" for box in screen.boxes if box.role == "note" and box.text)
        said = said or Text(next(notes, ""), "dim")
        boxes = (f"{box.key} {box.role}" for box in screen.boxes if box.take)
        keys = "  ".join(filter(None, (screen.help, *boxes, "q quit")))
        return [
            *(hanging(Text(), said, width, 3) if said else []),
            *hanging(Text(), Text(screen.question, "bold"), width, 2),
            *hanging(Text(), choices, width),
            clipped(Text(keys, "dim"), width),
        ]


def _quit(event: KeyPressEvent) -> None:
    if not event.app.is_done:
        event.app.exit()
