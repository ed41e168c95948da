"""The labeler in a terminal: the same state, questions and keys as in JupyterLab."""

from collections.abc import Callable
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

from rework.asking import screen
from rework.asking.labeling import Labeler
from rework.errors import ReworkError

_MAX_WIDTH = 120
_TALL = 32  # Rows from which the heading may take more room.
_KEY_NAMES = {"c-m": "enter", "c-j": "enter", " ": "space"}
_HELP = "↑↓ move  space agent's words  h unfold  g line  t note  / search  q quit"


class Terminal:
    def __init__(self, labeler: Labeler) -> None:
        self.labeler = labeler
        self._top = 0  # The first line of the timeline that shows.
        self._page = 1
        self._place: object = None  # Where the cursor was at the last drawing.
        self._turn_drawn = 0
        self._asking: tuple[str, Callable[[str], None]] | None = None
        self._box = TextArea(
            multiline=False,
            prompt=lambda: self._asking[0] if self._asking else "",
            accept_handler=self._accept,
        )
        self._sheet = Window(FormattedTextControl(self._draw, focusable=True, show_cursor=False))
        is_asking = Condition(lambda: self._asking is not None)
        keys = KeyBindings()
        keys.add(Keys.Any, filter=~is_asking)(self._on_key)
        # Named keys have default bindings, which would win over the wildcard.
        for key in ("enter", "c-j", "up", "down", "home", "end", "pageup", "pagedown", "escape"):
            keys.add(key, filter=~is_asking, eager=True)(self._on_key)
        keys.add(Keys.BracketedPaste, filter=~is_asking)(lambda event: None)  # It is no answer.
        keys.add("escape", filter=is_asking, eager=True)(lambda event: self._stop_asking())
        keys.add("c-l")(lambda event: event.app.renderer.clear())
        keys.add("c-c")(lambda event: event.app.exit())
        keys.add("c-d", filter=~is_asking)(lambda event: event.app.exit())
        rows = HSplit([self._sheet, ConditionalContainer(self._box, is_asking)])
        self.app: Application[None] = Application(
            Layout(rows, self._sheet), key_bindings=keys, full_screen=True
        )
        self.app.ttimeoutlen = 0.05

    def run(self) -> None:
        with suppress(EOFError):  # The terminal was closed, with every answer already saved.
            self.app.run()

    def _on_key(self, event: KeyPressEvent) -> None:
        labeler, pressed = self.labeler, event.key_sequence[0].key
        key = pressed.value if isinstance(pressed, Keys) else pressed.lower()
        key = _KEY_NAMES.get(key, key)
        if key == "q":
            event.app.exit()
        elif self._turn_drawn != labeler.turn or labeler.is_hasty(key):
            return  # Typed ahead, at a session that nobody has seen yet.
        elif key == "/":
            self._ask("Search (or label:unsure): ", labeler.search, labeler.query)
        elif key == "t" and labeler.selection:
            self._ask("Note (private): ", labeler.set_note, labeler.note)
        elif key == "g" and labeler.selection:
            self._ask("Go to line: ", self._go_to)
        elif key in ("pageup", "pagedown"):
            self._top += self._page if key == "pagedown" else -self._page
        else:
            labeler.press(key)

    def _ask(self, prompt: str, take: Callable[[str], None], text: str = "") -> None:
        self._asking = prompt, take
        self._box.text = text
        self._box.buffer.cursor_position = len(text)
        self.app.layout.focus(self._box)

    def _accept(self, buffer: Buffer) -> bool:
        if self._asking:
            self.labeler.attempt(partial(self._asking[1], buffer.text))
        if not self.labeler.is_error:  # After a refusal, what was typed stays to be mended.
            self._stop_asking()
        return True

    def _stop_asking(self) -> None:
        self._asking = None
        self.app.layout.focus(self._sheet)

    def _go_to(self, line: str) -> None:
        if not line.strip().isdecimal() or len(line) > 12:
            raise ReworkError("Give a line's number, as the timeline shows it.")
        if self.labeler.selection:
            self.labeler.selection.point(int(line))

    def _draw(self) -> ANSI:
        size = self.app.output.get_size()
        lines = self.lines(min(size.columns, _MAX_WIDTH), size.rows - bool(self._asking))
        console = Console(force_terminal=True, color_system="standard", legacy_windows=False)
        with console.capture() as capture:
            console.print(Text("\n").join(lines), end="", soft_wrap=True)
        self._turn_drawn = self.labeler.turn
        return ANSI(capture.get())

    def lines(self, width: int, height: int) -> list[Text]:
        """The whole screen. The question and its answers always fit; the rest gives way."""
        labeler, selection = self.labeler, self.labeler.selection
        rule = Text("─" * width, "dim")
        progress, outlook = Text(str(labeler.progress)), f"  {labeler.progress.outlook}"
        if len(progress) + len(outlook) <= width:
            progress.append(outlook, "dim")
        above, below = [screen.clipped(progress, width)], [rule, *self._footer(width)]
        if not selection:
            ending = Text("\n" + "\n".join(labeler.ending))
            return [*screen.hanging(Text(), ending, width), *below]
        request_lines = 4 if height >= _TALL else 1
        above += screen.heading(selection.digest, width, labeler.remarks, request_lines)
        above += [*screen.suggestions(selection, width), rule]
        above = above[: max(height - len(below) - 3, 0)]
        room = max(height - len(above) - len(below), 1)
        timeline, cursor = screen.timeline(selection, width)
        shown = timeline[self._scroll(cursor, len(timeline), room) :][:room]
        if later := len(timeline) - self._top - len(shown):
            below[0] = Text(f"── ↓ {later} more lines {rule.plain}"[:width], "dim")
        return [*above, *shown, *[Text()] * (room - len(shown)), *below]

    def _scroll(self, cursor: range, length: int, room: int) -> int:
        """Follow the cursor when it has moved; otherwise stay where paging has left the view."""
        place = (self.labeler.turn, cursor)
        if place != self._place:
            top = self._top if self._turn_drawn == self.labeler.turn else 0
            self._top = min(max(top, cursor.stop + room // 4 - room), cursor.start)
        self._place, self._page = place, max(room - 1, 1)
        self._top = max(min(self._top, length - room), 0)
        return self._top

    def _footer(self, width: int) -> list[Text]:
        labeler = self.labeler
        # No-break spaces keep a key on one line with its caption.
        choices = Text("  ").join(
            Text.assemble(
                (f"[{choice.key.replace('escape', 'esc')}]", "bold cyan"),
                (choice.caption.replace(" ", "\xa0"), "reverse" if choice.is_on else ""),
            )
            for choice in labeler.choices()
        )
        said = Text(labeler.message, "bold red" if labeler.is_error else "green")
        note = Text(f"Note: {labeler.note}" if labeler.note else "", "dim")
        return [
            *(screen.hanging(Text(), said or note, width, 3) if said or note else []),
            screen.clipped(Text(labeler.question, "bold"), width),
            *screen.hanging(Text(), choices, width),
            screen.clipped(Text(_HELP if labeler.selection else "/ search  q quit", "dim"), width),
        ]
