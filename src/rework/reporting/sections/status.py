"""What a reader must know before any figure: how far to trust it, and what is still missing."""

from rework.reporting.blocks import Block, bullets, code, element, joined, notice, paragraph
from rework.reporting.evidence import Evidence
from rework.scoring.result_format import UNTESTED
from rework.text import listed, plural

MARK = 'class="status"'
# The published study's history, which its first plan discloses and no table can show.
PILOT = "A pilot had already scored these sessions, so no result on them confirms anything."


def status(evidence: Evidence) -> Block:
    """For the top of any page, whatever it computes. So it never vouches for a result."""
    standing, name = evidence.scoring.standing, evidence.registration.name
    scored, labels = evidence.funnel["scored"], _labels(evidence)
    notices = []
    if evidence.scoring.study.is_example:
        notices.append(notice("Invented data.", "This is an example, and no evidence of anything."))
    if evidence.results is None and not standing.is_frozen:
        withheld = f"The registration {name} is not frozen, so no metric value is shown."
        notices.append(notice("Draft.", withheld, labels))
    elif standing.reasons:
        untested = UNTESTED if evidence.is_untested else ""
        pilot = PILOT if untested and evidence.scoring.study.is_published else ""
        reasons = (*standing.reasons, pilot or untested, *standing.normalizer_notes)
        notices.append(notice("Exploratory.", *reasons, labels))
    elif scored:
        scope = "This page describes or explores, except where a result is marked as registered."
        notices.append(paragraph(scope, labels, kind="aside"))
    else:
        notices.append(notice("No result yet.", f"{name} is frozen, but no session is scored."))
    return element("div", joined(notices), class_="status")


def earned(*tests: Evidence) -> Block:
    """The green mark. It belongs directly under a registered test's result, and nowhere else."""
    if not all(one.findings and one.scoring.standing.is_earned for one in tests):
        return Block()
    names = listed(one.registration.name for one in tests)
    notes = dict.fromkeys(note for one in tests for note in one.scoring.standing.normalizer_notes)
    return green_mark(names, *notes, _labels(tests[0]))


def green_mark(names: str, *notes: str) -> Block:
    mark = paragraph(
        element("strong", "Confirmatory."),
        f"This is the registered test of {names}. By the study's records, the rules were fixed "
        "before anyone saw their scores on these sessions.",
        *notes,
        kind="earned",
    )
    return element("div", mark, class_="status of-test")


def _labels(evidence: Evidence) -> str:
    return (
        f"The sessions are {evidence.labels['description']}." if evidence.funnel["scored"] else ""
    )


def lacks(evidence: Evidence) -> list[tuple[str, str]]:
    """Each thing that stands between this study and an answer, with the command that mends it."""
    funnel, acceptance = evidence.funnel, evidence.registration.acceptance
    rework = evidence.cost["overall"]["rework"]["count"]
    normal = funnel["scored"] - rework
    steps = []
    if not funnel["found"]:
        steps.append(("There are no logs yet.", "rework ingest"))
    elif not funnel["eligible"]:
        found = plural(funnel["found"], "session")
        steps.append((f"Of {found}, none is eligible; add more logs.", "rework ingest"))
    if not evidence.scoring.standing.is_frozen:
        steps.append(("The registration is not frozen.", "rework freeze"))
    if not funnel["labelled"]:
        steps.append(("There are no labels on eligible sessions yet.", "rework label"))
    elif rework < acceptance.min_rework or normal < acceptance.min_normal:
        shortfall = (
            f"A decision needs {acceptance.min_rework} rework and {acceptance.min_normal} normal "
            f"sessions; the cohorts hold {rework} and {normal}."
        )
        if funnel["unlabelled"]:
            steps.append((shortfall, "rework label"))
        else:
            steps.append((f"{shortfall} It takes new sessions, or a bundle.", "rework ingest"))
    return steps


def missing(evidence: Evidence) -> Block:
    return bullets(element("span", lack, " Run ", code(run), ".") for lack, run in lacks(evidence))


def not_shown(evidence: Evidence) -> Block:
    """What stands in for a section that has nothing to show."""
    if evidence.results is None:
        return paragraph("Not shown until the registration is frozen.", kind="aside")
    return paragraph("Nothing to show: no session is in a cohort yet.", kind="aside")
