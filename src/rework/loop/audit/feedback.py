"""Says when newer feedback has displaced entries that the person may think are still told."""

from rework.config import Config
from rework.errors import ReworkError
from rework.logs.setup import text_of
from rework.loop.audit.findings import Finding, fingerprint_of
from rework.loop.hooks.feedback import PAUSED, feedback_file, unpaused_entries
from rework.loop.hooks.settings import HookSettings


def feedback_findings(config: Config) -> list[Finding]:
    try:
        settings = config.table("hooks", HookSettings).feedback
    except ReworkError:
        return []  # `fault:installation` reports it.
    entries = unpaused_entries(text_of(feedback_file(config, settings)))
    displaced = [title for title, _ in entries[::-1][settings.entries :]]
    summary = (
        f"Feedback entries that newer ones have displaced: {len(displaced):,}. End a title with "
        f"{PAUSED} to leave out that entry instead, or raise hooks.feedback.entries."
    )
    # Whoever keeps the file as a diary acknowledges this once, and for good.
    finding = Finding("feedback", "displaced", summary, displaced, fingerprint_of(settings.entries))
    return [finding] if displaced and settings.enabled else []
