"""One look for every figure, whatever the user's matplotlib settings."""

import io
import re
import warnings
from base64 import b64encode
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib.style
from matplotlib import cycler  # type: ignore[attr-defined]
from matplotlib.figure import Figure

from rework.reporting.blocks import Block, as_html, element

INK, MUTED, FAINT, WASH = "#1f2933", "#616e7c", "#cbd2d9", "#eef1f4"
# Okabe and Ito's colours, which stay apart under colour blindness.
BLUE, ORANGE, GREEN, AMBER = "#0072b2", "#d55e00", "#009e73", "#e69f00"
PALE_GREEN = "#dff2ea"
WIDTH = 7.0  # Inches: the page's column of text.
PHONE_WIDTH = 4.0
FONTS = "system-ui, -apple-system, 'Segoe UI', Roboto, Helvetica, Arial, sans-serif"

STYLE: dict[str, Any] = {
    "axes.axisbelow": True,
    "axes.edgecolor": FAINT,
    "axes.labelcolor": MUTED,
    "axes.prop_cycle": cycler(color=[BLUE, ORANGE, GREEN, AMBER, MUTED]),
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 10.5,
    "figure.labelsize": 10.5,
    "font.family": "DejaVu Sans",  # Comes with matplotlib, so layout is the same everywhere.
    "font.size": 10.5,
    "grid.color": WASH,
    "legend.frameon": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "rework",
    "text.color": INK,
    "text.parse_math": False,
    "xtick.color": FAINT,
    "xtick.labelcolor": MUTED,
    "ytick.color": FAINT,
    "ytick.labelcolor": INK,
}
IN_NOTEBOOKS: dict[str, Any] = {
    "figure.constrained_layout.use": True,
    "figure.figsize": (WIDTH, 3.5),
    "figure.titlesize": 10.5,
}


@contextmanager
def styled() -> Iterator[None]:
    """Draw inside this, as a `with` block or as a decorator."""
    with matplotlib.style.context(["default", STYLE]):
        yield


def new_figure(height: float) -> Figure:
    """A figure as wide as the page, unknown to pyplot, so that a notebook shows it only once."""
    return Figure(figsize=(WIDTH, height), layout="constrained")


def as_svg(figure: Figure) -> str:
    buffer = io.StringIO()
    with styled(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # The reader's own fonts draw the text.
        warnings.filterwarnings("ignore", "constrained_layout")  # A very wide title is cut off.
        blank = dict.fromkeys(("Creator", "Date", "Format", "Type"))
        figure.savefig(buffer, format="svg", metadata=blank)
    # XML forbids these two characters, and a browser would show nothing of the figure.
    svg = re.sub(r"<!DOCTYPE[^>]*>\n|[\ufffe\uffff]", "", buffer.getvalue())
    return svg.replace("'DejaVu Sans'", FONTS)


def picture(figure: Figure, alt: str, caption: str = "", *, phone_width: float = 0) -> Block:
    """A figure as a block. `alt` says what it shows to someone who cannot see it.

    With `phone_width`, in inches, a narrow screen gets the figure laid out again, not shrunk.
    """
    image = Block(f'<img alt="{as_html(alt)}" src="{svg_address(as_svg(figure))}">')
    if phone_width:
        figure.set_figwidth(phone_width)
        narrow = Block(
            f'<source media="(max-width: 36rem)" srcset="{svg_address(as_svg(figure))}">'
        )
        image = element("picture", narrow, image)
    return element("figure", image, element("figcaption", caption) if caption else Block())


def svg_address(svg: str) -> str:
    return f"data:image/svg+xml;base64,{b64encode(svg.encode()).decode()}"
