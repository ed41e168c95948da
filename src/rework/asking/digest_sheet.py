"""A digest as a sheet, for a notebook or a terminal, and what a person has chosen in it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, partial
from typing import Any, Literal

from markupsafe import Markup
from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from rework import templating
from rework.asking.dialogue import Lines, clipped, hanging
from rework.asking.digest import Digest, Moment, Words, folded, local_time
from rework.asking.excerpts import highlighted
from rework.errors import ReworkError
from rework.store.labels.label import KINDS, Label
from rework.traces.trace import DESCRIPTIONS, FAINT

LIST_HEADER = ("session", "began", "project", "flagged at", "title")
_GUTTER = 14
_TALL = 32  # Rows from which the heading may take more room.
_GLOBALS = {
    "PROMPT_LENGTH": 220,
    "BRIEF_LENGTH": 90,
    "SIGNS_SHOWN": 3,
    "DESCRIPTIONS": DESCRIPTIONS,
    "FAINT": FAINT,
    "highlighted": highlighted,
    "local_time": local_time,
}


class Selection:
    def __init__(self, digest: Digest, saved: Label | None = None) -> None:
        self.digest = digest
        self.saved = saved
        self.stage: Literal["label", "discovery", "cause"] = "label"
        self.discovery_line: int | None = None
        self.causes: set[int] = set()  # The lines that could be its cause point.
        self.kind = saved.kind if saved else None
        self.size = saved.size if saved else None
        self.opened: set[int] = set()  # Lines shown whole, with the agent's words around them.
        self.is_unfolded = False
        self._lines = [moment.line for moment in digest.timeline]
        likely = [saved.discovery_line if saved else None, *(m.line for m in digest.suggested)]
        self.cursor = next((line for line in (*likely, *self._lines) if line in self._lines), 0)

    @property
    def suggested(self) -> list[Moment]:
        """The lines that the keys 1 to 3 choose as the discovery point."""
        return [] if self.stage == "cause" else self.digest.suggested

    @property
    def rows(self) -> list[Moment | list[Moment]]:
        shown = {self.cursor, *self.opened, *self.points}
        return folded(self.digest.timeline, set(self._lines) if self.is_unfolded else shown)

    @property
    def points(self) -> dict[int, str]:
        """The discovery and the cause point by line: as being chosen, else as saved."""
        if self.stage == "label" and self.saved:
            named = {self.saved.cause_line: "cause", self.saved.discovery_line: "discovery"}
        else:
            named = {self.discovery_line: "discovery"}
        return {line: name for line, name in named.items() if line}

    def keys(self) -> dict[str, Callable[[], object]]:
        return {
            "down": partial(self.move, 1),
            "j": partial(self.move, 1),
            "up": partial(self.move, -1),
            "k": partial(self.move, -1),
            "home": partial(self.move, -len(self._lines)),
            "end": partial(self.move, len(self._lines)),
            "space": partial(self.open, self.cursor),
            "h": self.unfold,
        }

    def move(self, by: int) -> None:
        if self._lines:
            at = self._lines.index(self.cursor) + by
            self.cursor = self._lines[max(0, min(at, len(self._lines) - 1))]

    def point(self, line: int) -> None:
        if line not in self._lines:
            raise ReworkError(f"Line {line} is no prompt or revert command; choose one that is.")
        self.cursor = line

    def open(self, line: int) -> None:
        self.point(line)
        self.opened ^= {line}

    def unfold(self) -> None:
        self.is_unfolded = not self.is_unfolded

    def begin(self) -> None:
        if not self._lines:
            raise ReworkError("This session has no prompt at which rework could surface.")
        self.stage = "discovery"

    def discover(self, line: int) -> None:
        self.point(line)
        self.stage, self.discovery_line = "cause", line
        self.causes = {m.line for m in self.digest.timeline if m.line < line and m.kind != "revert"}
        likely = (self.saved.cause_line if self.saved else None, self.digest.likely_cause(line))
        guess = next((at for at in likely if at in self.causes), max(self.causes, default=line))
        self.cursor = self._saved_cause_row or guess

    @property
    def keeps_cause(self) -> bool:
        """Whether both points are still the saved ones, so that only the details can differ."""
        return self.cursor == self._saved_cause_row

    @property
    def _saved_cause_row(self) -> int | None:
        """Where the cursor rests for the saved cause: at the discovery, if the cause is no row."""
        if not self.saved or self.saved.discovery_line != self.discovery_line:
            return None
        return (
            self.saved.cause_line if self.saved.cause_line in self.causes else self.discovery_line
        )

    def cancel(self) -> None:
        self.cursor = self.discovery_line or self.cursor
        self.stage, self.discovery_line, self.causes = "label", None, set()

    def has(self, detail: str) -> bool:
        return detail in (self.kind, self.size)

    def toggle(self, detail: str) -> None:
        """Set or clear a kind or a size. Both are optional, and never guessed."""
        value = None if self.has(detail) else detail
        if detail in KINDS:
            self.kind = value
        else:
            self.size = value


@dataclass(frozen=True)
class DigestSheet:
    selection: Selection
    remarks: list[str]

    def html(self) -> Markup:
        return Markup(_macros().digest(self.selection, self.remarks))

    def lines(self, width: int, height: int) -> Lines:
        above = heading(self.selection.digest, width, self.remarks, 4 if height >= _TALL else 1)
        return Lines(above + suggestions(self.selection, width), *timeline(self.selection, width))


@dataclass(frozen=True)
class EndingSheet:
    """Where labeling stands, when no session is left to show."""

    sentences: list[str]

    def html(self) -> Markup:
        return Markup(_macros().ending(self.sentences))

    def lines(self, width: int, height: int) -> Lines:
        return Lines([], hanging(Text(), Text("\n".join(["", *self.sentences])), width))


@cache
def _macros() -> Any:
    return (
        templating.environment("rework.asking")
        .get_template("digest.html.j2", globals=_GLOBALS)
        .module
    )


def heading(digest: Digest, width: int, remarks: list[str], request_lines: int) -> list[Text]:
    facts = f"{digest.project} · {digest.date} · {digest.short_id}"
    shown = Text.assemble((facts, "dim"), *((f" · {remark}", "cyan") for remark in remarks))
    lines = [clipped(Text(digest.title, "bold"), width), *hanging(Text(), shown, width, 2)]
    asked = "Plan" if digest.opens_with_plan else "Asked"
    lines += hanging(_name(asked), Text(digest.request), width, request_lines)
    if digest.files:
        files = ", ".join(digest.files)
        if cell_len(files) > width - _name("").cell_len:
            files = ", ".join(digest.file_names)
        lines += hanging(_name("Files"), Text(files), width, 1)
    for each in digest.neighbours:
        title = Text.assemble((f"{each.gap:<17}", "dim"), each.title)
        lines += hanging(_name(each.side.capitalize()), title, width, 1)
    return lines


def _name(name: str) -> Text:
    return Text(f"{name:<7}", "dim")


def suggestions(selection: Selection, width: int) -> list[Text]:
    named = [(f"[{rank}] Rework at", moment) for rank, moment in enumerate(selection.suggested, 1)]
    if discovery := selection.digest.moment(selection.discovery_line):
        named = [("Surfaced at", discovery)]
    if not named:
        return [
            clipped(Text("No trace found. Rework can be quiet: skim the prompts.", "dim"), width)
        ]
    lines = []
    look = "bold yellow" if selection.digest.flagged or discovery else "dim"
    for name, moment in named:
        head = Text.assemble((name, look), (f" {moment.line:<4} ", "dim"))
        brief = moment.words.excerpt(max(width - head.cell_len, 20))
        lines += hanging(head, _marked(moment.words, brief), width, 1)
    return lines


def timeline(selection: Selection, width: int, *, cursor: bool = True) -> tuple[list[Text], range]:
    """The timeline's lines, and which of them the cursor is on."""
    lines: list[Text] = []
    under_cursor = range(0)
    for row in selection.rows:
        if isinstance(row, list):
            said = " · ".join(moment.words.excerpt(30) for moment in row)
            lines.append(clipped(Text(f"{'':{_GUTTER}}⋯ {said}", "dim"), width))
            continue
        start, is_cursor = len(lines), cursor and row.line == selection.cursor
        lines += _row(row, selection, width, is_cursor)
        if is_cursor:
            under_cursor = range(start, len(lines))
    return lines, under_cursor


