"""The answer in words and in one figure. Every sentence is computed from the results."""

from matplotlib.figure import Figure

from rework.reporting.blocks import Block, element, joined, link, paragraph
from rework.reporting.evidence import Evidence
from rework.reporting.figures.shares import Row, forest
from rework.reporting.sections.status import missing
from rework.reporting.style import picture
from rework.reporting.wording import counted, fraction, in_sentence, listed, percent, plural
from rework.scoring.shape import Results, RuleResult

QUESTION = "Could this rework have been seen coming?"
FLATTERED = "Shares and p-values flatter a rule on the sessions that it was chosen on."


def headline(evidence: Evidence) -> str:
    """The answer in a few words."""
    results = evidence.findings
    if results is None:
        return "No answer yet."
    if evidence.is_untested:
        return "Registered and untested."
    if results["decision"] == "too few":
        return "Too few sessions to say."
    if results["decision"] == "not accepted":
        return "Not by these rules" + ("." if results["verdict"] == "not met" else ", so far.")
    if all(rule["kind"] == "review_prompt" for rule in _accepted(results)):
        return "Only at the hand-over."
    is_settled = results["verdict"] == "met" and results["status"] == "confirmatory"
    return "Yes." if is_settled else "Possibly."


def answer(evidence: Evidence, *, prominent: bool = True) -> Block:
    kind = "answer" if prominent else ""
    results, opening = evidence.findings, element("strong", headline(evidence))
    if results is None:
        return paragraph(opening, "This is what is missing.", kind=kind) + missing(evidence)
    rework, normal = results["cohorts"]["rework"], results["cohorts"]["normal"]
    basis = f"{plural(rework + normal, 'session')}, {results['labels']['description']}"
    if evidence.is_untested:
        sentences = [
            f"These rules have been scored on {basis}, and all had been seen before the freeze.",
            f"{FLATTERED} There is no verdict until they are scored on new sessions.",
        ]
    elif results["decision"] == "too few":
        sentences = [f"The figures rest on {basis}, and decide nothing."]
    else:
        sentences = _decided(results, basis)
    lacks = missing(evidence) if results["decision"] == "too few" else Block()
    return paragraph(opening, *sentences, kind=kind) + lacks


def _accepted(results: Results) -> list[RuleResult]:
    return [rule for rule in results["metrics"] if rule["decision"] == "accepted"]


def _decided(results: Results, basis: str) -> list[str]:
    rules, accepted, criterion = results["metrics"], _accepted(results), results["criterion"]
    best = max(accepted or rules, key=lambda rule: rule["caught"]["count"])
    names = listed(in_sentence(rule["title"]) for rule in accepted)
    none = f"none of the {len(rules)} rules met" if len(rules) > 1 else "the rule did not meet"
    subject = f"The one that caught most, {in_sentence(best['title'])},"
    return [
        f"On {basis}, {f'{names} met' if accepted else none} the criterion.",
        f"{subject if len(accepted or rules) > 1 else 'It'} warned in time in "
        f"{counted(best['caught'], 'rework session', criterion['caught_above'])}, where over "
        f"{percent(criterion['caught_above'])} was needed, and raised a false alert in "
        f"{counted(best['false_alerts'], 'normal one', criterion['false_alerts_at_most'])}.",
        "That is a review prompt, not an early warning." * (best["kind"] == "review_prompt"),
        "The intervals are too wide to settle it." * (results["verdict"] == "inconclusive"),
    ]


def criterion(evidence: Evidence) -> str:
    acceptance = evidence.registration.acceptance
    sentences = [
        "A rule is accepted if it alerts before rework surfaces in more than "
        f"{percent(acceptance.caught_above)} of the sessions that have it, and alerts in at most "
        f"{percent(acceptance.false_alerts_at_most)} of normal sessions."
    ]
    if not acceptance.earlier_causes_count:
        sentences.append("Rework caused in an earlier session counts as a miss.")
    if acceptance.needs_permutation_test:
        sentences.append("The rule must also pass the permutation test.")
    return " ".join(sentences)


def answer_figure(evidence: Evidence, results: Results) -> Figure:
    """It travels without its page, so it says by itself what it rests on."""
    rows = [Row(rule["title"], rule["caught"], rule["false_alerts"]) for rule in results["metrics"]]
    if clock := results["clock"]:
        name = f"A clock: step {clock['step']:,}"
        rows.append(Row(name, clock["caught"], clock["false_alerts"], "reference"))
    footer = (
        "Invented data. " * results["is_example"]
        + "Registered and untested. " * evidence.is_untested
        + f"{results['status'].capitalize()}; {results['labels']['description']}."
    )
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
        + " The clock alerts at a fixed step, and shows what length alone achieves."
        * bool(results["clock"])
    )
    return picture(answer_figure(evidence, results), alt, caption, phone_width=5.2)


def judgement(evidence: Evidence, results: Results, rule: RuleResult) -> Block:
    """One rule's decision, its verdict, and how easily either would change."""
    limits = results["criterion"]
    shares = (
        f"The rule caught {counted(rule['caught'], 'rework session', limits['caught_above'])} "
        f"before discovery, and alerted in "
        f"{counted(rule['false_alerts'], 'normal session', limits['false_alerts_at_most'])}."
    )
    if evidence.is_untested:
        opening, reading = "Registered and untested.", f"{FLATTERED} Only new ones can test it."
    elif rule["decision"] == "too few":
        opening = "Too few sessions."
        reading = (
            f"A decision needs {limits['minimum_rework']} rework and {limits['minimum_normal']} "
            "normal sessions."
        )
    else:
        opening, reading = f"{rule['decision'].capitalize()}.", _verdict(results, rule)
    return joined([
        paragraph(element("strong", opening), shares, kind="answer"),
        paragraph(criterion(evidence), reading),
    ])  # fmt: skip


def _verdict(results: Results, rule: RuleResult) -> str:
    fragility = rule["fragility"]
    needs_test = results["criterion"]["needs_permutation_test"]

    def relabelled(count: int | None) -> str:
        return f"over {fragility['searched']}" if count is None else str(count)

    return (
        "This one did not pass the test. "
        * (needs_test and not rule["controls"]["passed"])
        + f"Judged by the intervals, the verdict is “{rule['verdict']}”. "
        f"On the two shares alone, {relabelled(fragility['decision'])} of the labels would have to "
        f"change to flip the decision, and {relabelled(fragility['verdict'])} to change the "
        "verdict."
    )


def rule_link(evidence: Evidence, rule: RuleResult) -> Block | str:
    page = evidence.pages.get(rule["name"])
    return link(rule["title"], page) if page else rule["title"]
