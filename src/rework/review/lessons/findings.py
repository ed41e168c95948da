"""Tells the audit of each lesson whose point still comes up, though the agent is told it."""

from rework.loop.audit.findings import Finding, fingerprint_of, read_findings, update_findings
from rework.loop.state import State
from rework.store.lessons import read_lessons
from rework.study import Study, personal_folder


def renew_findings(study: Study, state: State) -> None:
    """One that is not found again is resolved. Those of other studies stay as they are."""
    is_personal = study.root == personal_folder().resolve()
    tag = "" if is_personal else fingerprint_of(str(study.root))[:4]
    known = [finding for finding in read_findings(state) if finding.kind == "lesson"]
    others = [finding for finding in known if finding.name.partition("@")[2] != tag]
    found = _findings(study, tag) if read_lessons(study).active else []
    if found or len(others) < len(known):
        update_findings(state, others + found, ("lesson",))


def _findings(study: Study, tag: str) -> list[Finding]:
    """They name no session and quote none, so `rework forget` has nothing to remove from them."""
    # Loaded here, so that an audit waits for DuckDB only if there is a lesson.
    from rework.review.history import History
    from rework.review.lessons import telling
    from rework.review.lessons.courses import Courses
    from rework.store.ingest import catch_up

    catch_up(study)
    courses = Courses(History(study))
    return [
        Finding(
            "lesson",
            f"{course.lesson.number}@{tag}".removesuffix("@"),
            f"The point of lesson {course.lesson.number} still comes up, though the agent is told.",
            [telling.line_of(course.lesson), telling.alarm(course), telling.next_step(course)],
        )
        for course in map(courses.of, read_lessons(study).active)
        if course.is_recurring
    ]
