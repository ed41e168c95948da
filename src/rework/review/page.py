"""The review as one HTML page, which holds no script and loads nothing."""

from functools import cache

from jinja2 import Environment

from rework import templating
from rework.review import wording
from rework.review.controls import encoded
from rework.review.review import Review
from rework.review.sections import SECTIONS

_FILTERS = (
    wording.closing, wording.day, wording.duration, wording.file_names,
    wording.moment, wording.name, wording.reference, wording.request, wording.resume_command,
    wording.said, wording.span, wording.tokens,
)  # fmt: skip


_CONTROLS = ("button", "copy", "form", "unfold")


@cache
def templates(*, is_live: bool = False) -> Environment:
    environment = templating.environment("rework.review")
    environment.filters |= {function.__name__: function for function in (*_FILTERS, encoded)}
    environment.filters["percent"] = lambda share, digits=0: f"{share:.{digits}%}"
    controls = environment.get_template("controls.html.j2").module
    environment.globals["is_live"] = is_live
    for name in _CONTROLS:
        environment.globals[name] = getattr(controls, name) if is_live else lambda *_, **__: ""
    return environment


def render(review: Review) -> str:
    sections = {
        section.__name__.rpartition(".")[2]: section.context(review) for section in SECTIONS
    }
    parts = [
        templates().get_template(f"{name}.html.j2").render(review=review, **context)
        for name, context in sections.items()
    ]
    return templates().get_template("page.html.j2").render(review=review, sections=parts)
