"""Whether a rule's result is more than length, and whether it holds for others."""

from rework.reporting.blocks import Block, folded, joined, paragraph, table
from rework.reporting.evidence import Evidence
from rework.reporting.figures.shares import Row, forest
from rework.reporting.sections.answer import FLATTERED, PHONE_INCHES
from rework.reporting.style import picture
from rework.reporting.wording import (
    amount,
    capitalized,
    counted,
    fraction,
    interval,
    p_is,
    p_value,
    percent,
    with_interval,
)
from rework.scoring.result_format import Clustered, Rates, Results, RuleResult
from rework.statistics.estimates import ControlTest
from rework.text import listed, plural

MOST_CONTRIBUTORS = 30
NOTABLE_GAP = 0.1  # Between the cohorts, in the share of sessions that have a score.
_FRESH = ("unseen", "began_after_freeze")  # Shown even if they hold only normal sessions.
SUBGROUPS = {
    "began_after_freeze": "Began after the freeze",
    "unseen": "Not seen before the freeze",
    "direction": "Rework of direction",
    "defect": "Rework of a defect",
    "major": "Major rework",
    "minor": "Minor rework",
    "without_earlier_cause": "Without earlier-session causes",
    "earlier_cause": "Earlier-session causes, counting any early alert",
    "without_early_ends": "Without logs that may end early",
    "declared_scope": "Scope declared",
    "inferred_scope": "Scope inferred",
    "sensitivity": "However few the prompts (sensitivity cohort)",
}


def against_length(evidence: Evidence, results: Results, rule: RuleResult) -> Block:
    controls, comparison = rule["controls"], rule["against_clock"]
    if comparison is None:
        return paragraph("These comparisons need sessions in both cohorts.", kind="aside")
    clock, test = comparison["clock"], controls["same_step"]
    against_clock = paragraph(
        f"A clock that simply alerts at step {clock['step']:,} raises no more false alerts "
        f"({clock['false_alerts']['count']:,} against the rule's "
        f"{rule['false_alerts']['count']:,}) and catches {counted(clock['caught'], 'session')}, "
        f"against the rule's {rule['caught']['count']:,}.",
        f"The rule caught {comparison['only_rule']:,} that the clock missed, and the clock "
        f"{comparison['only_clock']:,} that the rule missed (one-sided {p_is(comparison['p'])}).",
    )
    if not test["cases"]:
        return against_clock + paragraph("No rework session has a control cut at the same step.")
    chance = [
        f"The rule {'passes' if controls['passed'] else 'does not pass'} this test "
        f"({p_is(controls['p_holm'])} after Holm's correction).",
        *(doubts(results, rule) if controls["passed"] else ()),
    ]
    against_controls = paragraph(
        f"The rule had alerted before discovery in {test['alerted']:,} of "
        f"{plural(test['cases'], 'case')}. If they were like the same contributor's sessions cut "
        f"at the same step, {amount(test['expected'])} would be expected.",
        *chance,
        FLATTERED if evidence.is_untested else "",
    )
    rows = (
        _test_row("Same step (the registered test)", test),
        _test_row("No session used twice", controls["disjoint"]),
        _test_row("Same hand-over", controls["same_hand_over"]),
    )
    caption = (
        "A case is a rework session with an edit before discovery and at least one control; "
        "controls have edited something too. One-sided permutation tests within contributors, "
        "before correction. Fisher's exact test, which ignores length and so supports no claim, "
        f"gives {p_is(rule['fisher_p'])}."
    )
    header = ("Controls", "Cases", "Alerted", "Expected", "p")
    return against_clock + against_controls + table(header, rows, caption)


def doubts(results: Results, rule: RuleResult) -> list[str]:
    """What in a rule's other figures speaks against the test that it passed."""
    checks = {
        "A less powerful check that uses no session twice": rule["controls"]["disjoint"]["p"],
        "A check against controls at the same hand-over": rule["controls"]["same_hand_over"]["p"],
    }
    sentences = [
        f"{check} does not confirm it ({p_is(p)})."
        for check, p in checks.items()
        if p is not None and p > results["alpha"]
    ]
    rework, normal = rule["caught"]["of"], rule["false_alerts"]["of"]
    scored = rework - rule["outcomes"]["rework"]["not_computable"]
    false_alerts = rule["false_alerts_among_computable"]
    in_rework, in_normal = scored / max(rework, 1), false_alerts["of"] / max(normal, 1)
    if in_rework - in_normal > NOTABLE_GAP:
        sentences.append(
            "The gap could come from which sessions have a score: the metric was computable in "
            f"{percent(in_rework)} of rework sessions and {percent(in_normal)} of normal ones. "
            f"Among those it caught {rule['caught']['count']:,} of {scored:,}, and raised a false "
            f"alert in {false_alerts['count']:,} of {false_alerts['of']:,}."
        )
    return sentences


def _test_row(name: str, test: ControlTest) -> tuple[object, ...]:
    return name, test["cases"], test["alerted"], f"{test['expected']:.1f}", p_value(test["p"])


