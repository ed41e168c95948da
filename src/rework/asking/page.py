"""The labeler as HTML, from the macros of page.html.j2."""

from functools import cache
from typing import Any

from rework import templating
from rework.asking.digest import local_time
from rework.asking.labeling import Labeler
from rework.asking.words import highlighted
from rework.traces.trace import DESCRIPTIONS, FAINT

_GLOBALS = {
    "PROMPT_LENGTH": 220,
    "BRIEF_LENGTH": 90,
    "SIGNS_SHOWN": 3,
    "DESCRIPTIONS": DESCRIPTIONS,
    "FAINT": FAINT,
    "highlighted": highlighted,
    "local_time": local_time,
}


def status(labeler: Labeler) -> str:
    return str(_macros().status(labeler.progress))


def page(labeler: Labeler) -> str:
    return str(_macros().sheet(labeler))


@cache
def _macros() -> Any:
    environment = templating.environment("rework.asking", ".")
    return environment.get_template("page.html.j2", globals=_GLOBALS).module
