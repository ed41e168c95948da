"""What a newcomer needs before any figure: what the study is, and what its words mean."""

import re
from collections.abc import Sequence

from rework.reporting.blocks import Block, element, joined, link, paragraph, table, terms
from rework.reporting.evidence import Evidence
from rework.text import plural

_ALWAYS = {
    "Step": "One response of the model, with the tool calls that it makes.",
    "Discovery": "The line of the log at which rework first surfaces, usually a complaint.",
    "Caught": "The rule alerted before discovery.",
    "False alert": "The rule alerted in a normal session, which is one without rework.",
    "Registration": "A plan, with its rules and the criterion that they must meet.",
    "Freeze and seal": "Freezing a registration commits it to git with its seal, a list of the "
    "hashes of its files. Any later change then shows.",
    "Confirmatory": "The rules were frozen before anyone saw their scores on these sessions. Any "
    "other result is exploratory: it may suggest a rule, and cannot test one.",
}
# Given only where a rule's own words use them.
_IN_RULES = {
    "Contact": "A read or an edit of a file in the project.",
    "Baseline": "The same figure, earlier in that session.",
    "Hand-over": "The step at which the agent stops, and gives the turn back to the person.",
}


def introduction(evidence: Evidence) -> Block:
    promise = "are" if evidence.scoring.standing.is_frozen else "are to be"
    return paragraph(
        element("strong", "Rework"),
        "is work that a coding agent delivered, and that had to be undone or done again because it "
        "was wrong. This study replays logs of Claude Code and Codex sessions, to see whether a "
        "simple rule could have warned of it. It is pre-registered: the rules, and what would "
        f"count as success, {promise} fixed in git before the test.",
    )


def method(gathered: Sequence[Evidence]) -> Block:
    funnel, results = gathered[0].funnel, gathered[0].findings
    rules = [(one, rule) for one in gathered for rule in one.registration.rules]
    rows = (
        (link(rule.heading, one.pages[rule.name]), rule.description, f"{rule.threshold:g}")
        for one, rule in rules
    )
    wording = " ".join(f"{rule.heading} {rule.description}" for _, rule in rules)
    used = {term: text for term, text in _IN_RULES.items() if re.search(term, wording, re.I)}
    sample = results and (
        f"Of {plural(funnel['found'], 'session')} found, {funnel['eligible']:,} were long enough "
        f"to be eligible, {funnel['labelled']:,} of those were labelled, and {funnel['scored']:,} "
        f"were scored. They come from {plural(results['contributors'], 'contributor')}."
    )
    return joined([
        paragraph(
            "A session is one conversation with an agent. Its label says whether rework surfaced "
            "in it, and where. Whoever gives the label sees no rule's score.",
            sample or "",
        ),
        paragraph(
            "Each rule replays a session one step at a time, and gives a score. It reads nothing "
            "after that step, and calls no model. It alerts when the score passes a threshold, "
            "and only its first alert counts."
        ),
        table(("Rule", "Its score", "Alerts above"), rows),
        terms(_ALWAYS | used),
    ])  # fmt: skip
