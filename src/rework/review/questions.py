"""What a person is asked."""

from dataclasses import dataclass

from rework.review.history import Position, Prompt, Turn


@dataclass(frozen=True)
class Question:
    delivery: Turn | None
    reply: list[Prompt]
    is_later: bool = False  # What was said is not the delivery's reply, but came later.

    @property
    def complaint(self) -> Prompt:
        return max(self.reply, key=lambda prompt: prompt.trace_weight)

    @property
    def key(self) -> Position:
        return self.complaint.position
