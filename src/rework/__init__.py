"""A pre-registered study of rework in coding-agent logs.

The public surface is the `rework` command, `open`, and the names that docs/ideas.md shows.
"""

TYPE_CHECKING = False  # Hooks load this module, so it imports nothing until it must.
if TYPE_CHECKING:
    from os import PathLike

    from rework.workbench.study import OpenStudy

__version__ = "0.1.0"


def open(path: "str | PathLike[str]" = ".", *, exploratory: bool = False) -> "OpenStudy":
    """The study that holds a folder, for queries and scores as polars frames.

    `exploratory` lets a draft's rules be scored. That is recorded, and those sessions can then no
    longer confirm the draft.
    """
    from rework.workbench.study import OpenStudy

    return OpenStudy(path, exploratory=exploratory)
