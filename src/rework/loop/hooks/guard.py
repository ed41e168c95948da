"""Warns of figures that read as measured, in prose that says nothing of where they come from."""

import re
from collections.abc import Iterator, Sequence

from rework.errors import ReworkError
from rework.files import read_text
from rework.loop.hooks.markdown import prose_lines
from rework.loop.hooks.occasion import TAG, GuardSettings, Occasion, Reply, listed
from rework.loop.hooks.scope import matches, prepare

_NUMBER = r"(?<![\d.,])\d[\d.,]{0,12}\s?"
# Each pattern is compiled only for a text that holds one of its signs: compiling is the slow part.
_FIGURES = (
    (
        ("%", "percent", "x", "×", "times"),
        _NUMBER + r"(?:%|percent|x|×|times)\s(?:(?:\w{1,12}\s)?(?:faster|slower|quicker|cheaper"
        r"|smaller|fewer|better|speed-?ups?|improvements?|reductions?|increase|decrease|savings?)"
        r"|less|more|lower|higher|shorter|drop|gain|boost|as fast)\b",
    ),
    (
        ("by ", "%"),
        r"\b(?:reduc|improv|increas|decreas|cut|sav|sped|speed|boost|drop|fell|shr[aiu]nk|lower)"
        r"(?:[^.\n]{0,40}?\bby |(?:e?[ds]|e)? (?:(?!to |at )[a-z]+ ){0,2})"
        + _NUMBER + r"(?:%|percent|x\b|×)",
    ),
    (("measured",), r"measured (?:over|for|across) " + _NUMBER + r"(?:hour|day|week|month)s?"),
    (
        ("삭감", "감소", "절감", "개선", "향상", "단축", "증가", "빠", "빨", "효율", "측정"),
        _NUMBER + r"(?:(?:%|％|퍼센트|배)\D{0,6}?(?:삭감|감소|절감|개선|향상|단축|증가|빠르"
        r"|빠른|빠름|빠릅|빨라|효율)|(?:일|주|개월)\s?(?:간|동안)\s?측정)",
    ),
    (
        ("削減", "減少", "改善", "向上", "短縮", "増加", "速", "効率", "測", "アップ"),
        _NUMBER + r"(?:(?:%|％|パーセント|倍|割)\D{0,4}?(?:削減|減少|改善|向上|短縮|増加|高速"
        r"|速|効率|アップ)|(?:日|週|[かカヶ]月)間\D{0,3}?(?:計測|測定|実測))",
    ),
)  # fmt: skip
_QUALIFIERS = (
    "estimat", "theor", "assum", "hypothe", "projected", "projection", "expected", "approx",
    "roughly", "illustrat", "could ", "might ", "not measured", "unmeasured", "according to",
    "source:", "시산", "이론", "가정", "추정", "추산", "전망", "개산", "상정", "예상", "출처",
    "試算", "理論", "仮定", "推定", "推計", "見込", "概算", "想定", "予想", "目安", "出典",
)  # fmt: skip
_NEARBY = 80  # Characters on either side, within the paragraph.
_MAX_FIGURES = 100
_MAX_FILE_BYTES = 2_000_000


def on_start(occasion: Occasion) -> None:
    prepare(occasion.state, occasion.in_project_terms(occasion.settings.guard.globs))


def on_edit(occasion: Occasion) -> Reply | None:
    settings = occasion.settings.guard
    path, file = occasion.edited_path, occasion.edited_file
    if not file or not matches(occasion.state, occasion.in_project_terms(settings.globs), file):
        return None
    if path.stat().st_size > _MAX_FILE_BYTES:
        raise ReworkError(f"{file} is over {_MAX_FILE_BYTES:,} bytes; narrow hooks.guard.globs.")
    new = [
        f'"{figure}" (line {line})'
        for line, figure in unqualified_figures(read_text(path, "replace"), settings)
        if occasion.memory.first_time("figure", f"{file}\n{figure}")
    ]
    if not new:
        return None
    warning = (
        f"{TAG} {file} has figures that read as measured, with no qualifier nearby: {listed(new)}. "
        "A figure that was not measured needs a word such as 'estimated' beside it."
    )
    return Reply(to_model=warning, to_user=warning)


def unqualified_figures(text: str, settings: GuardSettings) -> list[tuple[int, str]]:
    """The line and the words of each such figure, in order."""
    prose = re.sub(r"`[^`\n]*`|\*\*?", "", "\n".join(map(str.strip, prose_lines(text))))
    qualifiers = _compiled(settings.qualifiers)
    found = {}
    for match in _figures(prose, settings):
        before = prose[max(match.start() - _NEARBY, 0) : match.start()].rpartition("\n\n")[2]
        after = prose[match.end() : match.end() + _NEARBY].partition("\n\n")[0]
        nearby = f"{before}{match[0]}{after}".lower().replace("\n", " ")
        if not any(word in nearby for word in _QUALIFIERS) and not any(
            qualifier.search(nearby) for qualifier in qualifiers
        ):
            found[match.start()] = " ".join(match[0].split())
    return [
        (prose.count("\n", 0, start) + 1, found[start]) for start in sorted(found)[:_MAX_FIGURES]
    ]


def _figures(prose: str, settings: GuardSettings) -> Iterator[re.Match[str]]:
    lowered = prose.lower()
    ours = [pattern for signs, pattern in _FIGURES if any(sign in lowered for sign in signs)]
    for pattern in _compiled([*ours, *settings.figures]):
        yield from (match for match in pattern.finditer(prose) if match[0])


def _compiled(patterns: Sequence[str]) -> list[re.Pattern[str]]:
    try:
        return [re.compile(pattern, re.IGNORECASE) for pattern in patterns]
    except re.error as error:
        raise ReworkError(
            f"hooks.guard has a pattern that is not valid, {error.pattern!r}: {error}; correct it."
        ) from None
