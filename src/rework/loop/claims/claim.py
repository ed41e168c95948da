"""Reads what a task asks for and what a report claims. When in doubt, nothing is claimed."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from rework.logs.paths import file_class
from rework.loop.claims import vocabulary
from rework.loop.hooks.markdown import heading, prose_lines

_MAX_CHARACTERS = 50_000
_MAX_SENTENCE = 600
_OPENING_LINES = 3

_EXTENSIONS = (
    "py|pyi|ipynb|[cm]?[jt]sx?|vue|svelte|astro|go|rs|rb|java|kts?|scala|swift|[ch]|[ch]pp|cc|cs"
    "|csproj|php|lua|dart|exs?|zig|r|sh|ps1|sql|tf|proto|graphql|s?css|html?|mdx?|rst|txt|csv"
    "|jsonc?|ya?ml|toml|ini|cfg|conf|xml|lock|gradle|patch|diff"
)
_FILE = re.compile(
    rf"(?<![\w./\\~@\[\]:-])(?:[A-Za-z]:)?[\w./\\~@\[\]-]{{0,200}}?"
    rf"(?:[\w\]]\.(?:{_EXTENSIONS})|Makefile|Dockerfile|\.gitignore)(?![\w(/-]|\.\w)",
    re.ASCII,
)
_PRODUCT = re.compile(r"[A-Z]\w*\.js")  # Node.js is no file.
# What may stand between a verb and the file that it acts on, and between two such files.
_DIRECT = re.compile(r"\W*(?:(?:the|a|new|files?|both|at|\d+):? )*\W*", re.IGNORECASE)
_INSIDE = re.compile(
    r"(?:(?! (?:to|so|that|which|for|of|as|like|\w+ed) |[,;(:—]).){0,80} (?:in|to|from) \W*"
)
_JOINED = re.compile(r"\W*(?:and|,)\W*")
# What may follow it. In "fixed response.json handling" the name is no object.
_ENDS = re.compile(r"\s*(?:$|[^\w\s'])| (?:and|so|by|files?|accordingly)\b")
_GOES_ON = re.compile(r" (?:to|with|for|as|in|at|on|which|that)\b")
# These verbs change their object, whatever follows; those take it as a source.
_CHANGES = re.compile(r"(?i)(?:updat|modif|edit|creat|wr[io]t|delet|patch|refactor|fix|saved)")
_DRAWS_ON = re.compile(r"(?i)(?:implement|execut|appl|address|conver|port|mak|resolv|extract)\w*$")
_BULLET = re.compile(r"^(?:[-*+|✅✓☑]|\d+[.)]|\[[ x]\]|\s)+")
_SENTENCE_END = re.compile(r"(?<=[.!?;])\s+|(?<=。)")


class Claim(NamedTuple):
    """A report's word that files changed."""

    words: str  # The first sentence that says so.
    files: tuple[str, ...]  # Those that the report says were changed.
    task_files: tuple[str, ...]  # Those that the task asked to change.


class _Statement(NamedTuple):
    words: str
    files: list[str]
    # "I added a retry", "Added a retry", "A retry has been added" and "Done."
    form: Literal["own", "bare", "passive", "implied"]


def is_patch(file: str) -> bool:
    return bool(re.search(r"(?i)\.(?:patch|diff)(?:\.txt)?$", file))


def files_in(text: str) -> list[str]:
    """All that a text names like a file."""
    return _names(list(_FILE.finditer(text[:_MAX_CHARACTERS])))


def claim_of(task: str, report: str) -> Claim | None:
    """What the report claims, if anything.

    "Added a retry" may describe anyone's work, so it counts only if the task ordered a change or
    named the file; "Done" only if that order is beyond doubt. After an inquiry or a
    disclaimer, it takes "I changed" and a file.
    """
    task, report = task[:_MAX_CHARACTERS], report[:_MAX_CHARACTERS]
    if vocabulary.READ_ONLY.search(task.replace("*", "")):
        return None
    sentences = list(_sentences(task))
    orders, is_inquiry = _orders(sentences)
    is_doubtful = is_inquiry or vocabulary.DISCLAIMER.search(report.replace("*", ""))
    if not (vocabulary.CODE.search(task) or _FILE.search(task)):
        orders = list(filter(_is_plain, orders))
    is_imperative = any(
        _is_plain(order) and (order.start() == 0 or order.string == sentences[0])
        for order in orders
    )

    def counts(statement: _Statement) -> bool:
        if statement.files and all(map(is_patch, statement.files)):
            return False
        if statement.form == "own":
            return bool(statement.files) or not is_doubtful
        if statement.form == "implied":
            return is_imperative and not (is_doubtful or vocabulary.RESERVATION.search(report))
        is_named = statement.form == "bare" and any(file in task for file in statement.files)
        return not is_doubtful and (bool(orders) or is_named)

    statements = sorted(filter(counts, _statements(report)), key=lambda s: s.form == "implied")
    if not statements:
        return None
    claimed = [
        file
        for number, (words, files, form) in enumerate(statements)
        if form != "passive" or number == 0  # Further on, it may tell of another's change.
        for file in files
        # "Added a link to b.md" need not have changed b.md, nor "removed the import from b.py".
        if file in task
        or not re.search(rf"(?<!written)(?<!saved) (?:to|from) {re.escape(file)}", words)
    ]
    asked = [file for order in orders for file in _objects(order)]
    return Claim(statements[0].words, _distinct(claimed), _distinct(asked))


