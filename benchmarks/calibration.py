"""How often each test rejects on simulated studies.

python -m benchmarks.calibration [STUDIES]
"""

import sys

import numpy as np

from rework.cli.output import say_table
from tests.scoring.simulated import naive_p, p_values, simulate

STUDIES = int(sys.argv[1]) if sys.argv[1:] else 1000
# How alerts arise, then the sessions and the contributors of each study.
DESIGNS = (
    ("steady", 20, 1),
    ("steady", 300, 1),
    ("by_length", 300, 1),
    ("by_person", 300, 8),
    ("after_edit", 300, 17),
    ("planted", 60, 1),
)


def rejections(alerts: str, size: int, contributors: int) -> list[str]:
    found = []
    for seed in range(STUDIES):
        sessions = simulate(seed, alerts, size, contributors)
        found.append([p or 1 for p in (naive_p(sessions), *p_values(sessions, seed))])
    return [f"{rate:.1%}" for rate in np.mean(np.array(found) <= 0.05, axis=0)]


if __name__ == "__main__":
    header = ("alerts", "sessions", "contributors", "Fisher", "same step", "disjoint")
    say_table(header, ((*design, *rejections(*design)) for design in DESIGNS))
