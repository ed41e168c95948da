"""What the earlier study (one developer; 5 rework and 8 normal sessions) reported."""

from rework.scoring.result_format import Findings
from rework.statistics.estimates import fisher_p, share

FINDINGS = (
    Findings(
        name="contact_scope",
        finding="3 of 5 caught, 78 to 330 turns ahead; false alerts in 3 of 8; not accepted",
        caught=share(3, 5),
        false_alerts=share(3, 8),
        computable=None,
        fisher_p=fisher_p(share(3, 5), share(3, 8)),
    ),
    Findings(
        name="tokens_per_progress",
        finding="computable in 4 of 13 sessions; not accepted",
        caught=None,
        false_alerts=None,
        computable=share(4, 13),
        fisher_p=None,
    ),
    Findings(
        name="reload_rate",
        finding="fired only after the rework had surfaced; not accepted",
        caught=None,
        false_alerts=None,
        computable=None,
        fisher_p=None,
    ),
)
