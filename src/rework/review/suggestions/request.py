"""What every request to the model has in common: log text goes as data, and a list comes back."""

import json
import re
from abc import ABC, abstractmethod
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import ClassVar, TypeVar

import msgspec

from rework.loop.audit.client import ClientFailed
from rework.review import wording
from rework.review.history import Prompt
from rework.review.suggestions.stored import Suggestions

_PROMPT_CHARACTERS = 500
_MIN_QUOTE = 3

Item = TypeVar("Item")


class Request(ABC):
    instructions: ClassVar[Path]  # The system prompt, which holds no log text.
    text: str  # All that is sent of the logs.

    @abstractmethod
    def read(self, reply: str) -> tuple[Suggestions, int]:
        """What holds up of the model's reply, and the number of its items that do not."""


def as_data(rows: Iterable[object]) -> str:
    """One JSON object to a line, so that no log text can pose as another row.

    Even without tools, the client attaches any file that a prompt names after an @.
    """
    return "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows).replace("@", "＠")


def words_of(prompt: Prompt) -> str:
    """Masked and short, as they are sent."""
    return wording.said(prompt, _PROMPT_CHARACTERS)


def look_up(quote: str, prompt: Prompt) -> str | None:
    """The quoted words as the person wrote them, if they did. Case and spacing may differ."""
    words = words_of(prompt)
    wanted = " ".join(quote.replace("＠", "@").split())
    found = re.search(re.escape(wanted), words, re.IGNORECASE)
    return found[0] if found and len(wanted) >= min(_MIN_QUOTE, len(words)) else None


def items_of(reply: str, shape: type[Item]) -> tuple[list[Item], int]:
    """The items of the reply's JSON list that have this shape, and the number that do not."""
    try:
        # A model often puts a sentence or a code fence around it.
        listed = json.loads(reply[reply.index("[") : reply.rindex("]") + 1])
    except (ValueError, RecursionError):
        raise ClientFailed("The model's reply is not the list that was asked for.") from None
    items = []
    for item in listed:
        with suppress(msgspec.ValidationError):
            items.append(msgspec.convert(item, shape))
    return items, len(listed) - len(items)
