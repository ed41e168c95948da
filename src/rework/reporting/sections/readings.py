"""What stands beside a result: the results recorded before it, and a later reading of its logs."""

from rework.registration.readings import Readings
from rework.registration.records import Result
from rework.reporting.blocks import Block, folded, joined, paragraph, table
from rework.reporting.evidence import Evidence
from rework.reporting.wording import capitalized, listed


def counts(result: Result) -> Block:
    """Any recorded result, of whichever kind of registration."""
    rework, normal = result["cohorts"]["rework"], result["cohorts"]["normal"]
    rules = (
        (_title(rule["name"]), f"{rule['caught']:,}/{rework:,}",
         f"{rule['false_alerts']:,}/{normal:,}", rule["decision"])
        for rule in result["metrics"]
    )  # fmt: skip
    return table(("Rule", "Caught", "False alerts", "Decision"), rules)


def earlier_results(evidence: Evidence) -> Block:
    """The first stays in view, so that trying again until a rule passes cannot be hidden."""
    if not (records := evidence.readings.earlier):
        return Block()
    first, *rest = (
        paragraph(Readings.title_of(record)) + counts(record.result) for record in records
    )
    opening = paragraph(
        f"{evidence.registration.name} was also scored with other labels, sessions or rules. Each "
        "such result is kept as a record, and stands as it was."
    )
    return joined([opening, first, folded("The other records", joined(rest)) if rest else Block()])


def later_reading(evidence: Evidence) -> Block:
    later, results = evidence.readings.later, evidence.findings
    if not (later and results):
        return Block()
    was = {rule["name"]: rule["decision"] for rule in results["metrics"]}
    moved = [
        _title(rule["name"]) for rule in later["metrics"] if rule["decision"] != was[rule["name"]]
    ]
    return paragraph(
        "These logs have since been read again, by version "
        f"{listed(map(str, evidence.readings.later_normalizers))} of the log reader. That later "
        "reading tests nothing, and the recorded result stands.",
        f"It would change the decision for {listed(moved)}."
        if moved
        else "It changes no decision.",
    ) + folded("The counts of the later reading", counts(later))


def _title(name: str) -> str:
    return capitalized(name.replace("_", " "))
