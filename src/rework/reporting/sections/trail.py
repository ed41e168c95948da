"""What a sceptic checks: the audit trail, and the limits of the evidence."""

from collections.abc import Sequence

from rework.files import read_text
from rework.registration.rules import PLAN
from rework.registration.seal import Amendment
from rework.reporting.blocks import (
    Block,
    bullets,
    code,
    element,
    folded,
    heading,
    joined,
    notice,
    paragraph,
    table,
)
from rework.reporting.evidence import Evidence
from rework.reporting.markdown import from_markdown, section_of
from rework.reporting.wording import counted, percent
from rework.scoring.result_format import Results
from rework.study import Study, published_files
from rework.text import plural

LISTED_IN_FULL = 10


def audit_trail(main: Evidence, others: Sequence[Evidence] = ()) -> Block:
    rerun = "make report" if main.scoring.study.is_published else "rework run"
    checking = paragraph(
        "In a clone of the study,", code("rework verify"), "checks the seals, the records of "
        "results and the order of the commits, and", code(rerun), "computes every figure again "
        "from the text-free tables. The trail shows any later change to a file. It cannot show "
        "that nobody had looked.",
    )  # fmt: skip
    if not others:
        return checking + _disclosures(main)
    return checking + joined(
        heading(one.registration.name, 3) + _disclosures(one) for one in (main, *others)
    )


def _disclosures(evidence: Evidence) -> Block:
    """The seal of one registration, and everything that has happened around it."""
    standing = evidence.scoring.standing
    labels = table(
        ("Session", "Label when first scored", "Label now"),
        ((one.session_id, one.before, one.after) for one in standing.label_changes),
    )
    if len(standing.label_changes) > LISTED_IN_FULL:
        labels = folded("Every changed label", labels)
    amendments = map(_amendment, standing.amendments)
    return joined([bullets(_facts(evidence)), *amendments, labels, _prior_knowledge(evidence)])


def _facts(evidence: Evidence) -> list[Block | str]:
    standing = evidence.scoring.standing
    subject = ("The registration ", evidence.plan_link(evidence.registration.name))
    facts: list[Block | str] = [element("span", *subject, " is a draft.")]
    if standing.frozen_at:
        frozen = f" was frozen on {standing.frozen_at[:10]}, by its author's clock. Its files then "
        facts = [
            element("span", *subject, frozen, "hashed to ", code(standing.seal_digest or ""), "."),
            _seen(evidence),
            _record(evidence),
            f"Amendments: {len(standing.amendments) or 'none'}.",
        ]
    if standing.is_frozen or standing.changes:
        facts.append(f"Changes that no amendment records: {'; '.join(standing.changes) or 'none'}.")
    if standing.prior_knowledge:
        facts.append(f"Prior knowledge, as stated at the freeze: “{standing.prior_knowledge}”")
    if standing.explored_sessions:
        explored = plural(standing.explored_sessions, "session")
        looks = f"the values of {explored} were shown under rules that no seal covered"
    else:
        looks = "none"
    return [
        *facts,
        f"Exploratory looks that the ledger records: {looks}.",
        f"Labels changed after their first scoring: {len(standing.label_changes) or 'none'}.",
    ]


def _record(evidence: Evidence) -> Block:
    if not (record := evidence.readings.own):
        return Block()
    study = evidence.scoring.study
    folder = code((study.records / record.name).relative_to(study.root).as_posix())
    return element(
        "span", "The result is kept, with the rows and labels that gave it, in ", folder, "."
    )


def _seen(evidence: Evidence) -> str:
    seen = evidence.cohorts["is_seen"]
    subject = "Scored sessions whose values had been seen when the rules last changed"
    if not seen.any():
        return f"{subject}: none."
    return (
        f"{subject}: {seen.sum():,} of {len(seen):,}. The registration's seen.txt, its seal or an "
        "amendment lists each."
    )


