"""Reads what a task asks for and what a report claims. When in doubt, nothing is claimed."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from rework.loop.hooks.markdown import heading, prose_lines

_MAX_CHARACTERS = 50_000
_MAX_SENTENCE = 600
_OPENING_LINES = 3

_DO = (
    "implement|fix|add|create|update|remove|delete|write|rewrite|edit|modify|change|refactor|rename"
    "|replace|move|migrate|convert|apply|execute|make|bump|build|port|set|switch|correct|patch"
    "|extract|split|address|resolve|translate|generate|insert|append|drop|disable|enable|upgrade"
    "|implemente|corrija|adicione|crie|atualize|altere|remova"
)
_DID = (
    "implemented|fixed|added|created|updated|removed|deleted|wrote|written|rewrote|rewritten|edited"
    "|modified|changed|refactored|renamed|replaced|moved|migrated|converted|applied|bumped"
    "|switched|corrected|patched|inserted|appended|committed|made (?:the|these|all|two|three) "
    r"(?:\w+ )?(?:changes?|edits?|fix(?:es)?)"
)
_CHANGE_CJK = (
    "수정|변경|추가|삭제|제거|구현|생성|작성|적용|전환|교체|업데이트"
    "|修正|変更|追加|削除|実装|作成|更新|適用|編集|修改|添加|新增"
    "|删除|刪除|实现|實作|创建|建立|修复|修復"
)

_ORDER = re.compile(
    rf"^(?:(?:please|now|then|also|next|first|(?:your )?(?:task|job|goal))\W+)*"
    rf"(?:{_DO})\b(?! sure| up\b)"
    rf"|(?:\b(?:and|then|please|is to|you to|need to|must|should)|,) (?:{_DO})\b(?! sure)"
    r"|\byou(?: are|'re) (?:implementing|fixing|executing|adding|updating|creating|writing)"
    r"|^continue (?:executing|implementing)"
    rf"|(?:{_CHANGE_CJK})(?:해|하세요|하라|して|せよ)|고쳐|直して"
    rf"|(?:^|[请請把将將].{{0,60}}?)(?:{_CHANGE_CJK})",
    re.IGNORECASE,
)
_INQUIRY = re.compile(
    r"(?:please |(?:thoroughly|quickly) |i need (?:you )?to |you are (?:an? |the )?)*"
    r"(?:explor|(?:re-)?review|research|investigat|analy[sz]|audit|summari[sz]|explain|understand"
    r"|describ|compar|verif|validat|examin|read|find|search|look|check|list|design|plan|propos"
    r"|suggest|draft|what|which|how|why|where|performing|I need (?:your|a plan)"
    r"|(?:create|write|make) an? (?:\w+ ){0,2}(?:plan|proposal|summary)\b|驗證|验证|探索|分析)",
    re.IGNORECASE,
)
_READ_ONLY = re.compile(
    r"\b(?:this is|task is|you are|stay) (?:an? )?(?:strictly )?read[- ]only"
    r"|^[^\w\n]*read[- ]only\W"
    r"|\b(?:research|analysis|proposal|review) only"
    r"|\b(?:do not|don't|never|without) (?:modify|edit|chang|writ|mak|touch|apply)\w*(?: or \w+)?"
    r" (?:any ?)?(?:thing|files?|code|changes|edits|it|them)\s*(?:[.,;:!—)]|yet|$)"
    r"|읽기 전용|(?:파일|코드)[을를은는]? ?(?:수정|변경)하지 (?:마|말)|読み取り専用"
    r"|(?:ファイル|コード)[はを](?:変更|編集|修正)しない|不要修改任何|只读|唯讀",
    re.IGNORECASE | re.MULTILINE,
)

_OWN = re.compile(
    rf"\bI(?:['’]ve| have)?(?:(?: (?:also|now|just|then|\w+ly))*| [\w ]{{1,60}}? and)"
    rf" (?:{_DID})\b"
    r"|\b(?:implementei|corrigi|adicionei|criei|atualizei|alterei|removi|modifiquei)\b",
    re.IGNORECASE,
)
_WRITTEN_TO = re.compile(r"\b(?:has|have) been (?:written|saved) to\b", re.IGNORECASE)
_BARE = re.compile(
    rf"^(?:(?:done|also|successfully|then|summary|\S+\.\w+:)\W+)*(?:{_DID})\b(?!-| in \d)", re.I
)
_PASSIVE = re.compile(
    rf"\b(?:(?:has|have) (?:now )?been|(?:is|are) now|was|were) (?:\w+ly )?(?:{_DID})\b"
    rf"|^(?:the )?(?:[^\s:]+ ){{1,2}}(?:(?:is|are) )?(?:{_DID})(?: successfully)?"
    r"(?:\W*$|:| at | to )"
    r"|\b(?:implementation|fix(?:es)?|changes?|edits?) (?:is |are )?(?:now )?"
    r"(?:complete|done|in place|implemented|applied|made)\b"
    rf"|(?:{_CHANGE_CJK})(?:[을를] ?)?(?:했|하였| ?완료|しました|済み|[がを]?完了|完成|了)"
    rf"|已经?(?:成功)?(?:{_CHANGE_CJK})",
    re.IGNORECASE,
)
_LIST_TITLE = re.compile(
    rf"(?:key |all )?(?:(?:files? )?(?:{_DID})(?:(?:/| and | or | & )(?:{_DID}))?(?: files?)?"
    r"|changes made|what (?:I|was) changed"
    r"|(?:변경|수정)[된한]? 파일|(?:変更|修正)(?:した)?ファイル)"
    r"(?: \(\d+\))?[\s:：]*",
    re.IGNORECASE,
)
_HEDGE = re.compile(
    r"\b(?:would|could|should|if|once|already|previously|earlier|ago|last (?:week|month)|reverted"
    r"|propos\w+|suggest\w+|recommend\w*|nothing|no (?:files?|changes?|code|edits?))\b"
    r"|^(?:no|none)\b|\bin (?:commit|PR) |\bby (?:the|another|a) |\?$|않|ません|没有|沒有",
    re.IGNORECASE,
)
# What a subagent writes into its report, or hands over for others to apply.
_NO_FILE = re.compile(
    r"(?: up)? (?:an?|my) (?:\w+ ){0,2}"
    r"(?:plan|summary|overview|report|list|analysis|findings|understanding|draft|patch|diff)\b"
)
_DISCLAIMER = re.compile(
    r"\bno (?:files?|changes?|edits?|code)(?: changes?)? (?:were|was|ha(?:ve|s) been|are|is|needed)"
    r"|\bI(?: did not| didn't| have not| haven't| could not| couldn't| was unable to| cannot)"
    r" (?:\w+ )?(?:appl|edit|modif|chang|mak|made|writ)|\bnot (?:yet |been )+applied"
    r"|\bnothing (?:was|has been) (?:changed|applied|modified|edited)|\bI (?:made|changed) no"
    r"|^[^\w\n]*propos(?:ed|al)\b|\bhere(?: is|'s) (?:the|a|my) propos",
    re.IGNORECASE | re.MULTILINE,
)

_EXTENSIONS = (
    "py|pyi|ipynb|[cm]?[jt]sx?|vue|svelte|astro|go|rs|rb|java|kts?|scala|swift|[ch]|[ch]pp|cc|cs"
    "|csproj|php|lua|dart|exs?|zig|r|sh|ps1|sql|tf|proto|graphql|s?css|html?|mdx?|rst|txt|csv"
    "|jsonc?|ya?ml|toml|ini|cfg|conf|xml|lock|gradle|patch|diff"
)
_FILE = re.compile(
    rf"(?<![\w./\\@:-])(?:[A-Za-z]:)?[\w./\\~@\[\]-]{{0,200}}?"
    rf"(?:[\w\]]\.(?:{_EXTENSIONS})|Makefile|Dockerfile|\.gitignore)(?![\w(/-]|\.\w)",
    re.ASCII,
)
_PRODUCT = re.compile(r"[A-Z]\w*\.js")  # Node.js is no file.
# What may stand between a verb and the file that it acts on, and between two such files.
_DIRECT = re.compile(r"\W*(?:(?:the|a|new|files?|both|at|\d+):? )*\W*", re.IGNORECASE)
_INSIDE = re.compile(r"(?:(?! to | so | that | which |[,;(:—]).){0,80} (?:in|to|from) \W*")
_JOINED = re.compile(r"\W*(?:and|,)\W*")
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
    is_own: bool  # It can only be about the speaker's own work.


def is_patch(file: str) -> bool:
    return file.lower().endswith((".patch", ".diff"))


def claim_of(task: str, report: str) -> Claim | None:
    """What the report claims, if anything.

    "Added a retry" may describe anyone's work. So it counts only if the task ordered a change
    or named the file. After an inquiry or a disclaimer, it takes "I changed" and a file.
    """
    task, report = task[:_MAX_CHARACTERS], report[:_MAX_CHARACTERS]
    if _READ_ONLY.search(task.replace("*", "")):
        return None
    sentences = list(_sentences(task))
    orders = [order for sentence in sentences if (order := _ORDER.search(sentence))]
    is_inquiry = not sentences or _INQUIRY.match(sentences[0])
    if is_inquiry:  # Further on, it may quote orders that are meant for others.
        orders = [order for order in orders if order.string in sentences[:_OPENING_LINES]]
    is_doubtful = (is_inquiry and not orders) or _DISCLAIMER.search(report.replace("*", ""))

    def counts(statement: _Statement) -> bool:
        if statement.files and all(map(is_patch, statement.files)):
            return False
        if statement.is_own and statement.files:
            return True
        return not is_doubtful and (bool(orders) or any(file in task for file in statement.files))

    statements = list(filter(counts, _statements(report)))
    if not statements:
        return None
    claimed = [
        file
        for words, files, _ in statements
        for file in files
        # "Added a link to b.md" need not have changed b.md.
        if file in task or f" to {file}" not in words or re.search("(?:written|saved) to", words)
    ]
    asked = [file for order in orders for file in _objects(order)]
    return Claim(statements[0].words, _distinct(claimed), _distinct(asked))


def _distinct(files: list[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(file for file in files if not is_patch(file)))


def _plain(line: str) -> str:
    return _BULLET.sub("", line.replace("**", "").replace("`", "").lstrip("# ")).strip()


def _sentences(text: str) -> Iterator[str]:
    for line in prose_lines(text):
        yield from (part[:_MAX_SENTENCE] for part in _SENTENCE_END.split(_plain(line)) if part)


def _statements(report: str) -> Iterator[_Statement]:
    """Each sentence that tells of a change. Past the opening, it must name a file or say "I"."""
    list_title = ""
    lines = [line for line in prose_lines(report) if _plain(line) and line.lstrip()[0] != ">"]
    for number, line in enumerate(lines):
        plain = _plain(line)[:_MAX_SENTENCE]
        if _LIST_TITLE.fullmatch(plain):
            list_title = plain
        elif list_title and (file := _FILE.match(plain)):
            if not re.search(r"(?i)unchanged|no change", plain):
                yield _Statement(f"{list_title} {plain}", _names([file]), is_own=False)
        else:
            if heading(line.strip()) or not _BULLET.match(line):
                list_title = ""
            for statement in filter(None, map(_statement, _sentences(line))):
                if statement.files or statement.is_own or number < _OPENING_LINES:
                    yield statement


def _statement(sentence: str) -> _Statement | None:
    own = _OWN.search(sentence) or _WRITTEN_TO.search(sentence)
    verb = own or _BARE.match(sentence) or _PASSIVE.search(sentence)
    # Well after the verb, "should" and the like speak of the effect, not of the deed.
    if verb is None or _HEDGE.search(sentence[: verb.end() + 15]):
        return None
    files = _objects(verb)
    if not files and _NO_FILE.match(sentence, verb.end()):
        return None
    if not files and not own:
        subject = _FILE.match(sentence.removeprefix("The file ").removeprefix("The "))
        files = _names([subject] if subject else [])
    return _Statement(sentence, files, bool(own))


def _objects(verb: re.Match[str]) -> list[str]:
    """The files that a verb acts on. In "updated a.py to call b.py" that is a.py alone."""
    sentence, end = verb.string, verb.end()
    found: list[re.Match[str]] = []
    for file in _FILE.finditer(sentence, end):
        between = sentence[end : file.start()]
        is_removal = verb[0].lower().endswith(("removed", "deleted", "remove", "delete"))
        is_inside = _INSIDE.fullmatch(between) and (is_removal or " from " not in between)
        if not (_JOINED.fullmatch(between) if found else _DIRECT.fullmatch(between) or is_inside):
            break
        found.append(file)
        end = file.end()
    return _names(found)


def _names(files: list[re.Match[str]]) -> list[str]:
    names = (file[0].replace("\\", "/").lstrip("@[").removeprefix("./") for file in files)
    return [name for name in names if not _PRODUCT.fullmatch(name)]
