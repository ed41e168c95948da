"""`rework score`: the verdict."""

from collections.abc import Iterator, Mapping
from typing import Any

import click

from rework.cli.output import corpus_option, say, say_json, say_table, warn
from rework.registration.records import Result, corpus_that_tested
from rework.registration.rules import Registration, find_folder
from rework.registration.seal import read_seals
from rework.registration.standing import withheld
from rework.scoring.assessment import Assessment, Readings, assess
from rework.scoring.deliveries.result import left_out_in_words, points, prediction_of
from rework.scoring.result_format import UNTESTED
from rework.scoring.sessions.frames import Scoring
from rework.scoring.sessions.result import format_results, is_untested
from rework.scoring.verdict import apart, in_words, standing_in_words
from rework.statistics.estimates import share
from rework.study import Study, current_study

Row = Mapping[str, Any]
_RULE_COLUMNS = (
    "caught", "false alerts", "computable", "clock catches", "Holm p", "decision", "verdict",
)  # fmt: skip
_HYPOTHESIS_COLUMNS = (
    "hypothesis", "prediction", "with", "without", "difference", "Holm p", "verdict",
)  # fmt: skip
# By unit: how to say the cohorts, the criterion, and what the figures are.
_COHORTS = {
    "session": "Cohorts: {rework} rework and {normal} normal sessions, {labels[description]}.",
    "delivery": "Deliveries: {rework} redone and {normal} fine, in {sessions} sessions, "
    "{labels[description]}. Contributors: {contributors}.",
}
_CRITERION = {
    "session": "A rule must catch more than {:g}% before discovery, "
    "with at most {:g}% false alerts",
    "delivery": "A rule must catch more than {:g}% of redone deliveries, "
    "and alert on at most {:g}% of the others",
}
_LEGEND = {
    "session": "Brackets hold exact {:g}% intervals. The clock only counts steps,\n"
    "with no more false alerts than the rule; p is against controls cut at the same step.",
    "delivery": "Brackets hold {:g}% intervals, clustered by session.",
}


@click.command()
@click.option("--json", "as_json", is_flag=True, help="Print the counts as JSON.")
@click.option("--full", is_flag=True, help="Print every analysis, as in reports/results.json.")
@click.option("--registration", metavar="DIR", help="The one to score; the first by default.")
@click.option(
    "--exploratory", is_flag=True, help="Score before a freeze. This is recorded and disclosed."
)
@corpus_option
def score_command(
    as_json: bool, full: bool, registration: str | None, exploratory: bool, corpus: str | None
) -> None:
    """Score the labelled sessions and give the verdict.

    A result of frozen rules is kept in data/records/, with the rows and labels that gave it.
    In the published study, the corpus is by default the one that tested the registration.
    """
    study = current_study(corpus)
    chosen = Registration.load(find_folder(study, registration))
    if not exploratory and not read_seals(chosen.folder):
        raise withheld(study, chosen)
    study = corpus_that_tested(study, chosen.folder)
    assessment = assess(study, chosen, notify=warn)
    if full and chosen.unit == "session":
        click.echo(format_results(assessment.full()), nl=False)
    elif as_json or full:
        say_json({**assessment.result, **assessment.readings.as_json()})
    else:
        _say_header(assessment)
        _say_tables(assessment.result, chosen)
        _say_readings(study, assessment.readings)
    for warning in assessment.warnings:
        warn(warning)


def _say_header(assessment: Assessment) -> None:
    scoring, result = assessment.scoring, assessment.result
    say(f"{result['registration']}: {in_words(result)}.")
    corpus = f", on the corpus {scoring.study.corpus}" if scoring.study.corpus else ""
    say(f"{standing_in_words(result)}{corpus}.")
    untested = [UNTESTED] if isinstance(scoring, Scoring) and is_untested(scoring) else []
    for line in (*result["reasons"], *untested, *_disclosures(result)):
        say(f"  - {line}")
    say(_COHORTS[scoring.registration.unit].format_map({**result, **result["cohorts"]}))
    for line in (*left_out_in_words(result.get("left_out", {})), *assessment.lacks):
        say(line)