def _orders(sentences: list[str]) -> tuple[list[re.Match[str]], bool]:
    """A task's orders to change files, and whether it asks for an answer instead."""
    orders = [order for sentence in sentences if (order := vocabulary.ORDER.search(sentence))]
    if not sentences or vocabulary.INQUIRY.search(sentences[0]):
        # Further on, an inquiry may quote orders that are meant for others.
        orders = [
            order
            for order in orders
            if order.string == sentences[0]
            or (order.start() == 0 and order.string in sentences[:_OPENING_LINES])
            or order[0].lower().startswith("then ")
        ]
    elif not orders:
        return [], False
    orders = [order for order in orders if not _is_for_text(order.string)]
    return orders, not orders


def _is_plain(order: re.Match[str]) -> bool:
    """Whether it can only be carried out by changing a file."""
    return not vocabulary.VAGUE_ORDER.search(order[0]) or bool(_objects(order))


def _is_for_text(order: str) -> bool:
    return bool(vocabulary.FOR_TEXT.search(order)) and not _distinct(files_in(order))


def _distinct(files: list[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(file for file in files if not is_patch(file)))


def _plain(line: str) -> str:
    unmarked = line[: 10 * _MAX_SENTENCE].replace("**", "").replace("`", "").lstrip("# ")
    return _BULLET.sub("", unmarked).strip()


def _sentences(text: str) -> Iterator[str]:
    for line in prose_lines(text):
        yield from (part[:_MAX_SENTENCE] for part in _SENTENCE_END.split(_plain(line)) if part)


def _statements(report: str) -> Iterator[_Statement]:
    """Each sentence that tells of a change, and each item in a list of changed files."""
    title = ""
    lines = [line for line in prose_lines(report) if _plain(line) and line.lstrip()[0] != ">"]
    for number, line in enumerate(lines):
        plain = _plain(line)[:_MAX_SENTENCE]
        if vocabulary.LIST_TITLE.fullmatch(plain):
            title = plain
            yield _Statement(title, [], "implied")
            continue
        if vocabulary.LIST_TITLE.fullmatch(title) and (file := _FILE.match(plain)):
            if _ENDS.match(plain, file.end()) and not vocabulary.RESERVATION.search(plain):
                yield _Statement(f"{title} {plain}", _names([file]), "bare")
            continue
        if heading(line.strip()) or not _BULLET.match(line):
            title = plain if heading(line.strip()) or plain.endswith(":") else ""
        for statement in filter(None, map(_statement, _sentences(line))):
            if statement.form == "own":
                yield statement
            elif not vocabulary.OTHERS_TITLE.search(title):
                is_sure = statement.files or number < _OPENING_LINES
                yield statement if is_sure else statement._replace(form="implied")


def _statement(sentence: str) -> _Statement | None:
    own = vocabulary.OWN.search(sentence)
    bare = vocabulary.BARE.match(sentence)
    verb = own or bare or vocabulary.PASSIVE.search(sentence)
    if verb is None:
        end = vocabulary.FINISHED.match(sentence)
        is_sure = end and not vocabulary.HEDGE.search(end[0])
        return _Statement(sentence, [], "implied") if is_sure else None
    # Well after the verb, "should" and the like speak of the effect, not of the deed.
    deed = sentence[: verb.end()] + sentence[verb.end() : verb.end() + 15].partition(",")[0]
    if vocabulary.HEDGE.search(deed) or (not own and vocabulary.LONG_AGO.search(sentence)):
        return None
    files = _objects(verb)
    if not files and vocabulary.NOT_A_CHANGE.match(sentence, verb.end()):
        return None
    if not files and not own:
        subject = _FILE.match(sentence.removeprefix("The file ").removeprefix("The "))
        files = _names([subject] if subject else [])
    return _Statement(sentence, files, "own" if own else "bare" if bare else "passive")


def _objects(verb: re.Match[str]) -> list[str]:
    """The files that a verb surely changes. In "updated a.py to call b.py" that is a.py alone."""
    sentence, end = verb.string, verb.end()
    if _DRAWS_ON.search(verb[0]):
        return []
    found: list[re.Match[str]] = []
    for file in _FILE.finditer(sentence, end):
        between = sentence[end : file.start()]
        is_inside = not found and _INSIDE.fullmatch(between)
        if not (is_inside or (_JOINED if found else _DIRECT).fullmatch(between)):
            break
        end = file.end()
        if is_inside and sentence.startswith(" by ", end):
            break  # It fixed an error in this file by changing, perhaps, another.
        may_go_on = is_inside or _CHANGES.search(verb[0])
        if not (_ENDS.match(sentence, end) or (may_go_on and _GOES_ON.match(sentence, end))):
            break
        found.append(file)
    # A test that fails is often mended elsewhere.
    is_fix = "fix" in verb[0].lower()
    return [name for name in _names(found) if not (is_fix and file_class(name) == "test")]


def _names(files: list[re.Match[str]]) -> list[str]:
    names = (file[0].replace("\\", "/").lstrip("@[").removeprefix("./") for file in files)
    return [name for name in names if not _PRODUCT.fullmatch(name)]
