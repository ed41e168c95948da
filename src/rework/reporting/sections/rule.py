"""One rule: what it caught, when, and what other thresholds would have done."""

import polars as pl

from rework.registration.rules import Rule
from rework.reporting.blocks import Block, code, folded, joined, notice, paragraph, table
from rework.reporting.evidence import Evidence
from rework.reporting.figures import sessions as figures
from rework.reporting.figures.shares import sweep_curve
from rework.reporting.sections.answer import is_out_of_reach, judgement
from rework.reporting.style import picture
from rework.reporting.wording import (
    amount,
    counted,
    fraction,
    in_sentence,
    interval,
    percent,
    with_interval,
)
from rework.scoring.result_format import Results, RuleResult
from rework.text import listed, plural

MOST_LISTED = 1000
PANELS = {"early": "Early", "late": "Late", "silent": "Silent", "false_alert": "False alert"}


def definition(evidence: Evidence, rule: Rule) -> Block:
    parameters = listed(f"{name} = {value}" for name, value in rule.parameters.items())
    sentences = [f"Its score: {in_sentence(rule.description)}"] if rule.description else []
    sentences.append(f"The rule alerts at a score above {rule.threshold:g}.")
    if rule.kind == "review_prompt":
        sentences.append(
            "It fires only when the agent hands over, so it is a review prompt, not an early "
            "warning."
        )
    name = evidence.registration.name
    source = f"From {name}, with {parameters}." if parameters else f"From {name}."
    plan = evidence.plan_link("The plan gives its SQL.")
    return paragraph(*sentences) + paragraph(source, plan, kind="aside")


def outcomes(evidence: Evidence, results: Results, rule: RuleResult) -> Block:
    shares = {
        "Caught before discovery": rule["caught"],
        "Caught before the cause": rule["caught_before_cause"],
        "False alerts": rule["false_alerts"],
        "False alerts, where computable": rule["false_alerts_among_computable"],
        "Computable, in both cohorts": rule["computable"],
        "Ceiling: any score before discovery": rule["ceiling"],
        "Reachable ceiling: without the cases that are always misses": rule["reachable_ceiling"],
        "Ceiling: any score before the cause": rule["ceiling_before_cause"],
        "Precision: catches among catches and false alerts": rule["precision"],
    }
    rows = ((name, fraction(share), with_interval(share)) for name, share in shares.items())
    header = ("", "Sessions", f"Share ({percent(results['confidence'])} interval)")
    caption = f"Intervals are exact. Rework is {counted(results['base_rate'], 'session')}."
    rework, normal = rule["outcomes"]["rework"], rule["outcomes"]["normal"]
    counts = (
        f"Rework sessions: {rework['early']} early, {rework['late']} late, {rework['silent']} "
        f"silent and {rework['not_computable']} not computable. Normal sessions: {normal['early']} "
        f"with a false alert, {normal['silent']} silent and {normal['not_computable']} not "
        "computable."
    )
    return joined([
        judgement(evidence, results, rule),
        picture(figures.outcome_bars(rule), "Each cohort, divided by outcome.", counts),
        paragraph(*_misses(results, rule)),
        _token_warning(evidence, rule),
        table(header, rows, caption),
    ])  # fmt: skip


def _token_warning(evidence: Evidence, rule: RuleResult) -> Block:
    flags = evidence.cohorts["is_undercounted"]
    if "tokens" not in evidence.registration.sql[rule["name"]] or not flags.any():
        return Block()
    return notice(
        "Token counts are unreliable.",
        f"In {flags.sum():,} of {plural(len(flags), 'session')} the client logged implausibly few "
        "output tokens for some step. They are used as logged.",
    )


def _misses(results: Results, rule: RuleResult) -> list[str]:
    sentences = []
    if earlier := rule["outcomes"]["rework"]["early"] - rule["caught"]["count"]:
        sentences.append(
            f"In {earlier} of the early sessions the cause lay in an earlier session, which the "
            "criterion counts as a miss."
        )
    if reasons := rule["not_computable_reasons"]:
        why = listed(f"{reason} ({count:,})" for reason, count in reasons.items())
        sentences.append(f"Where the metric was not computable, the reason was: {why}.")
    if is_out_of_reach(results, rule):
        sentences.append(
            "The metric had a score before discovery in "
            f"{counted(rule['reachable_ceiling'], 'rework session')}, leaving out those that "
            "always count as misses, so no threshold could have passed."
        )
    return sentences


