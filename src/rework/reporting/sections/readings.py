"""What stands beside a result: the results recorded before it, and a later reading of its logs."""

from rework.registration.records import Result
from rework.reporting.blocks import Block, folded, joined, paragraph, table
from rework.reporting.wording import capitalized
from rework.scoring.assessment import Readings
from rework.scoring.deliveries.result import points
from rework.text import listed


def counts(result: Result) -> Block:
    """Any recorded result, of whichever kind of registration."""
    rework, normal = result["cohorts"]["rework"], result["cohorts"]["normal"]
    rules = (
        (_title(rule["name"]), f"{rule['caught']:,}/{rework:,}",
         f"{rule['false_alerts']:,}/{normal:,}", rule["decision"])
        for rule in result["metrics"]
    )  # fmt: skip
    claims = (
        (_title(one["name"]), points(one), one["verdict"]) for one in result.get("hypotheses", ())
    )
    return table(("Rule", "Caught", "False alerts", "Decision"), rules) + table(
        ("Circumstance", "Difference, in points", "Verdict"), claims
    )


def earlier_results(readings: Readings) -> Block:
    """The first stays in view, so that trying again until a rule passes cannot be hidden."""
    if not (records := readings.earlier):
        return Block()
    first, *rest = (
        paragraph(Readings.title_of(record)) + counts(record.result) for record in records
    )
    opening = paragraph(
        f"{records[0].registration} was also scored with other labels, sessions or rules. Each "
        "such result is kept as a record, and stands as it was."
    )
    return joined([opening, first, folded("The other records", joined(rest)) if rest else Block()])


def later_reading(readings: Readings, result: Result) -> Block:
    if not readings.later:
        return Block()
    was, now = _conclusions(result), _conclusions(readings.later)
    moved = [_title(name) for name in was if was[name] != now[name]]
    return paragraph(
        "These logs have since been read again, by version "
        f"{listed(map(str, readings.later_normalizers))} of the log reader. That later reading "
        "tests nothing, and the recorded result stands.",
        f"It would change the decision for {listed(moved)}."
        if moved
        else "It changes no decision.",
    ) + folded("The figures of the later reading", counts(readings.later))


def _conclusions(result: Result) -> dict[str, object]:
    claims = {one["name"]: one["supported"] for one in result.get("hypotheses", ())}
    return claims | {rule["name"]: rule["decision"] for rule in result["metrics"]}


def _title(name: str) -> str:
    return capitalized(name.replace("_", " "))
