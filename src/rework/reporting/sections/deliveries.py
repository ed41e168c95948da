"""A registration on deliveries, in the paper. Its notebook shows the analysis in full."""

from typing import Any

from rework.registration.records import Result
from rework.reporting.blocks import (
    Block,
    element,
    folded,
    heading,
    joined,
    link,
    notice,
    paragraph,
    table,
)
from rework.reporting.evidence import DeliveryEvidence, plan_page_of
from rework.reporting.sections import readings
from rework.reporting.sections.answer import FLATTERED
from rework.reporting.sections.status import green_mark
from rework.reporting.wording import DASH, p_value, percent, with_interval
from rework.scoring.deliveries.result import points, prediction_of
from rework.text import plural


def section(tests: list[DeliveryEvidence]) -> Block:
    """One registration, with its result in each corpus that has one."""
    registration = tests[0].registration
    opening = paragraph(
        "A delivery is one piece of work that the agent handed over. This registration asks in "
        "which circumstances deliveries have to be redone.",
        link("Its plan", plan_page_of(registration)),
        "says what it claims, and what it expects.",
    )
    scored = [(test, test.result) for test in tests if test.result]
    blocks = [_result(test, result) for test, result in scored]
    is_confirmed = any(result["status"] == "confirmatory" for _, result in scored)
    if not scored or (tests[0].study.is_published and not is_confirmed):
        # In the published study, what it has seen are the deliveries that it was chosen on.
        blocks = [
            notice("Registered and untested.", "It has not been scored on new deliveries."),
            folded("The figures on deliveries already seen", joined(blocks)) if scored else Block(),
        ]
    return joined([heading(f"{registration.name}: {registration.title}"), opening, *blocks])


def _result(test: DeliveryEvidence, result: Result) -> Block:
    cohorts, hypotheses = result["cohorts"], result["hypotheses"]
    supported = sum(one["supported"] for one in hypotheses)
    accepted = sum(rule["accepted"] for rule in result["metrics"])
    answer = paragraph(
        f"The corpus is {test.study.corpus}." if test.study.corpus else "",
        f"In {plural(result['sessions'], 'session')} of "
        f"{plural(result['contributors'], 'contributor')}, {cohorts['rework']:,} deliveries were "
        f"redone and {cohorts['normal']:,} were fine.",
        element("strong", f"Claims supported: {supported} of {len(hypotheses)}.")
        if hypotheses
        else "",
        element("strong", f"Rules accepted: {accepted} of {len(result['metrics'])}.")
        if result["metrics"]
        else "",
    )
    return joined([
        answer, _status(result), _hypotheses(test, result), _rules(test, result),
        readings.earlier_results(test.readings), readings.later_reading(test.readings, result),
    ])  # fmt: skip


def _status(result: Result) -> Block:
    notes = (*result["normalizer_notes"], f"The deliveries are {result['labels']['description']}.")
    if result["status"] == "confirmatory":
        return green_mark(result["registration"], *notes)
    return notice("Exploratory.", *result["reasons"], FLATTERED, *notes)


def _hypotheses(test: DeliveryEvidence, result: Result) -> Block:
    titles = {one.name: one.heading for one in test.registration.hypotheses}

    def redone(one: dict[str, Any], side: str) -> str:
        return f"{percent(one[f'share_{side}'])} of {one[side]:,}" if one[side] else DASH

    rows = (
        (titles[one["name"]], prediction_of(one), redone(one, "exposed"), redone(one, "unexposed"),
         points(one), p_value(one["p_holm"]), one["verdict"])
        for one in result["hypotheses"]
    )  # fmt: skip
    caption = (
        "A difference is in percentage points of deliveries redone, within contributors and after "
        "the plan's adjustments. It is an association, and shows no cause. Its "
        f"{percent(test.registration.analysis.confidence)} interval allows for deliveries that "
        "share a session; p is after Holm's correction."
    )
    header = ("Circumstance", "Claim", "Redone with it", "Without", "Difference", "p", "Verdict")
    return table(header, rows, caption)


def _rules(test: DeliveryEvidence, result: Result) -> Block:
    titles, goal = (
        {one.name: one.heading for one in test.registration.rules},
        test.registration.acceptance,
    )

    def early(counts: dict[str, int]) -> str:
        return "{caught:,}/{rework:,} caught; {false_alerts:,}/{normal:,} false".format(**counts)

    rows = (
        (titles[rule["name"]], with_interval(rule["caught_share"], goal.caught_above),
         with_interval(rule["false_alert_share"], goal.false_alerts_at_most),
         early(rule["before_first_rework"]), rule["decision"], rule["verdict"])
        for rule in result["metrics"]
    )  # fmt: skip
    caption = (
        f"A rule must alert on more than {percent(goal.caught_above)} of the redone deliveries, "
        f"and on at most {percent(goal.false_alerts_at_most)} of the others."
    )
    header = ("Rule", "Caught", "False alerts", "Before any rework", "Decision", "Verdict")
    return table(header, rows, caption)
