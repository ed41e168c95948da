"""All the rules side by side: against the criterion, length, other studies and other tools."""

from collections.abc import Sequence

from rework.registration.records import Result
from rework.reporting.blocks import (
    Block,
    bullets,
    element,
    folded,
    heading,
    joined,
    paragraph,
    table,
)
from rework.reporting.evidence import Evidence
from rework.reporting.figures.shares import Row, forest
from rework.reporting.sections import answer
from rework.reporting.sections.checks import doubts, published_note
from rework.reporting.sections.search import search_behind
from rework.reporting.sections.status import status
from rework.reporting.style import picture
from rework.reporting.wording import (
    DASH,
    counted,
    fraction,
    in_sentence,
    listed,
    median,
    p_is,
    p_value,
    percent,
    plural,
    with_interval,
)
from rework.scoring.result_format import Results, RuleResult


def decisions(evidence: Evidence, results: Results) -> Block:
    limits = results["criterion"]

    def row(rule: RuleResult) -> tuple[object, ...]:
        kind = rule["kind"].replace("_", " ")
        return (
            answer.rule_link(evidence, rule),
            with_interval(rule["caught"], limits["caught_above"]),
            with_interval(rule["false_alerts"], limits["false_alerts_at_most"]),
            *((kind,) if evidence.is_untested else (rule["decision"], rule["verdict"])),
            percent(rule["ceiling"]["share"]),
        )

    judged = ("Kind",) if evidence.is_untested else ("Decision", "Verdict")
    caption = (
        f"With exact {percent(results['confidence'])} intervals. The ceiling is the share of "
        "rework sessions that had any score before discovery."
    )
    if not evidence.is_untested:
        caption += (
            " The decision rests on the shares, and the verdict on their intervals. The sessions "
            f"are {results['labels']['description']}."
        )
    header = ("Rule", "Caught", "False alerts", *judged, "Ceiling")
    return table(header, map(row, results["metrics"]), caption) + _ceilings(results)


def _ceilings(results: Results) -> Block:
    capped = [rule for rule in results["metrics"] if answer.is_out_of_reach(results, rule)]
    if not capped or results["decision"] == "too few":
        return Block()
    return paragraph(
        f"No threshold could have passed for {listed(in_sentence(one['title']) for one in capped)}:"
        " too few rework sessions had any score before discovery."
    )


def length_in_brief(evidence: Evidence, results: Results) -> Block:
    rules, clock = results["metrics"], results["clock"]
    if not clock or not clock["caught"]["of"]:
        return paragraph("A comparison with length alone needs sessions in both cohorts.")
    by_clock = (
        f"A clock that simply alerts at step {clock['step']:,} catches "
        f"{counted(clock['caught'], 'rework session')}, with "
        f"{percent(clock['false_alerts']['share'])} false alerts."
    )
    if evidence.is_untested:
        return paragraph(by_clock, answer.FLATTERED)
    tested = [p for rule in rules if (p := rule["controls"]["p_holm"]) is not None]
    if not tested:
        return paragraph(by_clock, "No rework session has a control cut at the same step.")
    passed = [rule for rule in rules if rule["controls"]["passed"]]
    if not passed:
        return paragraph(
            by_clock,
            "No rule alerted clearly more often before rework than in the same contributor's other "
            f"sessions, cut at the same step ({p_is(min(tested))} at best, after Holm's "
            "correction).",
        )
    return paragraph(by_clock) + joined(_passed(results, rule) for rule in passed)


def _passed(results: Results, rule: RuleResult) -> Block:
    test = rule["controls"]["same_step"]
    return paragraph(
        f"{rule['title']} alerted more often before rework than in the same contributor's other "
        f"sessions, cut at the same step: {percent(test['case_share'])} against "
        f"{percent(test['control_share'])} ({p_is(rule['controls']['p_holm'])}, after Holm's "
        "correction).",
        *doubts(results, rule),
    )


def against_length(evidence: Evidence, results: Results) -> Block:
    return length_in_brief(evidence, results) + _length_table(evidence, results["metrics"])


def _length_table(evidence: Evidence, rules: Sequence[RuleResult]) -> Block:
    def row(rule: RuleResult) -> tuple[object, ...]:
        clock, test = rule["against_clock"], rule["controls"]["same_step"]
        return (
            answer.rule_link(evidence, rule),
            fraction(rule["caught"]),
            fraction(clock["clock"]["caught"]) if clock else DASH,
            median(rule["lead"]),
            percent(test["case_share"]),
            percent(test["control_share"]),
            p_value(rule["controls"]["p_holm"]),
        )

    header = ("Rule", "Caught", "Clock catches", "Lead", "Cases alerted", "Controls alerted", "p")
    caption = (
        "Each rule's clock raises no more false alerts than the rule. The lead is the median in "
        "steps, with its interval. A case is a rework session with an edit before discovery. Its "
        "controls are cut at its step, and have edited something too; p is from a permutation test "
        "within contributors, after Holm's correction."
    )
    return table(header, map(row, rules), caption)


