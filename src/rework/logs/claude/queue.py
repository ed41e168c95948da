"""Text typed while the agent worked. Claude Code may log it up to three times; it counts once."""

from collections import deque

from rework.logs.events import Event

_MAX_WAITING = 50


class PromptQueue:
    def __init__(self) -> None:
        self._waiting: deque[Event] = deque(maxlen=_MAX_WAITING)
        self._copies: set[tuple[int, int]] = set()

    def enqueue(self, event: Event) -> None:
        """Older clients log nothing but this, so it stands unless the text turns up again."""
        self._waiting.append(event)

    def take(self, text: str) -> None:
        """The waiting text was delivered, or withdrawn. Several may have been joined into one."""
        if not self._waiting:
            return
        text = f"\n{text}\n"
        for event in list(self._waiting):
            if (entry := f"\n{event.text}\n") in text:
                text = text.replace(entry, "\n", 1)
                self._waiting.remove(event)
                self._copies.add((event.line, event.block))

    def without_copies(self, events: list[Event]) -> list[Event]:
        if not self._copies:
            return events
        return [event for event in events if (event.line, event.block) not in self._copies]
