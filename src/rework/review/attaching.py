"""Lets a person say which delivery a complaint is about, or that it is about none."""

from collections.abc import Collection

from rework.errors import ReworkError
from rework.review.history import History, Position
from rework.store.labels.attachments import save_attachment
from rework.store.labels.sheet import quoted
from rework.study import Study
from rework.text import session_id_from


def attach(study: Study, complaint: str, delivery: str | None) -> None:
    """Each is given as SESSION:LINE. Without a delivery, the complaint is detached."""
    history = History(study)
    prompt = history.prompts[find_position(complaint, history.prompts, "prompt")]
    earlier = None
    if delivery is not None:
        earlier = history.deliveries[find_position(delivery, history.deliveries, "delivery")]
        if earlier.order >= prompt.turn.order:
            raise ReworkError(
                f"The delivery {quoted(delivery)} did not come before that complaint; give the "
                "complaint first, and then an earlier delivery."
            )
    save_attachment(study, prompt.position, earlier.position if earlier else None)


def find_position(reference: str, known: Collection[Position], noun: str) -> Position:
    """Reads SESSION:LINE, where the first characters of the session's id are enough."""
    prefix, _, line = reference.rpartition(":")
    if not prefix or not line.isdecimal() or len(line) > 12:
        raise ReworkError(f"{quoted(reference)} names no {noun}; write it as SESSION:LINE.")
    found = session_id_from(prefix, (id for id, at in known if at == int(line)))
    if not found:
        raise ReworkError(
            f"No {noun} is at {quoted(reference)}, so nothing was saved; the review's page names "
            "them under each episode."
        )
    return found, int(line)
