"""A notebook's own figures against the recorded result."""

from collections.abc import Mapping
from typing import Any

from rework.errors import ReworkError
from rework.registration.records import Result
from rework.registration.trail import read_trail
from rework.reporting.blocks import Block, element, notice, paragraph, table
from rework.scoring.assessment import assess
from rework.scoring.recording import records_like
from rework.study import Study
from rework.workbench.rules import RegisteredRule

Figures = Mapping[str, float | None]


def checked(study: Study, rule: RegisteredRule, figures: Figures) -> Block:
    registration = rule.registration
    is_sealed = rule.is_frozen and not read_trail(study, registration.folder).changes
    for record in records_like(study, registration)[-1:] if is_sealed else ():
        if _figures(record.result, rule, figures) == figures:
            return _shown(figures, record.result, rule, f"the record {record.name}")
    # These sessions may not have been scored yet, or the rules may be no sealed ones.
    result = assess(study, registration).result
    for name, expected in _figures(result, rule, figures).items():
        if figures[name] != expected:
            raise ReworkError(
                f"This notebook has {name} = {figures[name]}, but the result of {rule.name} has "
                f"{expected}; undo the change above, and try it as an idea instead."
            )
    return _shown(
        figures, result, rule, "the result just recorded" if is_sealed else "rework score's"
    )


def _own(result: Result, rule: RegisteredRule) -> dict[str, Any]:
    return dict(next(one for one in result["metrics"] if one["name"] == rule.name))


def _figures(result: Result, rule: RegisteredRule, names: Figures) -> Figures:
    known = result["cohorts"] | _own(result, rule)
    if unknown := names.keys() - known.keys():
        raise ReworkError(f"A result has no {min(unknown)}; choose from {', '.join(known)}.")
    return {name: known[name] for name in names}


def _shown(figures: Figures, result: Result, rule: RegisteredRule, source: str) -> Block:
    rows = ((name.replace("_", " "), value) for name, value in figures.items())
    judged = "Decision: {decision}. Verdict by the intervals: {verdict}."
    answer = paragraph(judged.format_map(_own(result, rule)), kind="answer")
    return table(("Figure", "Here, and in the result"), rows) + answer + status_of(result, source)


def status_of(result: Result, source: str) -> Block:
    """For figures that have been found equal to this result."""
    sentences = (
        f"These figures equal {source}.",
        *result["reasons"],
        f"The sessions are {result['labels']['description']}.",
    )
    if result["status"] == "confirmatory":
        return paragraph(element("strong", "Confirmatory."), *sentences, kind="earned")
    return notice("Exploratory.", *sentences)
