"""The metrics of a registration, and the comparators that are scored beside them."""

from pathlib import Path

import msgspec

from rework.files import read_toml
from rework.registration.rules import RULES, Registration, Rule, read_metrics
from rework.scoring.metrics.sandbox import Metric

COMPARATORS = Path(__file__).parent / "comparators"


def registered_metrics(registration: Registration) -> list[Metric]:
    return [Metric.parse(rule, registration.sql[rule.name]) for rule in registration.rules]


def comparator_metrics(registration: Registration) -> list[Metric]:
    """Every comparator whose name the registration has not taken for a rule of its own."""
    rules = msgspec.convert(read_toml(COMPARATORS / RULES)["rules"], tuple[Rule, ...])
    sql = read_metrics(rules, COMPARATORS, COMPARATORS / RULES)
    return [Metric.parse(one, sql[one.name]) for one in rules if one.name not in registration.sql]
