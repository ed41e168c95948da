"""The answer in words and in one figure. Every sentence is computed from the results."""

from collections.abc import Sequence
from dataclasses import replace

from matplotlib.figure import Figure

from rework.reporting.blocks import Block, element, joined, link, paragraph
from rework.reporting.evidence import Evidence
from rework.reporting.figures.shares import Row, forest
from rework.reporting.sections.status import earned, missing
from rework.reporting.style import picture
from rework.reporting.wording import counted, fraction, in_sentence, percent
from rework.scoring.result_format import Results, RuleResult
from rework.text import listed, plural

QUESTION = "Could this rework have been seen coming?"
PHONE_INCHES = 4.6  # The least in which a forest plot's two panels stay apart.
FLATTERED = "Shares and p-values flatter a rule on any sessions that helped to choose it."


def headline(evidence: Evidence) -> str:
    """The answer in a few words."""
    results = evidence.findings
    if results is None:
        return "No answer yet."
    if results["decision"] == "too few":
        return "Too few sessions to say."
    if results["decision"] == "not accepted":
        return "Not by these rules" + ("." if results["verdict"] == "not met" else ", so far.")
    warnings = [rule for rule in _accepted(results) if rule["kind"] == "early_warning"]
    if not warnings:
        return "Only at the hand-over."
    is_met = any(rule["verdict"] == "met" for rule in warnings)
    return "Yes." if is_met and results["status"] == "confirmatory" else "Possibly."


def alike(gathered: Sequence[Evidence]) -> list[Evidence]:
    """The first registration, and those that one sentence can answer for with it."""

    def basis(evidence: Evidence) -> object:
        if not (results := evidence.findings) or results["decision"] != "not accepted":
            return evidence.registration.name
        limits = results["criterion"]["caught_above"], results["criterion"]["false_alerts_at_most"]
        return (
            results["cohorts"],
            results["status"],
            results["verdict"],
            evidence.is_untested,
            limits,
        )

    return [evidence for evidence in gathered if basis(evidence) == basis(gathered[0])]


def together(tests: Sequence[Evidence]) -> Evidence:
    """Alike registrations as one: that of the rule that caught most, with the rules of all."""
    found = [(one, one.findings) for one in tests if one.findings]
    if not found:
        return tests[0]
    best, results = max(
        found, key=lambda pair: max(rule["caught"]["count"] for rule in pair[1]["metrics"])
    )
    every = results.copy()
    every["metrics"] = [rule for _, one in found for rule in one["metrics"]]
    return replace(best, results=every)


def answer(*tests: Evidence, prominent: bool = True) -> Block:
    """Of one registration, or of several that are `alike`."""
    evidence = together(tests)
    kind = "answer" if prominent else ""
    results, opening = evidence.findings, element("strong", headline(evidence))
    if results is None:
        return paragraph(opening, "This is what is missing.", kind=kind) + missing(evidence)
    rework, normal = results["cohorts"]["rework"], results["cohorts"]["normal"]
    basis = f"{plural(rework + normal, 'session')}, {results['labels']['description']}"
    if results["decision"] == "too few":
        sentences = [f"The figures rest on {basis}, and decide nothing."]
    else:
        sentences = [*_decided(results, basis), FLATTERED if evidence.is_untested else ""]
    lacks = missing(evidence) if results["decision"] == "too few" else Block()
    return paragraph(opening, *sentences, kind=kind) + earned(*tests) + lacks


def _accepted(results: Results) -> list[RuleResult]:
    return [rule for rule in results["metrics"] if rule["decision"] == "accepted"]


def _decided(results: Results, basis: str) -> list[str]:
    rules, accepted, criterion = results["metrics"], _accepted(results), results["criterion"]
    best = max(accepted or rules, key=lambda rule: rule["caught"]["count"])
    floor, limit = criterion["caught_above"], criterion["false_alerts_at_most"]
    if accepted:
        outcome = f"{listed(in_sentence(rule['title']) for rule in accepted)} met"
    elif len(rules) > 1:
        outcome = f"none of the {len(rules)} rules met"
    else:
        outcome = "the rule did not meet"
    subject = "It"
    if len(accepted or rules) > 1:
        subject = f"The one that caught most, {in_sentence(best['title'])},"
    sentences = [
        f"On {basis}, {outcome} the criterion.",
        f"{subject} warned in time in {counted(best['caught'], 'rework session', floor)}, where "
        f"over {percent(floor)} was needed, and raised a false alert in "
        f"{counted(best['false_alerts'], 'normal one', limit)}, where up to "
        f"{percent(limit)} was allowed.",
    ]
    if best["kind"] == "review_prompt":
        sentences.append("It fires only when the agent hands over, so it is no early warning.")
    if _fails_test(results, best):
        sentences.append("It did not pass the permutation test, which the criterion also requires.")
    if results["verdict"] == "inconclusive":
        sentences.append("The intervals are too wide to settle it.")
    return sentences


