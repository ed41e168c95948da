"""Whether a plan is about the rules beside it. A new registration usually begins as a copy."""

import re
from collections.abc import Iterator
from contextlib import suppress
from math import isclose

from rework.errors import ReworkError
from rework.files import read_text
from rework.registration.rules import (
    PLAN,
    RULES,
    Hypothesis,
    Registration,
    Rule,
    drafts,
    registration_folders,
)
from rework.study import Study, published_files

_NUMBER = re.compile(r"\d*\.\d+|\d+")


def mismatches(study: Study, registration: Registration) -> list[str]:
    """Signs that the plan describes other rules, one clause each. Prose gives no certainty."""
    plan = _plan_of(registration)
    faults = []
    named: list[Rule | Hypothesis] = [*registration.rules, *registration.hypotheses]
    for rule in named:
        if not any(_words(name) in _words(plan) for name in (rule.name, rule.heading)):
            faults.append(f"it never mentions {rule.name}")
        elif isinstance(rule, Rule) and not _gives_threshold(plan, rule):
            faults.append(f"it never gives {rule.threshold:g}, the threshold of {rule.name}")
    for other in _copies(study, plan):
        if _design(other) != _design(registration):
            published = "" if other.folder.is_relative_to(study.root) else "the published "
            return [f"it is that of {published}{other.name}, whose {RULES} or SQL differs", *faults]
    return faults


def _plan_of(registration: Registration) -> str:
    return read_text(registration.folder / PLAN, "replace")


def _words(text: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", text.casefold()))


def _gives_threshold(plan: str, rule: Rule) -> bool:
    """As it is, or as a percentage."""
    numbers = set(map(float, _NUMBER.findall(plan)))
    return any(isclose(n, abs(rule.threshold) * scale) for n in numbers for scale in (1, 100))


def _copies(study: Study, plan: str) -> Iterator[Registration]:
    """The registrations with this plan that it may have come from: the frozen and the published."""
    frozen = (folder for folder in registration_folders(study) if folder not in drafts(study))
    for folder in (*frozen, *registration_folders(Study(published_files()))):
        with suppress(ReworkError, OSError):  # Another registration's fault is not this one's.
            if _plan_of(other := Registration.load(folder)) == plan:
                yield other


def _design(registration: Registration) -> object:
    """What decides the result."""
    rules = {rule.name: (rule.threshold, rule.parameters) for rule in registration.rules}
    design = registration.hypotheses, registration.cohorts, registration.acceptance
    return rules, registration.sql, design