def _row(moment: Moment, selection: Selection, width: int, is_cursor: bool) -> Iterator[Text]:
    place = f"{'>' if is_cursor else ' '}{moment.line:>5} {local_time(moment.timestamp):5} "
    head = Text.assemble((place, "reverse" if is_cursor else "dim"), " ")
    indent, agent = Text(" " * _GUTTER), Text(f"{'agent':>{_GUTTER - 2}}  ", "dim")
    room = max(width - _GUTTER, 20)
    words, reply = moment.words, moment.reply
    is_open = moment.line in selection.opened
    if is_open and moment.before:
        yield from hanging(agent, _marked(moment.before, moment.before.whole(), "dim"), width)
    who = {"prompt": "", "plan": "Plan: ", "revert": "$ "}[moment.kind]
    said = _marked(words, words.whole() if is_open else words.excerpt(2 * room - 10))
    yield from hanging(head, Text.assemble((who, "dim"), said), width, None if is_open else 2)
    if reply and (is_open or reply.traces):
        answer = _marked(reply, reply.whole() if is_open else reply.excerpt(room), "dim")
        yield from hanging(agent, answer, width, None if is_open else 1)
    signs = [Text(DESCRIPTIONS[s], "dim" if s in FAINT else "yellow") for s in moment.signs]
    if point := selection.points.get(moment.line):
        signs.insert(0, Text(f"{point} point", "bold cyan"))
    if signs:
        yield from hanging(indent, Text.assemble(("↳ ", "dim"), Text(", ").join(signs)), width, 1)


def _marked(words: Words, text: str, style: str = "") -> Text:
    marked = Text(style=style)
    for piece, phrase in highlighted(text, words.phrases):
        look = "underline" if phrase and words.phrases.get(phrase) else "not dim bold yellow"
        marked.append(piece, look if phrase else None)
    return marked


def print_digest(digest: Digest) -> None:
    console = Console(highlight=False)
    width, selection = console.width, Selection(digest)
    parts = (
        heading(digest, width, [], request_lines=8),
        suggestions(selection, width),
        timeline(selection, width, cursor=False)[0],
    )
    console.print(Text("\n\n").join(Text("\n").join(part) for part in parts), soft_wrap=True)


def list_row(digest: Digest) -> tuple[str, ...]:
    lines = " ".join(str(moment.line) for moment in digest.suggested) if digest.flagged else ""
    began = local_time(digest.session.started_at, "%Y-%m-%d %H:%M")
    return digest.session.session_id, began, digest.project, lines, digest.title
