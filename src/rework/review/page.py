"""The review as HTML. The same templates make the served page and the static one."""

from collections.abc import Mapping
from dataclasses import replace
from datetime import date, timedelta
from functools import cache, partial
from typing import Any, TypeVar

from jinja2 import Environment

from rework import templating
from rework.errors import ReworkError
from rework.masking import fit_to_show
from rework.review import wording
from rework.review.conversation import conversation
from rework.review.focus import Focus
from rework.review.operations import Done, Fields, Operation, View, encoded
from rework.review.review import Review
from rework.review.sections import CONTENTS, SECTIONS, TOP

T = TypeVar("T")

OPERATIONS: dict[str, Operation] = {
    name: each for section in SECTIONS for name, each in getattr(section, "OPERATIONS", {}).items()
}
VIEWS: dict[str, View] = {"conversation": conversation} | {
    name: each for section in SECTIONS for name, each in getattr(section, "VIEWS", {}).items()
}
_PERIODS = {"Last 7 days": 7, "Last 4 weeks": 28, "Last 3 months": 91}

_FILTERS = (
    wording.closing, wording.day, wording.duration, wording.file_names,
    wording.moment, wording.name, wording.resume_command,
    wording.said, wording.span, wording.tokens,
)  # fmt: skip


_CONTROLS = ("button", "copy", "form", "unfold")


@cache
def templates(*, is_live: bool = False) -> Environment:
    environment = templating.environment("rework.review")
    environment.filters |= {function.__name__: function for function in (*_FILTERS, encoded)}
    environment.filters["masked"] = fit_to_show
    environment.filters["percent"] = lambda share, digits=0: f"{share:.{digits}%}"
    controls = environment.get_template("controls.html.j2").module
    environment.globals["is_live"] = is_live
    for name in _CONTROLS:
        environment.globals[name] = getattr(controls, name) if is_live else lambda *_, **__: ""
    return environment


def render(review: Review) -> str:
    """The static page, which holds no script and loads nothing."""
    return _html("page", review, parts(review, is_live=False), is_live=False)


def parts(review: Review, *, is_live: bool = True) -> dict[str, str]:
    """All of the page but the questions, which stand between `top` and `rest`."""
    html = partial(_html, review=review, is_live=is_live)
    top, rest = (
        "".join(
            html(each.__name__.rpartition(".")[2], context=each.context(review)) for each in group
        )
        for group in (TOP, SECTIONS[len(TOP) :])
    )
    links = {id: caption for id, caption in CONTENTS.items() if f'<section id="{id}"' in top + rest}
    return {
        "bar": html("bar", context=_bar(review)),
        "contents": html("contents", context={"links": links}),
        "top": top,
        "rest": rest + html("footer", context={}),
    }


def gauge(review: Review) -> str:
    """The rate, which stands with the questions."""
    return _html("gauge", review, {}, is_live=True)


def lines(review: Review) -> list[str]:
    """For the terminal."""
    return [line for section in SECTIONS for line in section.lines(review)]


def operate(name: str, review: Review, fields: Fields) -> Done:
    return _named(OPERATIONS, name)(review, fields)


def view(name: str, review: Review, fields: Fields) -> str:
    return _html(name, review, _named(VIEWS, name)(review, fields), is_live=True)


def _named(table: Mapping[str, T], name: str) -> T:
    if name not in table:
        raise ReworkError("The page asked for something unknown; reload it and try again.")
    return table[name]


def _html(name: str, review: Review, context: Mapping[str, Any], *, is_live: bool) -> str:
    html = templates(is_live=is_live).get_template(f"{name}.html.j2").render(context, review=review)
    # The served page's content policy allows no style attribute, so its script sizes the bars.
    return html.replace(' style="', ' data-style="') if is_live else html


def _bar(review: Review) -> dict[str, Any]:
    """Periods count back from the logs' last day, so that a week off leaves none of them empty."""
    days = [turn.started_at.date() for turn in review.history.turns if turn.started_at]
    starts = {name: max(days) - timedelta(days=n - 1) for name, n in _PERIODS.items() if days}
    project = review.focus.project
    return {
        "periods": {name: since for name, since in starts.items() if since > min(days)},
        "project": review.projects.index(project) if project in review.projects else None,
        "people": _people(review),
        "whose": _whose(review),
    }


def _people(review: Review) -> list[str]:
    return sorted({*review.history.whose.contributors, *review.history.whose.others})


def _whose(review: Review) -> str:
    """As the bar's list says it."""
    whose = review.history.whose
    return "team" if whose.is_team else str(_people(review).index(min(whose.contributors)))


def refocused(review: Review, focus: Focus, fields: Fields) -> Focus:
    """With what the page's bar, or a button, has chosen. What was not sent stays as it is."""

    def day(name: str) -> date | None:
        return date.fromisoformat(fields.text(name)) if name in fields else None

    try:
        if fields.values.get("period") == "dates":
            focus = replace(focus, since=day("since"), until=day("until"))
        elif "period" in fields.values:
            focus = replace(focus, since=day("period"), until=None)
        if "project" in fields.values:  # By number, since a name is shown masked.
            project = review.projects[int(fields.text("project"))] if "project" in fields else None
            focus = replace(focus, project=project)
        if "whose" in fields and fields.text("whose") != _whose(review):
            is_team = fields.text("whose") == "team"
            person = None if is_team else _people(review)[int(fields.text("whose"))]
            focus = replace(focus, contributor=person, is_team=is_team, project=None)
        if "compare_at" in fields.values:
            focus = replace(focus, compare_at=day("compare_at"))
    except (ValueError, IndexError):
        raise ReworkError(
            "That is no day, project or person of these logs; choose another."
        ) from None
    return focus
