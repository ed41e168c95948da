"""Requests that a person types again and again, in any language, and the skill that holds one."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from itertools import chain, count
from pathlib import Path

from rework import changes
from rework.asking.excerpts import PLACEHOLDER
from rework.changes import Draft
from rework.logs.clients import CLIENTS
from rework.loop.state import State
from rework.masking import fit_to_show
from rework.review.actions.action import Action, Remedy, decide, how_often, minutes_of, sessions_of
from rework.review.actions.repeats import lesson_remedy
from rework.review.history import Prompt
from rework.review.lessons.courses import Courses
from rework.review.lessons.keeping import MAX_LINE
from rework.review.lessons.sayings import Sayings, own_lines
from rework.review.wording import duration
from rework.study import Study
from rework.text import listed, shorten
from rework.traces.words import is_filler, stem, words

MIN_SESSIONS = 3
_ALIKE = 0.7  # Of two prompts' words, the share that they have in common.
_ALIKE_IN_SUBSTANCE = 0.6  # The same without fillers, which any two short requests share.
_RAREST = 8  # Terms of a short prompt; of a long one, a third.
_MOST_HOLDERS = 200
_MIN_WORDS = 6
_MIN_LETTERS = 30  # For languages that say as much in fewer, longer words.
_MIN_TELLING = 2
_UNSPACED = re.compile("[\u0e00-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]")
_NO_WORDS = re.compile(rf"{PLACEHOLDER.pattern}|https?://\S+")
_PASTE_TAG = re.compile(r"</?pasted[^<>\n]{0,200}>")
_VALUE = re.compile(
    r"(?a)https?://\S*\w|(?<![\w.])(?:[#@]?[\w-]+(?:[./][\w-]+)+|(?:#|[A-Z]+-)?\d+\b)"
)
_REFERENCE = re.compile(r"(?<!\S)(?:@|[~.]*/)\S+")
_COMMAND = re.compile(r"(?m)^\s*[/$][a-z][\w:-]*(?=\s|$)")
_RULE = re.compile(r"(?i)(?:please |remember[,:]? )?(?:never|always|do not|don['’]?t|remember)\b")
# Assent, going on, the steps of git and a bare complaint. These alone are not worth holding.
_CHORES = frozenset(
    map(
        stem,
        words(
            """add branch change checkout commit continue create current draft feature fine fix git
            issue latest left limit main master merge message new open origin perfect pr proceed
            pull push ready remote request reset resume stage start switch update usage work
            broken error fail problem wrong
            alles änderungen committen committe danke dann gut ja mach pushe pushen sieht aus weiter
            adelante bien cambios continua gracias haz luego perfecto si sigue sube todo favor
            alterações faça faz mudanças obrigado pode sim tudo depois
            changements fais merci modifications oui parfait pousse puis tout plaît te
            все да давай дальше закоммить запушь изменения коммит отлично пожалуйста продолжай
            сделай спасибо хорошо
            提交 推送 代码 代碼 继续 繼續 好的 修改 更改 然后 然後 分支 远程 遠端 所有
            帮我 幫我 谢谢 コミット プッシュ ブランチ マージ プルリク 変更 作成
            커밋 푸시 푸쉬 브랜치 머지 변경사항 계속 진행 좋아요"""
        ),
    )
)


@dataclass(frozen=True)
class _Wording:
    terms: frozenset[str]
    substance: frozenset[str]

    def likeness(self, other: "_Wording") -> float:
        """0 unless the two are near-identical."""
        if _shared(self.substance, other.substance) < _ALIKE_IN_SUBSTANCE:
            return 0
        return shared if (shared := _shared(self.terms, other.terms)) >= _ALIKE else 0


@dataclass(frozen=True)
class Request:
    prompts: list[Prompt]  # In order of time.
    typical: Prompt  # The one that is most like the others.

    @cached_property
    def text(self) -> str:
        """Less what was pasted along with it, unless that was the same every time."""
        whole = self.typical.whole_text
        copies = [each for each in self.prompts if each.whole_text == whole]
        unwrapped = _PASTE_TAG.sub("", whole)
        own = own_lines(whole if _wording_of(whole) else unwrapped)
        held = unwrapped if sessions_of(copies) >= MIN_SESSIONS else own
        lines = PLACEHOLDER.sub("", held).split("\n")
        text = "\n".join(line.rstrip().removesuffix("\\") for line in lines)
        return fit_to_show(re.sub(r"\n{3,}", "\n\n", text)).strip()

    @cached_property
    def blank(self) -> str | None:
        """The number, file or address that is another one each time."""
        own, typed = _VALUE.findall(self.text), [_VALUE.findall(p.text) for p in self.prompts]
        for value in own:
            replaced = (value not in each and not set(each) <= set(own) for each in typed)
            if 2 * sum(replaced) > len(typed):
                return str(value)
        return None


@lru_cache(maxsize=1)
def retyped_requests(sayings: Sayings) -> list[Request]:
    """A request is one person's, also in a team's review."""
    people: dict[str, dict[_Wording, list[Prompt]]] = defaultdict(lambda: defaultdict(list))
    for prompt in sayings.prompts:
        is_own = not (prompt.is_command or prompt.is_housekeeping)
        # The request itself may be what was pasted.
        texts = dict.fromkeys([prompt.text, _PASTE_TAG.sub("", prompt.text)]) if is_own else ()
        if wording := next(filter(None, map(_wording_of, texts)), None):
            people[prompt.turn.session.contributor][wording].append(prompt)
    found = (request for typed in people.values() for request in _requests(typed))
    return list(filter(_is_worth_holding, found))


def _requests(typed: dict[_Wording, list[Prompt]]) -> Iterator[Request]:
    """Each is one wording and those like it, so no chain of small steps joins unlike prompts."""
    alike = _alike(list(typed))

    def support(wording: _Wording) -> float:
        return sum(likeness * len(typed[other]) for other, likeness in alike[wording].items())

    taken: set[_Wording] = set()
    for wording in sorted(typed, key=lambda each: (support(each), typed[each][-1].order))[::-1]:
        members = alike[wording].keys() - taken
        prompts = sorted((p for each in members for p in typed[each]), key=lambda p: p.order)
        if wording not in taken and sessions_of(prompts) >= MIN_SESSIONS:
            taken |= members
            yield Request(prompts, typed[wording][-1])


def _alike(wordings: list[_Wording]) -> dict[_Wording, dict[_Wording, float]]:
    """Only those are compared that share some of their rarest terms, so the work stays small."""
    uses = Counter(term for wording in wordings for term in wording.terms)
    holders: dict[str, list[int]] = defaultdict(list)
    alike = {wording: {wording: 1.0} for wording in wordings}
    for number, wording in enumerate(wordings):
        shared = (term for term in wording.terms if uses[term] > 1)
        rarest = sorted(shared, key=lambda term: (uses[term], term))[
            : max(_RAREST, len(wording.terms) // 3)
        ]
        met = Counter(chain.from_iterable(holders[term][-_MOST_HOLDERS:] for term in rarest))
        for other in (wordings[at] for at, n in met.items() if n >= min(2, len(rarest))):
            if likeness := wording.likeness(other):
                alike[wording][other] = alike[other][wording] = likeness
        for term in rarest:
            holders[term].append(number)
    return alike


def _shared(one: frozenset[str], other: frozenset[str]) -> float:
    return 2 * len(one & other) / (len(one) + len(other))


def _wording_of(prompt: str) -> _Wording | None:
    """None for what is too short to hold, was only pasted, or is a command already."""
    text = _NO_WORDS.sub(" ", own_lines(prompt))
    spaced, unspaced = _UNSPACED.subn(" ", text)
    size = len(re.findall(r"\w\S*", spaced)) + unspaced / 2  # A word is about two of those.
    if size < _MIN_WORDS and (size < 4 or sum(map(str.isalpha, _prose(text))) < _MIN_LETTERS):
        return None
    found = {word for word in words(text) if not word.isdecimal()}
    substance = frozenset(stem(word) for word in found if not is_filler(word))
    is_request = substance and not _COMMAND.search(text)
    return _Wording(frozenset(map(stem, found)), substance) if is_request else None


def _is_worth_holding(request: Request) -> bool:
    telling = set(map(stem, _telling(_prose(own_lines(request.text)))))
    return sum(0.7 if _UNSPACED.match(word) else 1 for word in telling) >= _MIN_TELLING


def _prose(text: str) -> str:
    return _REFERENCE.sub(" ", _NO_WORDS.sub(" ", text))


def _telling(text: str) -> list[str]:
    """Where no spaces part the words, a pair of characters may straddle two chores."""
    found = words(text)
    chores = {letter for each in found if each in _CHORES for letter in each}
    return [
        word
        for word in found
        if not is_filler(word) and stem(word) not in _CHORES
        if not _UNSPACED.match(word) or chores.isdisjoint(word)
    ]


def action_for(request: Request, prompts: list[Prompt], study: Study, courses: Courses) -> Action:
    """`prompts` are those of the request that the review covers."""
    line, minutes = " ".join(request.text.split()), minutes_of(prompts)
    whose = courses.history.whose
    remedies = [partial(_skill_remedy, request, study)]
    can_stand = len(line) <= MAX_LINE and not request.blank
    if can_stand and (watch := " ".join(_shared_words(request)[:3])):
        as_line = partial(
            lesson_remedy, study, courses, line, watch, request.prompts, request.typical
        )
        remedies.insert(0 if _RULE.match(line) else 1, as_line)
    others = [each for each in reversed(prompts) if each is not request.typical]
    return Action(
        "retyped",
        f"Stop retyping “{shorten(line, 70)}”",
        prompts,
        minutes,
        minutes,
        f"{whose.speaker(prompts[0].turn.session.contributor)} typed this {how_often(prompts)}. "
        f"Those turns took {duration(minutes)}; holding it saves the typing, not that time.",
        f"A count of near-identical prompts in {whose.possessive} logs.",
        remedies,
        partial(decide, study, "retyped", request.prompts),
        [request.typical, *others],
    )


def is_call(name: str, prompt: str) -> bool:
    """Whether a prompt uses that skill, in any client."""
    calls = {client.skill_call.format(name) for client in CLIENTS.values()}
    return name in prompt and not calls.isdisjoint(prompt.split())


def _skill_remedy(request: Request, study: Study) -> Remedy:
    """In the person's own folder of skills: a habit is theirs, and no colleague's."""
    clients = [CLIENTS[key] for key in sorted({p.turn.session.client for p in request.prompts})]
    folders = list(dict.fromkeys(client.skills() for client in clients))
    name = _free_name(request, folders)
    content = _skill(name, request.text, request.blank).encode()
    drafts = [Draft(folder / name / "SKILL.md", None, content) for folder in folders]
    change = partial(changes.apply_drafts, State(), drafts, "A retyped request became a skill.")
    calls = dict.fromkeys(client.skill_call.format(name) for client in clients)
    rest = f"what stands in place of {request.blank}" if request.blank else "whatever differs"
    files = [str(draft.path) for draft in drafts]
    return Remedy(
        "Make it a skill",
        f"In a new session, type {listed(calls, 'or')}, and after it {rest}.",
        drafts,
        partial(decide, study, "retyped", request.prompts, change, files),
    )


def _shared_words(request: Request) -> list[str]:
    """Its telling words, in their order, with those that most of its prompts hold first."""
    uses = Counter(word for each in request.prompts for word in set(words(each.text)))
    own = dict.fromkeys(_telling(_prose(request.text)))
    return sorted(own, key=lambda word: -uses[word])


def _free_name(request: Request, folders: Sequence[Path]) -> str:
    """Its first words. The prefix keeps it from hiding a client's own command, such as /review."""
    clauses = map(words, re.split(r"[.,:;!?\n]", _prose(request.text)))
    usable = ([w[:20] for w in each if w.isascii() and not is_filler(w)] for each in clauses)
    base = "-".join(["my", *next(filter(None, usable), ["request"])[:3]])
    names = (base if number == 1 else f"{base}-{number}" for number in count(1))
    return next(name for name in names if not any(any(f.glob(f"{name}/*")) for f in folders))


def _skill(name: str, text: str, blank: str | None) -> str:
    """Claude Code runs !`…` in a skill as a shell command, and fills in $1. These stay text."""
    body = re.sub(r"!(?=`)|(?<=```)(?=!)", r"\g<0> ", text)
    body = re.sub(r"\$(?=\d|ARGUMENTS)", r"\\$", body)
    body = _VALUE.sub(lambda match: "$ARGUMENTS" if match[0] == blank else match[0], body)
    description = json.dumps(shorten(text, 100), ensure_ascii=False)
    head = f"name: {name}\ndescription: {description}\ndisable-model-invocation: true"
    return f"---\n{head}\n---\n\n{body}\n"