def _disclosures(result: Result) -> Iterator[str]:
    """What leaves the status as it is, and must be read with it."""
    counts = {
        "Amendments": len(result["amendments"]),
        "Sessions shown under rules that no seal covers": result["explored_sessions"],
        "Labels changed after their first scoring": len(result["labels"]["changed_after_scoring"]),
    }
    return (f"{what}: {count}." for what, count in counts.items() if count)


def _say_tables(result: Result, registration: Registration) -> None:
    goal, unit = registration.acceptance, registration.unit

    def say_rules(noun: str, rules: list[Row]) -> None:
        rows = (row for rule in rules for row in _rule_rows(rule, result["cohorts"], registration))
        say_table((noun, *_RULE_COLUMNS), rows)

    if hypotheses := result.get("hypotheses"):
        say()
        say_table(_HYPOTHESIS_COLUMNS, (_hypothesis_row(one, registration) for one in hypotheses))
        say("A difference is in percentage points of deliveries redone, within contributors and")
        say("after adjustment. It is an association, and shows no cause.")
    if result["metrics"]:
        say()
        say_rules("rule", result["metrics"])
    if prompts := [rule.name for rule in registration.rules if rule.kind == "review_prompt"]:
        say(f"Review prompts, which fire only at a hand-over: {', '.join(prompts)}.")
    if comparators := result.get("comparators"):
        say("\nOur readings of other tools' rules, outside the seal and so exploratory:")
        say_rules("comparator", comparators)
    say()
    if result["metrics"]:
        criterion = _CRITERION[unit].format(
            100 * goal.caught_above, 100 * goal.false_alerts_at_most
        )
        say(f"{criterion}{', and pass the permutation test' * goal.needs_permutation_test}.")
    say(_LEGEND[unit].format(100 * registration.analysis.confidence))


def _rule_rows(
    rule: Row, cohorts: Mapping[str, int], registration: Registration
) -> Iterator[tuple[object, ...]]:
    goal, confidence = registration.acceptance, registration.analysis.confidence
    caught = share(rule["caught"], cohorts["rework"], confidence)
    false_alerts = share(rule["false_alerts"], cohorts["normal"], confidence)
    yield (
        rule["name"],
        _share(rule.get("caught_share", caught), goal.caught_above),
        _share(rule.get("false_alert_share", false_alerts), goal.false_alerts_at_most),
        f"{rule['computable']}/{sum(cohorts.values())}",
        "-" if rule["clock_caught"] is None else rule["clock_caught"],
        _p(rule.get("p_holm"), registration),
        rule["decision"],
        rule["verdict"],
    )
    if early := rule.get("before_first_rework"):
        counts = (
            f"{early['caught']}/{early['rework']}",
            f"{early['false_alerts']}/{early['normal']}",
        )
        yield "  before any rework", *counts, *[""] * 5


def _hypothesis_row(one: Row, registration: Registration) -> tuple[object, ...]:
    sides = (
        f"{one[f'share_{side}']:.0%} of {one[side]}" if one[side] else "-"
        for side in ("exposed", "unexposed")
    )
    p_holm = _p(one["p_holm"], registration)
    return one["name"], prediction_of(one), *sides, points(one), p_holm, one["verdict"]


def _share(share: Row, limit: float) -> str:
    if not share["of"]:
        return "-"
    low, high = (apart(100 * share[end], 100 * limit) for end in ("low", "high"))
    return f"{share['count']}/{share['of']} [{low}-{high}%]"


def _p(value: float | None, registration: Registration) -> str:
    if value is None:
        return "-"
    is_at_limit = float(f"{value:.3g}") == registration.analysis.alpha
    return f"{value:g}" if is_at_limit else f"{value:.3g}"


def _say_readings(study: Study, readings: Readings) -> None:
    if readings.own:
        say(f"The record of this result is {study.name_of(study.records / readings.own.name)}.")
    for title, result in readings.beside():
        say(f"\n{title}")
        rework, normal = result["cohorts"]["rework"], result["cohorts"]["normal"]
        rows = (
            (one["name"], f"{one['caught']}/{rework}", f"{one['false_alerts']}/{normal}",
             one["decision"])
            for one in result["metrics"]
        )  # fmt: skip
        if result["metrics"]:
            say_table(("rule", "caught", "false alerts", "decision"), rows)
        for one in result.get("hypotheses", ()):
            say(f"{one['name']}: {points(one)}, {one['verdict']}")
