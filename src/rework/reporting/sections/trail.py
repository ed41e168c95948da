"""What a sceptic checks: the audit trail, and the limits of the evidence."""

from rework.reporting.blocks import (
    Block,
    bullets,
    code,
    element,
    folded,
    joined,
    link,
    table,
)
from rework.reporting.evidence import Evidence
from rework.reporting.wording import counted, plural

LISTED_IN_FULL = 10


def disclosures(evidence: Evidence) -> Block:
    """The seal of one registration, and everything that has happened around it."""
    standing, name = evidence.scoring.standing, evidence.registration.name
    plan = link(name, evidence.plan_page) if evidence.pages else name
    frozen = element("span", "The registration ", plan, " is a draft.")
    if standing.frozen_at:
        frozen = element(
            "span", "The registration ", plan, f" was frozen on {standing.frozen_at[:10]}, by its "
            "author's clock. The SHA-256 of its seal is ", code(standing.seal_digest or ""), ".",
        )  # fmt: skip
    seen = evidence.scoring.sessions.drop_nulls("cohort")["is_seen"]
    amendments, relabelled = standing.amendments, standing.label_changes
    facts = bullets([
        frozen,
        f"Prior knowledge, as stated at the freeze: “{standing.prior_knowledge}”"
        * bool(standing.prior_knowledge),
        f"Scored sessions whose values had been seen when the rules last changed: {seen.sum():,} "
        f"of {len(seen):,}." * standing.is_frozen,
        f"Exploratory looks: the values of {plural(standing.explored_sessions, 'session')} were "
        "shown under rules that no seal covered."
        if standing.explored_sessions
        else "Exploratory looks recorded: none.",
        f"Changes that no amendment records: {'; '.join(standing.changes) or 'none'}."
        * (standing.is_frozen or bool(standing.changes)),
        f"Amendments: {len(amendments) or 'none'}." * standing.is_frozen,
        f"Labels changed after their first scoring: {len(relabelled) or 'none'}.",
    ])  # fmt: skip
    amended = table(
        ("Amendment", "What", "Why", "Results seen"),
        (
            (f"{one.number}, on {one.amended_at[:10]}",
             one.what + f" ({'; '.join(one.changes)})" * bool(one.changes),
             one.why, "yes" if one.results_seen else "no")
            for one in amendments
        ),
    )  # fmt: skip
    labels = table(
        ("Session", "Label when first scored", "Label now"),
        ((one.session_id, one.before, one.after) for one in relabelled),
    )
    if len(relabelled) > LISTED_IN_FULL:
        labels = folded("Every changed label", labels)
    return joined([facts, amended, labels])


def audit_trail(evidence: Evidence) -> Block:
    rerun = "make report" if evidence.scoring.study.is_published else "rework run"
    checking = element(
        "p", "In a clone of the study, ", code("rework verify"), " checks the seal and the order "
        "of the commits, and ", code(rerun), " computes every figure again from the text-free "
        "tables. The trail is tamper-evident, no more: it cannot show that nobody had looked.",
    )  # fmt: skip
    return disclosures(evidence) + checking


def limits(evidence: Evidence) -> Block:
    made_by, second = evidence.labels["made_by"], evidence.labels["second_pass"]
    sessions = evidence.scoring.sessions.drop_nulls("cohort")
    results = evidence.findings
    agreement = "No second pass has checked them."
    if second:
        agreement = (
            f"A second pass agreed on {counted(second['agreed'])}, which shows consistency, not "
            "truth."
        )
    points = []
    if len(sessions):
        points.append(
            f"Labels are judgements, and these sessions are {evidence.labels['description']}. "
            + "A model's label is not the word of the person who did the work. "
            * bool(made_by["model"])
            + "A person labels with hindsight. " * bool(made_by["person"])
            + agreement
        )
    if results:
        points += results["warnings"]
        kept = results["metrics"][0]["subgroups"]["without_early_ends"]
        if cut := len(sessions) - kept["caught"]["of"] - kept["false_alerts"]["of"]:
            points.append(
                f"Of the scored logs, {cut:,} may end early, and so hide later rework. Each "
                "rule's page gives its result without them."
            )
        earlier = {findings["name"] for findings in results["earlier_study"]}
        if any(map(evidence.rule, earlier)):
            points.append(
                "The earlier study's formulas are not available, so these rules re-specify its "
                "metrics and do not replicate them exactly."
            )
    if unlabelled := evidence.funnel["unlabelled"]:
        points.append(
            f"Eligible sessions with no label ({unlabelled:,}) may differ from the labelled ones, "
            "so the share of rework need not hold for all."
        )
    points.append(
        "Rework that never surfaced in a log counts as normal. The study looks back: it does not "
        "show that acting on an alert would have helped."
    )
    return bullets(points)