def strongest_cohort(evidence: Evidence, results: Results) -> Block:
    rules = [(rule, rule["subgroups"]["began_after_freeze"]) for rule in results["metrics"]]
    rework, normal = rules[0][1]["caught"]["of"], rules[0][1]["false_alerts"]["of"]
    if not rework + normal:
        return paragraph(
            "No scored session began after the freeze. Those that do will be reported apart, as "
            "the strongest cohort: nobody could have known how they would go."
        )
    rows = (
        (rule["title"], with_interval(rates["caught"]), with_interval(rates["false_alerts"]),
         rates["decision"])
        for rule, rates in rules
    )  # fmt: skip
    return paragraph(
        f"Of the scored sessions, {rework:,} rework and {normal:,} normal began after the freeze. "
        "They are the strongest cohort: nobody could have known how they would go."
    ) + table(("Rule", "Caught", "False alerts", "Decision on the shares"), rows)


def other_studies(evidence: Evidence, results: Results) -> Block:
    from rework.scoring.summary import summary_from  # SciPy would slow every kernel.

    earlier = {findings["name"]: findings for findings in results["earlier_study"]}
    rules = [rule for rule in results["metrics"] if rule["name"] in earlier]
    if not rules:
        return paragraph("The earlier study tried none of these rules.", kind="aside")

    def found(name: str, result: Result) -> str:
        rule = next(rule for rule in result["metrics"] if rule["name"] == name)
        return (
            f"{rule['caught']:,} of {result['cohorts']['rework']:,} caught; false alerts in "
            f"{rule['false_alerts']:,} of {result['cohorts']['normal']:,}; {rule['decision']}"
        )

    studies: dict[str, Result] = {"This study": summary_from(results)}
    if published := evidence.published_rule(rules[0]["name"]):
        studies["The published study"] = published[0]
    rows = (
        (rule["title"], earlier[rule["name"]]["finding"],
         *(found(rule["name"], study) for study in studies.values()))
        for rule in rules
    )  # fmt: skip
    header = ("Rule", "The earlier study", *studies)
    tested = (
        f"Its {counted(one['caught'])} caught by {in_sentence(rule['title'])}, against "
        f"{counted(one['false_alerts'])} false alerts, is no evidence of a signal "
        f"(Fisher's exact test, {p_is(one['fisher_p'])})."
        for rule in rules
        if (one := earlier[rule["name"]])["caught"] and one["false_alerts"]
    )
    opening = (
        "These rules follow an earlier study, which tried such metrics on one developer's sessions "
        "and accepted none."
    )
    return paragraph(opening, *tested) + table(
        header, rows, published_note(evidence, rules[0]["name"])
    )


def comparators_in_brief(results: Results) -> str:
    if not (rules := results["comparators"]) or results["decision"] == "too few":
        return ""
    passing = [rule["title"] for rule in rules if rule["decision"] == "accepted"]
    best = max(rules, key=lambda rule: rule["caught"]["count"])
    return (
        f"Of {plural(len(rules), 'rule')} that other tools publish, as we read them, "
        f"{listed(f'“{title}”' for title in passing) or 'none'} would meet the criterion. "
        f"“{best['title']}” caught the most, {percent(best['caught']['share'])}, with "
        f"{percent(best['false_alerts']['share'])} false alerts. They are outside the seal, so "
        "this is exploratory."
    )


def comparators(evidence: Evidence, results: Results) -> Block:
    if not (rules := results["comparators"]):
        return paragraph("No comparator was scored.", kind="aside")
    rows = [Row(rule["title"], rule["caught"], rule["false_alerts"]) for rule in rules]
    reading = comparators_in_brief(results)
    figure = forest(rows, results["criterion"], "Exploratory: our readings of published rules.")
    readings = (
        element("span", element("strong", rule["title"]), ". ", rule["description"])
        for rule in rules
    )
    return joined([
        paragraph(reading),
        picture(figure, f"The shares caught and falsely alerted by other tools' rules. {reading}"),
        _length_table(evidence, rules),
        folded("How we read each rule", bullets(readings)),
    ])  # fmt: skip


def further_registration(evidence: Evidence) -> Block:
    """A frozen registration other than the report's main one."""
    figures = Block()
    if results := evidence.findings:
        figures = decisions(evidence, results) + _length_table(evidence, results["metrics"])
    if evidence.is_untested:
        expected = "says what to expect of them on new sessions, and gives their known biases."
        figures = paragraph(evidence.plan_link("The plan"), expected) + folded(
            "The figures on sessions already seen", figures
        )
    return joined([
        heading(f"{evidence.registration.name}: {evidence.registration.title}", 3),
        search_behind(evidence),
        answer.answer(evidence, prominent=False),
        paragraph(answer.criterion(evidence)),
        figures,
        status(evidence),
    ])  # fmt: skip
