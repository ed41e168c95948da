"""The one way in which pages are made, so that each of them escapes the text that it shows."""

from jinja2 import Environment, PackageLoader, StrictUndefined

from rework.text import listed, plural


def environment(package: str, folder: str = "templates") -> Environment:
    """A package's templates. A name that a template gets wrong is an error, not a blank."""
    templates = Environment(
        loader=PackageLoader(package, folder),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {"listed": listed, "plural": plural}
    return templates
