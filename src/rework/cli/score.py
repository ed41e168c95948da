"""`rework score`: the verdict."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from rework.cli.output import corpus_option, say, say_json, say_table, warn

if TYPE_CHECKING:
    from rework.registration.deliveries import DeliveryRegistration
    from rework.registration.readings import Readings
    from rework.registration.records import Result
    from rework.registration.rules import Registration
    from rework.scoring.summary import RuleSummary, Summary
    from rework.study import Study

_HEADER = ("caught", "false alerts", "computable", "clock catches", "Holm p", "decision", "verdict")


@click.command()
@click.option("--json", "as_json", is_flag=True, help="Print the counts as JSON.")
@click.option("--full", is_flag=True, help="Print every analysis, as in reports/results.json.")
@click.option("--registration", metavar="DIR", help="The one to score; the first by default.")
@click.option(
    "--exploratory", is_flag=True, help="Score before a freeze. This is recorded and disclosed."
)
@corpus_option
def command(
    as_json: bool, full: bool, registration: str | None, exploratory: bool, corpus: str | None
) -> None:
    """Score the labelled sessions and give the verdict.

    A result of frozen rules is kept in data/records/, with the rows and labels that gave it.
    """
    from rework.registration.deliveries import DeliveryRegistration, load_registration
    from rework.registration.rules import find_folder
    from rework.registration.seal import read_records
    from rework.scoring.frames import withheld
    from rework.scoring.readings import leading_rows, readings_beside
    from rework.scoring.result_format import UNTESTED
    from rework.scoring.results import (
        format_results,
        is_untested,
        results_of,
        warnings_of,
    )
    from rework.scoring.scoring import score_study
    from rework.scoring.summary import summary_of
    from rework.study import current_study

    study = current_study(corpus)
    chosen = load_registration(find_folder(study, registration))
    if not exploratory and not read_records(chosen.folder):
        raise withheld(study, chosen)
    if isinstance(chosen, DeliveryRegistration):
        _score_deliveries(study, chosen, as_json or full)
        return
    scoring = score_study(leading_rows(study, chosen), chosen, exploratory=exploratory)
    summary = summary_of(scoring)
    readings = readings_beside(study, scoring.study, chosen, summary)
    if full:
        click.echo(format_results(results_of(scoring)), nl=False)
    elif as_json:
        say_json({**summary, **readings.as_json()})
    else:
        _say_summary(summary, chosen, [UNTESTED] if is_untested(scoring) else [])
        _say_readings(study, readings)
    for warning in warnings_of(scoring):
        warn(warning)


def _score_deliveries(study: "Study", registration: "DeliveryRegistration", as_json: bool) -> None:
    from rework.cli.score_deliveries import say_result, warn_of
    from rework.scoring.readings import leading_rows, readings_beside
    from rework.scoring.recording import result_of

    rows = leading_rows(study, registration)
    result = result_of(rows, registration)
    readings = readings_beside(study, rows, registration, result)
    if as_json:
        say_json({**result, **readings.as_json()})
    else:
        say(f"{registration.name}: this result is {result['status']}.")
        for line in (*result["reasons"], *_disclosures(result)):
            say(f"  - {line}")
        say_result(result, registration)
        _say_readings(study, readings)
    warn_of(result)


def _say_summary(summary: "Summary", registration: "Registration", notes: list[str]) -> None:
    cohorts, criterion = summary["cohorts"], registration.acceptance
    confidence = registration.analysis.confidence
    say(f"{registration.name}: {summary['decision']}; {summary['verdict']} by the intervals.")
    say(f"This result is {summary['status']}.")
    for line in (*summary["reasons"], *notes, *_disclosures(summary)):
        say(f"  - {line}")
    say(
        f"Cohorts: {cohorts['rework']} rework and {cohorts['normal']} normal sessions, "
        f"{summary['labels']['description']}."
    )
    if summary["decision"] == "too few":
        say(
            f"A decision needs {criterion.min_rework} rework and {criterion.min_normal} normal "
            "sessions; `rework status` gives the next step."
        )
    say()
    say_table(("rule", *_HEADER), (_row(one, cohorts, confidence) for one in summary["metrics"]))
    if prompts := [rule.name for rule in registration.rules if rule.kind == "review_prompt"]:
        say(f"Review prompts, which fire only at a hand-over: {', '.join(prompts)}.")
    if comparators := [_row(one, cohorts, confidence) for one in summary["comparators"]]:
        say()
        say("Our readings of other tools' rules, outside the seal and so exploratory:")
        say_table(("comparator", *_HEADER), comparators)
    say()
    say(
        f"A rule must catch more than {criterion.caught_above:.0%} before discovery, with at "
        f"most {criterion.false_alerts_at_most:.0%} false alerts"
        f"{', and pass the permutation test' * criterion.needs_permutation_test}."
    )
    say(f"Brackets hold exact {confidence:.0%} intervals. The clock only counts steps,")
    say("with no more false alerts than the rule; p is against controls cut at the same step.")


def _say_readings(study: "Study", readings: "Readings") -> None:
    from rework.scoring.deliveries.wording import points

    if readings.own:
        folder = (study.records / readings.own.name).relative_to(study.root).as_posix()
        say(f"The record of this result is {folder}.")
    for title, result in readings.beside():
        say()
        say(title)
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


def _disclosures(summary: "Result") -> Iterator[str]:
    """What leaves the status as it is, and must be read with it."""
    counts = {
        "Amendments": len(summary["amendments"]),
        "Sessions shown under rules that no seal covers": summary["explored_sessions"],
        "Labels changed after their first scoring": len(summary["labels"]["changed_after_scoring"]),
    }
    return (f"{what}: {count}." for what, count in counts.items() if count)


def _row(rule: "RuleSummary", cohorts: dict[str, int], confidence: float) -> tuple[object, ...]:
    return (
        rule["name"],
        _share(rule["caught"], cohorts["rework"], confidence),
        _share(rule["false_alerts"], cohorts["normal"], confidence),
        f"{rule['computable']}/{sum(cohorts.values())}",
        "-" if rule["clock_caught"] is None else rule["clock_caught"],
        "-" if rule["p_holm"] is None else f"{rule['p_holm']:.3g}",
        rule["decision"],
        rule["verdict"],
    )


def _share(count: int, of: int, confidence: float) -> str:
    from rework.statistics.estimates import exact_bounds

    low, high = exact_bounds(count, of, confidence)
    return f"{count}/{of} [{low * 100:.0f}-{high:.0%}]" if of else "-"
