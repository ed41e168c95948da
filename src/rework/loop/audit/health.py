"""The health report: the audit's history as a trend, with what is open and what was changed."""

import re
from pathlib import Path

from matplotlib.dates import AutoDateLocator, ConciseDateFormatter, date2num
from matplotlib.ticker import MaxNLocator

from rework.changes import read_changes, undone_changes
from rework.errors import ReworkError
from rework.files import refuse_unrelated
from rework.loop.audit.findings import read_findings
from rework.loop.audit.leftovers import disk_use, in_units
from rework.loop.audit.measure import METRICS, SETUP_METRICS, UNITS, read_history
from rework.loop.state import State
from rework.reporting import blocks, style
from rework.reporting.blocks import Block

__all__ = ["Health"]

NOTEBOOK = Path(__file__).with_name("health.ipynb")
_ROWS = 12
_OPENING = re.compile(r"(?is)<!doctype html>.*<title>The health of your Claude Code setup<")


class Health:
    """What the audits of the current setup have recorded."""

    def __init__(self) -> None:
        self._state = State()
        self._history = read_history(self._state)
        if not self._history:
            raise ReworkError("No audit has been recorded yet; run `rework audit`.")

    def latest(self) -> Block:
        last = self._history[-1]
        over = ", ".join(last.breached)
        title = f"Over the threshold: {over}." if over else "All five numbers are within bounds."
        window = (
            f"Events count from {last.since:%Y-%m-%d %H:%M} to {last.until:%Y-%m-%d %H:%M} UTC."
        )
        if last.project:
            window += f" Instructions and agents include those of {Path(last.project).name}."
        rows = [(name, last.metrics[name], last.thresholds[name], UNITS[name]) for name in METRICS]
        header = ("metric", "value", "threshold", "what it counts")
        return blocks.notice(title, window) + blocks.table(header, rows)

    @style.styled()
    def trend(self) -> Block:
        figure = style.new_figure(7.5)
        for name, axes in zip(METRICS, figure.subplots(len(METRICS), sharex=True), strict=True):
            runs = [r for r in self._history if name in SETUP_METRICS or r.occasion != "repair"]
            days = [date2num(run.until) for run in runs]  # type: ignore[no-untyped-call]
            values = [run.metrics[name] for run in runs]
            limits = [run.thresholds[name] for run in runs]
            colours = [style.ORANGE if name in run.breached else style.BLUE for run in runs]
            edges = [days[0] - 3, *days, days[-1] + 3]
            axes.step(
                edges, [limits[0], *limits, limits[-1]], "--", where="post", c=style.MUTED, lw=1
            )
            axes.plot(days, values, color=style.BLUE, linewidth=1.2)
            axes.scatter(days, values, s=22, c=colours, zorder=3, clip_on=False)
            axes.set(title=name, ylim=(0, 1.15 * max(1, *values, *limits)), xmargin=0)
            axes.yaxis.set_major_locator(MaxNLocator(3, integer=True))
            axes.yaxis.set_major_formatter("{x:,.0f}")
        dates = AutoDateLocator(maxticks=8)  # type: ignore[no-untyped-call]
        axes.xaxis.set_major_locator(dates)
        axes.xaxis.set_major_formatter(ConciseDateFormatter(dates))  # type: ignore[no-untyped-call]
        red = sum(bool(run.breached) for run in self._history)
        alt = (
            f"The five numbers over time; {red} of {len(self._history)} measurements had a breach."
        )
        caption = "One dot for each measurement, orange if it is over the dashed threshold."
        return style.picture(figure, alt, caption)

    def runs(self) -> Block:
        rows = [
            (f"{run.until:%Y-%m-%d %H:%M}", run.occasion, *(run.metrics[name] for name in METRICS))
            for run in reversed(self._history[-_ROWS:])
        ]
        return blocks.table(("time (UTC)", "occasion", *METRICS), rows, "The latest measurements.")

    def findings(self) -> Block:
        findings = read_findings(self._state)
        rows = [(f.id, "acknowledged" if f.acknowledged else "open", f.summary) for f in findings]
        return blocks.table(("finding", "state", "summary"), rows) or blocks.paragraph("None.")

    def disk(self) -> Block:
        sizes = disk_use(self._state.setup)
        rows = [(name, in_units(size)) for name, size in sizes.items()][:_ROWS]
        total = blocks.paragraph(f"The setup takes {in_units(sum(sizes.values()))}.")
        return total + blocks.table(("largest entries", "size"), rows)

    def changes(self) -> Block:
        changes = read_changes(self._state)
        undone = undone_changes(self._state)
        rows = [
            (
                change.date[:10],
                len(change.targets),
                change.reason,
                "undone" if change.id in undone else blocks.code(change.revert),
            )
            for change in reversed(changes[-_ROWS:])
        ]
        header = ("date", "paths", "reason", "to revert")
        return blocks.table(header, rows) or blocks.paragraph("None.")


def write_report(state: State, page: Path | None = None) -> Path:
    from rework.reporting.notebook_page import export  # The notebook's kernel has no use for it.

    Health()  # Fails in one line, before a kernel starts.
    if page:
        refuse_unrelated(page, "health report", _OPENING)
    page = page or state.folder / "health.html"
    # The kernel runs in another folder, where relative paths would mean something else.
    places = {"CLAUDE_CONFIG_DIR": str(state.setup), "REWORK_STATE_DIR": str(state.folder.parent)}
    export(NOTEBOOK, page, variables=places, private=True)
    return page
