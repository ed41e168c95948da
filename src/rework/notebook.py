"""What notebooks use to show things. People keep their copies, so these names must keep working."""

import os

import matplotlib.style
import polars as pl
from IPython.core.getipython import get_ipython
from matplotlib.figure import Figure

from rework.errors import NothingToShow
from rework.reporting import blocks, style
from rework.reporting.blocks import Block
from rework.reporting.markdown import with_code
from rework.reporting.prose import counted, percent, points, with_interval
from rework.study import EXPORTING
from rework.workbench.ideas import Hypothesis, Idea

__all__ = [
    "Hypothesis",
    "Idea",
    "answer",
    "bullets",
    "counted",
    "percent",
    "points",
    "say",
    "setup",
    "stop_unless",
    "table",
    "with_interval",
]

ROWS_SHOWN = 20  # A longer frame shows its first few.
ROWS_OF_A_LONG_FRAME = 5
ROWS_LISTED = 1000
ID_SHOWN = 13  # Some clients' ids begin with the time, so a shorter start tells few apart.


def setup() -> None:
    """The reports' look for figures and frames. On a page, a figure is laid out for phones too."""
    matplotlib.style.use(style.STYLE | style.IN_NOTEBOOKS)
    pl.Config.set_tbl_rows(ROWS_SHOWN)
    pl.Config.set_fmt_str_lengths(250)
    if EXPORTING in os.environ and (shell := get_ipython()) and shell.display_formatter:
        from matplotlib_inline.backend_inline import set_matplotlib_formats

        set_matplotlib_formats()  # type: ignore[no-untyped-call]
        as_html = shell.display_formatter.formatters["text/html"]
        as_html.for_type(Figure, lambda figure: _picture(figure).html)
        as_html.for_type(pl.DataFrame, lambda frame: _preview(frame).html)


def say(*sentences: str) -> Block:
    """A paragraph of computed prose. It is plain text, whatever it holds."""
    return blocks.paragraph(*sentences)


def answer(*sentences: str) -> Block:
    """The same in large type. What a cell tagged `answer` shows stands under its page's title."""
    return blocks.paragraph(*sentences, kind="answer")


def bullets(*sentences: str) -> Block:
    """Computed sentences as a list. Only backticks have a meaning, and mark a command."""
    return blocks.element("ul", *(blocks.element("li", with_code(one)) for one in sentences))


def table(frame: pl.DataFrame, summary: str) -> Block:
    """A long frame in full, folded under its summary."""
    return blocks.folded(summary, _first_rows(frame, ROWS_LISTED))


def stop_unless(condition: object, message: str) -> None:
    """Ends the notebook here, with one line, on a study that has too little to go on."""
    if not condition:
        raise NothingToShow(message)


def _preview(frame: pl.DataFrame) -> Block:
    frame = frame.with_columns(pl.col("^session_id$").cast(pl.String).str.head(ID_SHOWN))
    return _first_rows(frame, ROWS_SHOWN if len(frame) <= ROWS_SHOWN else ROWS_OF_A_LONG_FRAME)


def _first_rows(frame: pl.DataFrame, most: int) -> Block:
    rows = ([_cell(value) for value in row] for row in frame.head(most).iter_rows())
    caption = f"The first {most:,} of {len(frame):,} rows." if len(frame) > most else ""
    header = [name.replace("_", " ") for name in frame.columns]
    return blocks.table(header, rows, caption) or blocks.paragraph("No rows.", kind="aside")


def _cell(value: object) -> object:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}".replace("-", "−", 1)
    return value


def _picture(figure: Figure) -> Block:
    titles = [figure.get_suptitle(), *(axes.get_title("left") for axes in figure.axes)]
    alt = ". ".join(filter(None, titles)) or "A figure drawn by this notebook"
    return style.picture(figure, alt, phone_width=style.PHONE_WIDTH)
