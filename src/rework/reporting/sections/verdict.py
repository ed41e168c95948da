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
from rework.reporting.sections.expectations import expectations
from rework.reporting.sections.readings import earlier_results, later_reading
from rework.reporting.sections.search import search_behind
from rework.reporting.sections.status import earned, status
from rework.reporting.style import picture
from rework.reporting.wording import (
    DASH,
    capitalized,
    counted,
    fraction,
    in_sentence,
    median,
    p_is,
    p_value,
    percent,
    with_interval,
)
from rework.scoring.result_format import Results, RuleResult
from rework.text import listed, plural


def decisions(evidence: Evidence, results: Results) -> Block:
    limits = results["criterion"]
    rows = (
        (
            answer.rule_link(evidence, rule),
            with_interval(rule["caught"], limits["caught_above"]),
            with_interval(rule["false_alerts"], limits["false_alerts_at_most"]),
            rule["decision"],
            rule["verdict"],
            percent(rule["ceiling"]["share"]),
            percent(rule["reachable_ceiling"]["share"], limits["caught_above"]),
        )
        for rule in results["metrics"]
    )
    caption = (
        f"With exact {percent(results['confidence'])} intervals. The decision rests on the shares, "
        "and the verdict on their intervals. The ceiling is the share of rework sessions in which "
        "the rule had any score before discovery. The reachable part leaves out those that the "
        "criterion always counts as misses. The sessions are "
        f"{results['labels']['description']}."
    )
    header = ("Rule", "Caught", "False alerts", "Decision", "Verdict", "Ceiling", "Reachable")
    return table(header, rows, caption) + _ceilings(results)


def _ceilings(results: Results) -> Block:
    capped = [rule for rule in results["metrics"] if answer.is_out_of_reach(results, rule)]
    if not capped or results["decision"] == "too few":
        return Block()
    return paragraph(
        f"No threshold could have passed for {listed(in_sentence(one['title']) for one in capped)}:"
        " too few of the rework sessions that can count as caught had any score before discovery.",
        *(
            f"The ceiling of {in_sentence(rule['title'])} is {counted(rule['ceiling'])}, but the "
            f"reachable part is {counted(rule['reachable_ceiling'])}."
            for rule in capped
            if (rule["ceiling"]["share"] or 0) > results["criterion"]["caught_above"]
        ),
    )


def length_in_brief(evidence: Evidence, results: Results) -> Block:
    rules, clock = results["metrics"], results["clock"]
    if not clock or not clock["caught"]["of"]:
        return paragraph("A comparison with length alone needs sessions in both cohorts.")
    counts_earlier = results["criterion"]["counts_earlier_causes"]
    by_clock = paragraph(
        "Long sessions hold more rework and raise more alerts, so a rule must beat length alone. "
        f"A clock that simply alerts at step {clock['step']:,} catches "
        f"{counted(clock['caught'], 'rework session')}, with "
        f"{percent(clock['false_alerts']['share'])} false alerts.",
        f"Like the rules of {results['registration']}, it is {'' if counts_earlier else 'not '}"
        "credited with rework that was caused in an earlier session, so under another "
        "registration the same clock can have another count."
        if evidence.cohorts["cause_is_earlier"].any()
        else "",
    )
    return by_clock + paragraph(*_chance(results, rules))


def _chance(results: Results, rules: Sequence[RuleResult]) -> list[str]:
    """The registered test, never without what speaks against it."""
    tested = [p for rule in rules if (p := rule["controls"]["p_holm"]) is not None]
    passed = [rule for rule in rules if rule["controls"]["passed"]]
    test = "before rework than in the same contributor's other sessions, cut at the same step"
    if not tested:
        return ["No rework session has a control cut at the same step."]
    if not passed:
        best = f"{p_is(min(tested))} at best, after Holm's correction"
        return [f"No rule alerted clearly more often {test} ({best})."]
    names = capitalized(listed(in_sentence(rule["title"]) for rule in passed))
    values = listed(p_is(rule["controls"]["p_holm"]) for rule in passed)
    opening = f"{names} alerted more often {test} ({values}, after Holm's correction)."
    if len(passed) == 1:
        return [opening, *doubts(results, passed[0])]
    checks = [p for rule in passed if (p := rule["controls"]["same_hand_over"]["p"]) is not None]
    if len(checks) == len(passed) and min(checks) > results["alpha"]:
        return [
            opening,
            "Yet none of them does so against controls at the same hand-over "
            f"({listed(map(p_is, checks))}). Rework mostly surfaces just after the agent hands "
            "over, while a control cut at the same step is often still at work, so timing alone "
            "can pass the registered test.",
        ]
    doubted = ((rule["title"], " ".join(doubts(results, rule))) for rule in passed)
    return [opening, *(f"{title}: {sentences}" for title, sentences in doubted if sentences)]