def _fails_test(results: Results, rule: RuleResult) -> bool:
    return results["criterion"]["needs_permutation_test"] and not rule["controls"]["passed"]


def criterion(evidence: Evidence) -> str:
    acceptance = evidence.registration.acceptance
    sentences = [
        "A rule is accepted if it alerts before rework surfaces in more than "
        f"{percent(acceptance.caught_above)} of the sessions that have it, and alerts in at most "
        f"{percent(acceptance.false_alerts_at_most)} of normal sessions."
    ]
    if acceptance.earlier_causes_count:
        sentences.append("Such an alert counts even if the cause lay in an earlier session.")
    else:
        sentences.append("Rework caused in an earlier session counts as a miss.")
    if acceptance.needs_permutation_test:
        sentences.append("The rule must also beat chance, in a permutation test.")
    return " ".join(sentences)


def answer_figure(results: Results) -> Figure:
    """It travels without its page, so it says by itself what it rests on."""
    rows = [Row(rule["title"], rule["caught"], rule["false_alerts"]) for rule in results["metrics"]]
    if clock := results["clock"]:
        name = f"A clock: step {clock['step']:,}"
        rows.append(Row(name, clock["caught"], clock["false_alerts"], "reference"))
    footer = f"{results['status'].capitalize()}; {results['labels']['description']}."
    if results["is_example"]:
        footer = f"Invented data. {footer}"
    return forest(rows, results["criterion"], footer)


def answer_picture(evidence: Evidence) -> Block:
    if not (results := evidence.findings):
        return Block()
    alt = " ".join(
        f"{rule['title']}: caught {fraction(rule['caught'])}, false alerts "
        f"{fraction(rule['false_alerts'])}."
        for rule in results["metrics"]
    )
    caption = (
        f"A rule needs both of its dots in the green. Lines are exact "
        f"{percent(results['confidence'])} intervals."
    )
    if results["clock"]:
        caption += (
            " The clock alerts at a fixed step, the earliest that keeps to the limit on false "
            "alerts: it shows what length alone achieves."
        )
    return picture(answer_figure(results), alt, caption, phone_width=PHONE_INCHES)


def judgement(evidence: Evidence, results: Results, rule: RuleResult) -> Block:
    """One rule's decision, its verdict, and how easily either would change."""
    limits = results["criterion"]
    shares = (
        f"The rule caught {counted(rule['caught'], 'rework session', limits['caught_above'])} "
        f"before discovery, and alerted in "
        f"{counted(rule['false_alerts'], 'normal session', limits['false_alerts_at_most'])}."
    )
    if rule["decision"] == "too few":
        opening = "Too few sessions."
        reading = (
            f"A decision needs {limits['minimum_rework']} rework and {limits['minimum_normal']} "
            "normal sessions."
        )
    else:
        opening, reading = f"{rule['decision'].capitalize()}.", _verdict(results, rule)
    return joined([
        paragraph(element("strong", opening), shares, kind="answer"),
        earned(evidence),
        paragraph(criterion(evidence), reading, FLATTERED if evidence.is_untested else ""),
    ])  # fmt: skip


def _verdict(results: Results, rule: RuleResult) -> str:
    fragility = rule["fragility"]

    def relabelled(count: int | None) -> str:
        return f"over {fragility['searched']}" if count is None else str(count)

    reading = (
        f"Judged by the intervals, the verdict is “{rule['verdict']}”. On the two shares alone, "
        f"{relabelled(fragility['decision'])} of the labels would have to change to flip the "
        f"decision, and {relabelled(fragility['verdict'])} to change the verdict."
    )
    return f"This one did not pass the test. {reading}" if _fails_test(results, rule) else reading


def is_out_of_reach(results: Results, rule: RuleResult) -> bool:
    """Whether so few sessions that count had a score in time that no threshold could pass."""
    ceiling = rule["reachable_ceiling"]["share"]
    return ceiling is not None and ceiling <= results["criterion"]["caught_above"]


def rule_link(evidence: Evidence, rule: RuleResult) -> Block | str:
    page = evidence.pages.get(rule["name"])
    return link(rule["title"], page) if page else rule["title"]
