"""Failures that a user can act on."""


class ReworkError(Exception):
    """An expected failure. Its message is one line: the cause, then the next step."""

    def _render_traceback_(self) -> list[str]:
        """What a notebook shows in place of a traceback."""
        return [str(self)]


class NothingToShow(ReworkError):
    """A notebook can go no further on this study yet. Its page ends there, with the message."""


def require_format(what: str, found: object, known: int) -> None:
    """Refuse a stored format that this release cannot read, by name."""
    if not isinstance(found, int) or isinstance(found, bool) or found < 1:
        raise ReworkError(f"{what} has no valid format version (found {found!r}); restore it.")
    if found > known:
        raise ReworkError(
            f"{what} has format version {found}, newer than the {known} that this release reads; "
            "upgrade rework-study."
        )
