"""What a person has pointed at, opened and chosen in one digest. None of it is saved yet."""

from collections.abc import Callable
from functools import partial
from typing import Literal

from rework.asking.digest import Digest
from rework.asking.timeline import Moment, folded
from rework.errors import ReworkError
from rework.store.labels.label import KINDS, Label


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