def _amendment(amendment: Amendment) -> Block:
    seen = "after results had been seen" if amendment.results_seen else "with no result seen"
    title = f"Amendment {amendment.number}, on {amendment.amended_at[:10]}, {seen}."
    changes = "; ".join(amendment.changes) or "none"
    return paragraph(element("strong", title)) + bullets(
        [f"What: {amendment.what}", f"Why: {amendment.why}", f"Changes recorded: {changes}."]
    )


def _prior_knowledge(evidence: Evidence) -> Block:
    plan = evidence.registration.folder / PLAN
    known = section_of(read_text(plan), "Prior knowledge") if plan.is_file() else ""
    if not known:
        return Block()
    title = "What its plan says was known beforehand"
    borrowed = borrowed_plan(evidence.scoring.study, evidence.registration.name)
    return folded(title, borrowed + from_markdown(known, demotion=1))


def borrowed_plan(study: Study, name: str) -> Block:
    """`rework init` copies the published plans, which tell of the published study's sessions."""
    is_copy = (published_files() / "preregistration" / name).is_dir()
    if study.is_published or not is_copy:
        return Block()
    return notice(
        "This plan came with the kit.",
        "The public corpus, the pilot, the search and the held-back sessions that it tells of "
        "belong to the kit's published study. None of that is about the sessions here.",
    )


def limits(evidence: Evidence) -> Block:
    points = [_label_limit(evidence)] if evidence.funnel["scored"] else []
    if results := evidence.findings:
        points += _result_limits(evidence, results)
    funnel = evidence.funnel
    if short := funnel["ineligible"].get("too few prompts"):
        points.append(
            f"Sessions with too few prompts ({short:,}) are left out. Rework brings prompts, so "
            "the cohorts can overstate how common it is, and a rule can learn who gets in."
        )
    if funnel["unlabelled"] or funnel["unsure"]:
        points.append(
            f"Eligible sessions with no label ({funnel['unlabelled']:,}) or labelled unsure "
            f"({funnel['unsure']:,}) are left out, and may differ from those that are scored."
        )
    points.append(
        "Rework that never surfaced in a log counts as normal. The study looks back: it does not "
        "show that acting on an alert would have helped."
    )
    return bullets(points)


def _label_limit(evidence: Evidence) -> str:
    labels = evidence.labels
    sentences = [f"Labels are judgements, and these sessions are {labels['description']}."]
    if labels["made_by"]["model"]:
        sentences.append("A model's label is not the word of the person who did the work.")
    if labels["made_by"]["person"]:
        sentences.append("A person labels with hindsight.")
    if second := labels["second_pass"]:
        agreed = counted(second["agreed"])
        sentences.append(f"A second pass agreed on {agreed}, which shows consistency, not truth.")
    else:
        sentences.append("No second pass has checked them.")
    return " ".join(sentences)


def _result_limits(evidence: Evidence, results: Results) -> list[str]:
    sessions, points = evidence.cohorts, list(results["warnings"])
    if results["contributors"] > 1:
        largest = max(sessions["contributor"].unique_counts())
        points.append(
            "Exact intervals treat sessions as independent, but one contributor gave "
            f"{percent(largest / len(sessions))} of them. Each rule's page also resamples whole "
            "contributors."
        )
    earlier_causes = len(sessions.filter(cohort="rework", cause_is_earlier=True))
    if earlier_causes and not results["criterion"]["counts_earlier_causes"]:
        points.append(
            f"In {earlier_causes:,} of {plural(results['cohorts']['rework'], 'rework session')} "
            f"the cause lay in an earlier session, so no rule of {results['registration']} can "
            "count them as caught."
        )
    kept = results["metrics"][0]["subgroups"]["without_early_ends"]
    if cut := len(sessions) - kept["caught"]["of"] - kept["false_alerts"]["of"]:
        points.append(
            f"Of the scored logs, {cut:,} may end early, and so hide later rework. Each rule's "
            "page gives its result without them."
        )
    if any(evidence.rule(findings["name"]) for findings in results["earlier_study"]):
        points.append(
            "The earlier study's formulas are not available, so these rules re-specify its "
            "metrics and do not replicate them exactly."
        )
    return points
