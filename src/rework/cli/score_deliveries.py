"""What `rework score` and `rework status` say of a registration on deliveries."""

from typing import Any

from rework.cli.output import say, say_json, say_table, warn
from rework.registration.deliveries import DeliveryRegistration
from rework.registration.records import Result
from rework.registration.rules import command_for
from rework.registration.trail import read_trail
from rework.scoring.deliveries.result import left_out
from rework.scoring.deliveries.scoring import IS_COUNTED, all_deliveries, standing_on
from rework.scoring.deliveries.wording import claim_of, points
from rework.study import Study


def say_result(result: Result, registration: DeliveryRegistration) -> None:
    cohorts, goal = result["cohorts"], registration.acceptance
    say(
        f"Deliveries: {cohorts['rework']} redone and {cohorts['normal']} fine, in "
        f"{result['sessions']} sessions, {result['labels']['description']}. "
        f"Contributors: {result['contributors']}."
    )
    _say_left_out(result["left_out"])
    if result["hypotheses"]:
        say()
        header = ("hypothesis", "claim", "with", "without", "difference", "Holm p", "verdict")
        say_table(header, map(_hypothesis_row, result["hypotheses"]))
        say("A difference is in percentage points of deliveries redone, within contributors and")
        say("after adjustment. It is an association, and shows no cause.")
    if result["metrics"]:
        say()
        header = (
            "rule",
            "deliveries",
            "caught",
            "false alerts",
            "clock catches",
            "decision",
            "verdict",
        )
        say_table(header, (row for rule in result["metrics"] for row in _rule_rows(rule)))
        say(
            f"A rule must catch more than {goal.caught_above:.0%} of redone deliveries, and alert "
            f"on at most {goal.false_alerts_at_most:.0%} of the others."
        )
    say(f"Brackets hold {registration.analysis.confidence:.0%} intervals, clustered by session.")


def warn_of(result: Result) -> None:
    if result["is_example"]:
        warn("These sessions are invented, so no figure here is evidence.")
    if result["contributors"] == 1:
        warn("All deliveries are one contributor's, so they say nothing about others.")
    counted = sum(result["cohorts"].values())
    for rule in result["metrics"]:
        if missing := counted - rule["computable"]:
            warn(f"{rule['name']} has no score for {missing} of {counted} deliveries.")
    for note in result["normalizer_notes"]:
        warn(note)


def say_status(study: Study, registration: DeliveryRegistration, as_json: bool) -> None:
    trail, deliveries = read_trail(study, registration.folder), all_deliveries(study)
    standing, counted = standing_on(study, trail, deliveries), deliveries.filter(IS_COUNTED)
    redone = len(counted.filter("redone"))
    if deliveries.is_empty():
        following = "rework ingest"
    elif not trail.records or trail.changes:
        following = command_for("amend" if trail.records else "freeze", study, trail.folder)
    elif counted.is_empty():
        following = "rework label"
    else:
        following = command_for("score --registration", study, trail.folder)
    if as_json:
        say_json(
            {
                "registration": registration.name,
                "frozen_at": standing.frozen_at,
                "status": standing.status,
                "reasons": standing.reasons,
                "normalizer_notes": standing.normalizer_notes,
                "deliveries": len(deliveries),
                "left_out": left_out(deliveries),
                "cohorts": {"rework": redone, "normal": len(counted) - redone},
                "next": following,
            }
        )
        return
    state = f"frozen on {standing.frozen_at[:10]}" if standing.frozen_at else "a draft"
    say(f"{registration.name} is {state}. Its results would now be {standing.status}.")
    for reason in (*standing.reasons, *standing.normalizer_notes):
        say(f"  - {reason}")
    say(f"Deliveries: {redone} redone and {len(counted) - redone} fine.")
    _say_left_out(left_out(deliveries))
    say(f"Next: `{following}`.")


def _say_left_out(counts: dict[str, int]) -> None:
    if counts:
        say(f"Left out: {', '.join(f'{count} ({why})' for why, count in counts.items())}.")


def _hypothesis_row(one: dict[str, Any]) -> tuple[object, ...]:
    sides = (
        f"{one[f'share_{side}']:.0%} of {one[side]}" if one[side] else "-"
        for side in ("exposed", "unexposed")
    )
    p_holm = "-" if one["p_holm"] is None else f"{one['p_holm']:.3g}"
    return one["name"], claim_of(one), *sides, points(one), p_holm, one["verdict"]


def _rule_rows(rule: dict[str, Any]) -> list[tuple[object, ...]]:
    shares = (
        "{count}/{of} [{low:.0%} to {high:.0%}]".format(**share) if share["of"] else "-"
        for share in (rule["caught_share"], rule["false_alert_share"])
    )
    early = rule["before_first_rework"]
    counts = f"{early['caught']}/{early['rework']}", f"{early['false_alerts']}/{early['normal']}"
    return [
        (rule["name"], "all", *shares, rule["clock_caught"], rule["decision"], rule["verdict"]),
        ("", "before any rework", *counts, "", "", ""),
    ]
