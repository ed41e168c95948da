"""The words that stand for a request, a delivery and a complaint."""

from rework.review import wording
from rework.review.history import Prompt, Turn


def asked(delivery: Turn, limit: int) -> str:
    return wording.said(wording.request(delivery), limit)


def delivered(delivery: Turn, limit: int) -> str:
    return wording.closing(delivery, limit)


def complaint(prompt: Prompt, limit: int) -> str:
    return wording.said(prompt, limit)