def _other_studies(evidence: Evidence, results: Results, name: str) -> list[Row]:
    """What the earlier study and the published one found for a rule of this name."""
    rows = [
        Row("the earlier study", earlier["caught"], earlier["false_alerts"], "reference")
        for earlier in results["earlier_study"]
        if earlier["name"] == name and earlier["caught"]
    ]
    if found := evidence.published_rule(name):
        from rework.statistics.estimates import share  # SciPy would slow every kernel.

        cohorts, rule = found[0]["cohorts"], found[1]
        caught = share(rule["caught"], cohorts["rework"])
        false_alerts = share(rule["false_alerts"], cohorts["normal"])
        rows.append(Row("the published study", caught, false_alerts, "reference"))
    return rows


def published_note(evidence: Evidence, name: str) -> str:
    if not (found := evidence.published_rule(name)):
        return ""
    return (
        "The published study is this kit's own, of other people's public logs. Its sessions are "
        f"{found[0]['labels']['description']}."
    )


def contributor_forest(evidence: Evidence, results: Results, rule: RuleResult) -> Block:
    def size(rates: Rates) -> int:
        return rates["caught"]["of"] + rates["false_alerts"]["of"]

    contributors = sorted(rule["by_contributor"], key=size, reverse=True)
    drawn = contributors[:MOST_CONTRIBUTORS] if len(contributors) > 1 else []
    rows = [
        *(Row(one["name"], one["caught"], one["false_alerts"]) for one in drawn),
        Row("this study", rule["caught"], rule["false_alerts"], "pooled"),
        *_other_studies(evidence, results, rule["name"]),
    ]
    caption = (
        f"{rule['title']}{' by contributor, largest first' if drawn else ''}, with exact "
        f"{percent(results['confidence'])} intervals."
    )
    if len(contributors) > MOST_CONTRIBUTORS:
        caption += f" Only the largest {len(drawn)} of {len(contributors):,} are drawn."
    caption = f"{caption} {published_note(evidence, rule['name'])}".strip()
    alt = "Forest plot. " + "; ".join(
        f"{row.name}: caught {fraction(row.caught)}, false alerts {fraction(row.false_alerts)}"
        for row in rows
    )
    return picture(forest(rows, results["criterion"]), alt, caption, phone_width=PHONE_INCHES)


def across_people(evidence: Evidence, results: Results, rule: RuleResult) -> Block:
    figure, clustered = contributor_forest(evidence, results, rule), rule["clustered"]
    alone = "All sessions are one contributor's, so they say nothing about others."
    if clustered is None:
        return figure + paragraph(alone, "They also share one project and week.")
    unit, left_out = clustered["unit"], clustered["left_out"]
    rows = (
        (one["name"], with_interval(one["caught"]), with_interval(one["false_alerts"]),
         one["decision"])
        for one in left_out
    )  # fmt: skip
    header = ("Left out", "Caught", "False alerts", "Decision")
    return joined([
        figure,
        paragraph(
            "" if unit == "contributor" else alone,
            _resampled(clustered),
            _stability(clustered, rule),
        ),
        folded(f"The result with each {unit} left out", table(header, rows)),
    ])  # fmt: skip


def _resampled(clustered: Clustered) -> str:
    shares = {"caught": clustered["caught"], "false alerts": clustered["false_alerts"]}
    known = (f"{interval(one)} {name}" for name, one in shares.items() if one["low"] is not None)
    clusters = plural(clustered["clusters"], clustered["unit"])
    sentence = f"Resampling the {clusters} gives {listed(known) or 'no interval'}"
    if clustered["excess"]["low"] is not None:
        sentence += f", and an excess of {interval(clustered['excess'])} over the controls"
    return sentence + (
        "; with so few, these intervals are rough." if clustered["is_rough"] else "."
    )


def _stability(clustered: Clustered, rule: RuleResult) -> str:
    unit, left_out = clustered["unit"], clustered["left_out"]
    if rule["decision"] == "too few":
        return ""
    decisions = [one["decision"] for one in left_out]
    accepted, too_few = decisions.count("accepted"), decisions.count("too few")
    return (
        f"With one {unit} left out at a time, the two shares meet the criterion in "
        f"{accepted or 'none'} of the {len(left_out):,} results"
        + (f"; {too_few} of them had too few sessions." if too_few else ".")
    )


def subgroups(evidence: Evidence, results: Results, rule: RuleResult) -> Block:
    rows = (
        (
            SUBGROUPS.get(name, capitalized(name)),
            fraction(rates["caught"]), with_interval(rates["caught"]),
            fraction(rates["false_alerts"]), with_interval(rates["false_alerts"]),
        )
        for name, rates in rule["subgroups"].items()
        if rates["caught"]["of"] or (name in _FRESH and rates["false_alerts"]["of"])
    )  # fmt: skip
    caption = (
        "Description only, with no test. Kind, size and cause divide the rework cohort alone. "
        "Empty groups are left out."
    )
    header = ("Sessions", "Caught", "Share", "False alerts", "Share")
    nothing = paragraph("No group holds a rework session.", kind="aside")
    return table(header, rows, caption) or nothing
