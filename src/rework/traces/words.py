"""The one tokenizer and stemmer: what counts as the same word, in any language."""

import re
import threading
import unicodedata
from functools import lru_cache

import Stemmer

# Scripts that leave no spaces, or join particles to a word: Thai to Khmer, kana, Han and Hangul.
_UNSPACED = "\u0e00-\u109f\u1780-\u17ff\u3005\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_INDIC = "\u0900-\u0963\u0966-\u0dff"  # Their vowel signs are no letters to `re`.
_WORD = re.compile(rf"([{_UNSPACED}]+)|((?:[^\W_{_UNSPACED}]|[{_INDIC}])+)")
_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z][a-z])")
_ACCENT = re.compile("[\u0300-\u036f]")
_APOSTROPHE = re.compile(r"(?<=[a-z])['’](?=(?:t|s|re|ve|ll|d|m)\b)")
_HIRAGANA = re.compile("[\u3040-\u309f]")

_FILLERS = frozenset(
    """
    about above actually after again ago ahead all already also always am an and another any
    anything are arent around as at back be because been before being below best better both but by
    can cannot cant could couldnt did didnt do does doesnt doing done dont down each either else
    even every everything few first for from get go going gone good got great had has have having he
    her here how id if ill im in instead into is isnt it its ive just keep know let lets like look
    lot make many may maybe me might more most much must my need never next no not nothing now of
    off ok okay on once one only or other our out over please pls probably put quite rather really
    right same say see seem seems shall should shouldnt since so some something still such sure take
    than thank thanks that thats the their them then there theres these they thing think this those
    though through to too try two under until up us use very via wait want was wasnt way we well
    were weve what whats when where whether which while who why will with without wont would yeah
    yep yes yet you youre your youve
    agora ainda ao como con com da das de del dos el em en es esta este eu isso la las lo los mas
    na nao os para pero por que se ser um uma un una voce
    au avec ce dans des du est et il je le les ne pas pour qui sur une
    auf bitte das dem den der die ein eine ich ist mit nicht und von zu
    как на не но по то что это
    一下 一个 一個 不是 什么 什麼 可以 我们 我們 没有 沒有 现在 現在 这个 這個 还是 還是
    니다 세요 습니 주세 하고 하는 해주 해줘
    """.split()  # noqa: SIM905
)
_STEMMERS = {"latin": Stemmer.Stemmer("english"), "cyrillic": Stemmer.Stemmer("russian")}
_STEMMING = threading.Lock()  # A stemmer keeps state, and the page's server has threads.


def folded(text: str) -> str:
    """Without case, accents or the wide forms of letters."""
    if text.isascii():
        return text.lower()
    bare = _ACCENT.sub("", unicodedata.normalize("NFKD", text).casefold())
    return unicodedata.normalize("NFC", bare)


def words(text: str) -> list[str]:
    """A text's words in order, folded. Names in code and paths fall into their parts.

    A script without spaces gives each pair of neighbouring characters, as search engines do.
    """
    found = []
    for run, word in _WORD.findall(_APOSTROPHE.sub("", folded(_HUMP.sub(" ", text)))):
        found += [word] if word else [run[at : at + 2] for at in range(max(1, len(run) - 1))]
    return found


@lru_cache(maxsize=1 << 16)
def stem(word: str) -> str:
    """Of a word that `words` gave. Latin letters lose English endings, and Cyrillic Russian."""
    stemmer = _STEMMERS["cyrillic" if "\u0400" <= word[:1] <= "\u04ff" else "latin"]
    with _STEMMING:
        return str(stemmer.stemWord(word))


def is_filler(word: str) -> bool:
    """Whether it says nothing of a subject. Japanese writes its grammar in hiragana."""
    return len(word) < 2 or word in _FILLERS or word.isdecimal() or bool(_HIRAGANA.search(word))


def content_stems(text: str) -> list[str]:
    """The stems that say what a text is about."""
    return [stem(word) for word in words(text) if not is_filler(word)]
