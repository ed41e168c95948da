"""The little Markdown that hooks read. A real parser takes longer to import than they have."""

_BOLD_LEVEL = 7


def prose_lines(text: str) -> list[str]:
    """The lines of a text, with those of code fences and HTML comments left empty."""
    lines = []
    fence = ""
    in_comment = False
    for line in text.split("\n"):
        bare = line.strip().lstrip("> ")
        if fence:
            fence = "" if bare.startswith(fence) and not bare.strip(fence[0]) else fence
        elif in_comment or bare.startswith("<!--"):
            in_comment = "-->" not in bare
            lines.append(line.partition("-->")[2])
            continue
        elif bare.startswith("~~~") or (bare.startswith("```") and "`" not in bare.lstrip("`")):
            fence = bare.removesuffix(bare.lstrip(bare[0]))
        else:
            lines.append(line)
            continue
        lines.append("")
    return lines


def heading(line: str) -> tuple[int, str] | None:
    """The level and the title of a heading. A line all in bold ranks below every other."""
    marks, _, title = line.partition(" ")
    if marks and not marks.strip("#"):
        return len(marks), title.strip()
    if line.startswith("**") and line.endswith("**") and line.count("**") == 2:
        return _BOLD_LEVEL, line.strip("* ")
    return None
