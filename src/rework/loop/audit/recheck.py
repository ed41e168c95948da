"""The part of an audit that runs when a session ends, so that what is resolved disappears."""

import time

from rework.config import Config
from rework.loop.audit.activity import Logs
from rework.loop.audit.findings import update_findings
from rework.loop.audit.markers import marker_findings, marker_rates, marker_settings, sync_pending
from rework.loop.audit.measure import AuditSettings
from rework.loop.audit.skills import skill_findings
from rework.loop.state import State
from rework.phrases import Phrases


def recheck() -> None:
    """Count the markers and audit the skills again. The history gets no row."""
    config, state = Config(), State()
    markers = marker_settings(config)
    stale_days = config.table("audit", AuditSettings).stale_skill_days
    found = skill_findings(state.setup, time.time(), stale_days)
    if markers.targets:
        logs = Logs(state.setup, Phrases(), tuple(markers.targets))
        found += marker_findings(marker_rates(markers, logs))
    sync_pending(config, state, update_findings(state, found, ("skill", "marker")))
