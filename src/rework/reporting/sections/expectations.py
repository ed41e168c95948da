"""What a plan expected of its rules, beside what happened."""

import re

from rework.files import read_text
from rework.registration.rules import PLAN
from rework.reporting.blocks import Block, paragraph, table
from rework.reporting.evidence import Evidence
from rework.reporting.markdown import tables_of
from rework.reporting.sections.answer import rule_link
from rework.reporting.wording import in_sentence, percent, with_interval
from rework.scoring.result_format import Results

_COLUMNS = ("rule", "expected caught", "expected false alerts")


def expectations(evidence: Evidence, results: Results) -> Block:
    """Nothing, unless the plan has a table with those columns. Its words are quoted as sealed."""
    plan = evidence.registration.folder / PLAN
    expected = {
        row["rule"].casefold(): row
        for rows in tables_of(read_text(plan) if plan.is_file() else "")
        for row in rows
        if row.keys() >= set(_COLUMNS)
    }
    pairs = [
        (rule, row)
        for rule in results["metrics"]
        if (row := expected.get(rule["title"].casefold()))
    ]
    if not pairs or evidence.is_untested:
        return Block()
    best, hoped = max(pairs, key=lambda pair: pair[0]["caught"]["count"])
    caught, false_alerts = (re.sub(r" *\(.*", "", hoped[column]) for column in _COLUMNS[1:])
    rows = (
        (rule_link(evidence, rule), row["expected caught"], with_interval(rule["caught"]),
         row["expected false alerts"], with_interval(rule["false_alerts"]))
        for rule, row in pairs
    )  # fmt: skip
    header = ("Rule", "Expected to catch", "Caught", "Expected false alerts", "False alerts")
    return paragraph(
        evidence.plan_link("The plan"),
        f"said what to expect. It expected {in_sentence(best['title'])} to catch {caught} with "
        f"{false_alerts} false alerts; here it caught {percent(best['caught']['share'])} with "
        f"{percent(best['false_alerts']['share'])}.",
    ) + table(header, rows, "The expected figures are quoted from the plan.")
