"""`rework score`: the verdict."""

from typing import TYPE_CHECKING

import click

from rework.cli.output import say, say_json, say_table, warn

if TYPE_CHECKING:
    from rework.scoring.shape import Results, RuleResult, Share

_HEADER = ("caught", "false alerts", "computable", "clock catches", "Holm p", "decision", "verdict")


@click.command()
@click.option("--json", "as_json", is_flag=True, help="Print the counts as JSON.")
@click.option("--full", is_flag=True, help="Print every analysis, as in reports/results.json.")
@click.option("--registration", metavar="DIR", help="The one to score; the first by default.")
@click.option(
    "--exploratory", is_flag=True, help="Score before a freeze. This is recorded and disclosed."
)
def command(as_json: bool, full: bool, registration: str | None, exploratory: bool) -> None:
    """Score the labelled sessions and give the verdict."""
    from rework.registration.rules import find_registration
    from rework.scoring.results import format_results, results_of
    from rework.scoring.scoring import score_study
    from rework.study import Study

    study = Study.find()
    scoring = score_study(study, find_registration(study, registration), exploratory=exploratory)
    results = results_of(scoring)
    if full:
        click.echo(format_results(results), nl=False)
    elif as_json:
        say_json(_summary(results))
    else:
        _say_results(results)
    for warning in results["warnings"]:
        warn(warning)


def _summary(results: "Results") -> dict[str, object]:
    return {
        "status": results["status"],
        "cohorts": results["cohorts"],
        "metrics": [
            _counts(rule) | {"accepted": rule["decision"] == "accepted"} | _judgement(rule)
            for rule in results["metrics"]
        ],
        "comparators": [_counts(rule) | _judgement(rule) for rule in results["comparators"]],
        "registration": results["registration"],
        "decision": results["decision"],
        "verdict": results["verdict"],
        "reasons": results["reasons"],
        "labels": results["labels"],
        "is_example": results["is_example"],
    }


def _counts(rule: "RuleResult") -> dict[str, object]:
    return {
        "name": rule["name"],
        "caught": rule["caught"]["count"],
        "false_alerts": rule["false_alerts"]["count"],
        "computable": rule["computable"]["count"],
        "caught_before_cause": rule["caught_before_cause"]["count"],
    }


def _judgement(rule: "RuleResult") -> dict[str, object]:
    p_holm = rule["controls"]["p_holm"]
    return {"decision": rule["decision"], "verdict": rule["verdict"], "p_holm": p_holm}


def _say_results(results: "Results") -> None:
    cohorts, criterion = results["cohorts"], results["criterion"]
    say(f"{results['registration']}: {results['decision']}; {results['verdict']} by the intervals.")
    say(f"This result is {results['status']}.")
    for reason in results["reasons"]:
        say(f"  - {reason}")
    say(
        f"Cohorts: {cohorts['rework']} rework and {cohorts['normal']} normal sessions, "
        f"{results['labels']['description']}."
    )
    if results["decision"] == "too few":
        say(
            f"A decision needs {criterion['minimum_rework']} rework and "
            f"{criterion['minimum_normal']} normal sessions; `rework status` gives the next step."
        )
    say()
    say_table(("rule", *_HEADER), map(_row, results["metrics"]))
    if results["comparators"]:
        say()
        say("Our readings of other tools' rules, outside the seal and so exploratory:")
        say_table(("comparator", *_HEADER), map(_row, results["comparators"]))
    say()
    say(
        f"A rule must catch more than {criterion['caught_above']:.0%} before discovery, with at "
        f"most {criterion['false_alerts_at_most']:.0%} false alerts"
        f"{', and pass the permutation test' * criterion['needs_permutation_test']}."
    )
    say(f"Brackets hold exact {results['confidence']:.0%} intervals. The clock only counts steps,")
    say("with no more false alerts than the rule; p is against controls cut at the same step.")


def _row(rule: "RuleResult") -> tuple[object, ...]:
    clock, p = rule["against_clock"], rule["controls"]["p_holm"]
    return (
        rule["name"],
        _share(rule["caught"]),
        _share(rule["false_alerts"]),
        f"{rule['computable']['count']}/{rule['computable']['of']}",
        clock["clock"]["caught"]["count"] if clock else "-",
        "-" if p is None else f"{p:.3g}",
        rule["decision"],
        rule["verdict"],
    )


def _share(share: "Share") -> str:
    if share["low"] is None or share["high"] is None:
        return "-"
    return f"{share['count']}/{share['of']} [{share['low'] * 100:.0f}-{share['high']:.0%}]"