def against_length(evidence: Evidence, results: Results) -> Block:
    return length_in_brief(evidence, results) + _length_table(evidence, results["metrics"])


def _length_table(evidence: Evidence, rules: Sequence[RuleResult]) -> Block:
    def row(rule: RuleResult) -> tuple[object, ...]:
        controls = rule["controls"]
        clock = comparison["clock"] if (comparison := rule["against_clock"]) else None
        return (
            answer.rule_link(evidence, rule),
            fraction(rule["caught"]),
            f"{fraction(clock['caught'])} at step {clock['step']:,}" if clock else DASH,
            median(rule["lead"]),
            p_value(controls["p_holm"]),
            p_value(controls["same_hand_over"]["p"]),
            p_value(controls["disjoint"]["p"]),
        )

    header = (
        "Rule", "Caught", "Its clock catches", "Lead", "p, same step", "p, same hand-over",
        "p, no session twice",
    )  # fmt: skip
    caption = (
        "Each rule has a clock of its own: the earliest that raises no more false alerts than the "
        "rule. The lead is the median in steps, with its interval. The first p is the registered "
        "test, after Holm's correction for the number of rules: it compares each rework session "
        "with its controls, the same contributor's other sessions cut at the same step. The other "
        "two are checks of that test, uncorrected, and decide nothing."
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
    from rework.scoring.results import summary_from  # SciPy would slow every kernel.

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
        f"{percent(best['false_alerts']['share'])} false alerts. They were not "
        "registered, so this is exploratory."
    )


def comparators(evidence: Evidence, results: Results) -> Block:
    if not (rules := results["comparators"]):
        return paragraph("No comparator was scored.", kind="aside")
    rows = [Row(rule["title"], rule["caught"], rule["false_alerts"]) for rule in rules]
    reading = comparators_in_brief(results)
    figure = forest(rows, results["criterion"], "Exploratory: our readings of published rules.")
    alt = f"The shares caught and falsely alerted by other tools' rules. {reading}"
    readings = (
        element("span", element("strong", rule["title"]), ". ", rule["description"])
        for rule in rules
    )
    return joined([
        paragraph(reading),
        picture(figure, alt, phone_width=answer.PHONE_INCHES),
        _length_table(evidence, rules),
        folded("How we read each rule", bullets(readings)),
    ])  # fmt: skip


def registered_result(evidence: Evidence) -> Block:
    """One registration's figures, each with its checks."""
    if not (results := evidence.findings):
        return Block()
    return joined([
        paragraph(answer.criterion(evidence)),
        decisions(evidence, results),
        expectations(evidence, results),
        against_length(evidence, results),
    ])  # fmt: skip


def title_of(evidence: Evidence) -> str:
    return f"{evidence.registration.name}: {evidence.registration.title}"


def further_registration(evidence: Evidence) -> Block:
    """A frozen registration other than those that the report leads with."""
    figures = registered_result(evidence)
    if figures and evidence.is_untested:
        figures = folded("Its figures and checks", figures)
    return joined([
        heading(title_of(evidence), 3),
        search_behind(evidence),
        answer.answer(evidence, prominent=False),
        Block() if earned(evidence) else status(evidence),
        figures,
        earlier_results(evidence.readings),
        later_reading(evidence.readings, evidence.results or {}),
    ])  # fmt: skip