def trajectories(evidence: Evidence, results: Results, rule: RuleResult) -> Block:
    scoring = evidence.scoring
    own = scoring.outcomes.filter(rule=rule["name"]).drop_nulls("cohort")
    sessions = scoring.sessions.join(own.drop("cohort"), on="session_id").sort("session_id")
    # Silence in a normal session is drawn only when there is nothing else.
    telling = sessions.filter((pl.col("cohort") == "rework") | pl.col("is_false_alert"))
    panels = [
        row | {"title": f"{title} · {row['session_id'][:8]}"}
        for outcome, title in PANELS.items()
        for row in (telling if telling["is_computable"].any() else sessions)
        .filter(outcome=outcome)
        .head(figures.PANELS_IN_A_ROW)
        .iter_rows(named=True)
    ]
    if not panels:
        return paragraph("The metric was computable in no session.", kind="aside")
    scores = scoring.scores.filter(rule=rule["name"])
    figure = picture(
        figures.trajectories(panels, scores, rule["threshold"]),
        f"The score at each step of {plural(len(panels), 'session')}, with the threshold, the "
        "first alert and the discovery point marked.",
        "The first sessions by id for each outcome, so that none is picked for its looks.",
    )
    return figure + paragraph(*_leads(results, rule)) + _every_session(sessions)


def _leads(results: Results, rule: RuleResult) -> list[str]:
    lead = rule["lead"]
    if not lead["sessions"]:
        return ["No session was caught, so there is no lead to measure."]
    typical = amount(lead["median"])
    if lead["low"] is not None:
        confidence = percent(results["confidence"])
        typical += f" ({confidence} interval {amount(lead['low'])} to {amount(lead['high'])})"
    sentences = [
        f"Over {plural(lead['sessions'], 'caught session')}, the median lead in steps was "
        f"{typical}; the shortest was {amount(lead['minimum'])} and the longest "
        f"{amount(lead['maximum'])}."
    ]
    if without := rule["caught_without_lead"]:
        sentences.append(f"In {without}, the alert came at the last step before discovery.")
    return [*sentences, "A long lead alone shows little: long sessions give one to any alert."]


def _every_session(sessions: pl.DataFrame) -> Block:
    counts = (
        pl.when(pl.col("is_caught")).then(pl.lit("yes"))
        .when(outcome="early").then(pl.lit("no: caused in an earlier session"))
        .when(cohort="rework").then(pl.lit("no"))
    )  # fmt: skip
    rows = sessions.sort("cohort", "outcome", "session_id", descending=[True, False, False]).select(
        "session_id", "cohort", pl.col("outcome").str.replace("_", " "),
        counts, "alert_step", "discovery_step", "lead_steps",
    )  # fmt: skip
    header = ("Session", "Cohort", "Outcome", "Counts as caught", "Alert", "Discovery", "Lead")
    caption = f"The first {MOST_LISTED:,} of {len(rows):,}." if len(rows) > MOST_LISTED else ""
    command = code("rework show SESSION")
    return folded(
        "Every session's outcome",
        paragraph("Its owner sees the files behind an alert with", command, kind="aside")
        + table(header, rows.head(MOST_LISTED).iter_rows(), caption),
    )


def sweep(evidence: Evidence, results: Results, rule: RuleResult) -> Block:
    if not (rule["caught"]["of"] and rule["false_alerts"]["of"] and rule["computable"]["count"]):
        return paragraph("A sweep needs scores, and sessions in both cohorts.", kind="aside")
    best, criterion = rule["sweep"]["within_limit"], results["criterion"]
    reading = "This is exploratory: a threshold chosen on these sessions needs new ones to test it."
    if best:
        reading = (
            f"The lowest threshold that keeps false alerts to "
            f"{percent(criterion['false_alerts_at_most'])} is {best['threshold']:.3g}. It would "
            f"have caught {counted(best['caught'], 'rework session')}, with an interval of "
            f"{interval(best['caught'])}. {reading}"
        )
    alt = f"The share caught against the share of false alerts, as the threshold moves. {reading}"
    return picture(sweep_curve(rule, criterion), alt) + paragraph(reading)
