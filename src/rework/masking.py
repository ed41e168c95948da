"""Hides secrets in log text before anyone sees it: a table of known shapes, then entropy.

Every repetition is bounded or cannot be entered twice, so the time is linear in the text.
"""

import math
import re
from collections import Counter
from itertools import pairwise

MASK = "[masked]"

_KEY_BLOCK = re.compile(
    r"-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY[A-Z ]{0,10}-----"
    r".*?(?:-----END [A-Z0-9 ]{0,50}-----|\Z)",
    re.DOTALL,
)
_VENDOR_TOKENS = (
    r"sk-(?:ant|proj|or|svcacct|admin|live|test)-[\w-]{8,}",
    r"sk-(?=[\w-]{0,40}[A-Z0-9]|[a-z]{20})[\w-]{16,}",
    r"[sr]k_(?:live|test)_\w{8,}",
    r"(?:gh[pousr]|github_pat|whsec|shp(?:at|ss|ca|pa)|dop_v1|lin_api|sb_secret)_\w{12,}",
    r"(?:npm|hf|gsk|sbp|r8|ntn)_[A-Za-z0-9]{20,}",
    r"(?:glpat|xox[a-z]|xapp|GOCSPX)-[\w-]{10,}",
    r"(?:pypi-AgE|AIza|ya29\.|hvs\.|AGE-SECRET-KEY-)[\w-]{20,}",
    r"(?:AKIA|ASIA|ABIA|ACCA)[A-Z0-9]{12,}",
    r"SG\.[\w-]{16,40}\.[\w-]{16,}",
    r"(?<![_-])eyJ[\w-]{8,}\.[\w-]{8,}(?:\.[\w-]*)?",  # A JSON Web Token.
    r"\d{8,10}:AA[\w-]{30,}",  # A Telegram bot's.
)
_VENDOR_TOKEN = re.compile(rf"(?<![A-Za-z0-9])(?:{'|'.join(_VENDOR_TOKENS)})", re.ASCII)

_NAME = (
    r"(?:pass(?:word|wd|phrase)|(?<![a-z])(?:pwd?|(?-i:pass))|_pass|secret|token|credentials?"
    r"|(?:api|access|account|auth|private|secret|signing|encryption|license|master)[_ -]?key"
    r"|_key(?:_base)?|senha|パスワード|トークン|apiキー|비밀번호|토큰|密码|密碼|密钥|金鑰|令牌)"
)
_QUOTED = r"""(?<=")[^"\n]{1,200}?(?=\\?")|(?<=')[^'\n]{1,200}(?=')"""
_BARE = r"""[^\s"'`&,;\\\u3000-\ud7ff\uff00-\uffef]+"""
_VALUE = rf"""(?:\\?["'`])?(?P<secret>{_QUOTED}|{_BARE})"""

# What stands before these says that they are secret, whatever they look like.
_CERTAIN = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        r"://[^\s:/@]{0,100}:(?P<secret>[^\s/]{1,200})(?=@)",
        r"://(?P<secret>[\w-]{20,200})(?=@)",
        r"<(?:password|secret|token|api_?key)>(?P<secret>[^\s<$][^<\n]{3,200})(?=</)",
        r"(?<!\S)--password (?P<secret>[^\s$<\"'-]\S{3,})",
        r"\bcookie: (?P<secret>[\w.-]{1,100}=[^\n\"']{8,})",
        r"authorization[\"']?[:=] ?[\"']?(?:basic|bearer|token) (?P<secret>[\w.~+/=-]{6,})",
        r"(?:hooks\.slack\.com/services|discord(?:app)?\.com/api/webhooks)/(?P<secret>[\w/-]+)",
        r"\bcurl\b[^\n]{0,200}? (?:-u|--user) [\"']?[\w.@-]{1,100}:(?P<secret>[^\s\"']+)",
        r"\b(?:mysql|mysqldump|sshpass|docker login)\b[^\n]{0,100}?"
        r" (?-i:-p) ?(?P<secret>[^\s-]\S{3,})",
    )
]
# These also occur in code and in prose, so the value decides.
_ASSIGNED = re.compile(
    rf"""(?P<name>{_NAME})(?:\\?["'*`]{{1,2}})?[ \t]{{0,8}}"""
    rf"(?P<sign>:=|=>|[:=：])\*{{0,2}}[ \t]{{0,8}}{_VALUE}",
    re.IGNORECASE,
)
_MENTIONED = re.compile(
    rf"(?:{_NAME}(?: is | was | é | to | |は ?|[은는] |是 ?)|\bbearer |[?&](?:key|sig|signature)=)"
    + _VALUE,
    re.IGNORECASE,
)
_REFERENCE = re.compile(
    r"[<{(\[=*]|\$(?:[{(]|[A-Z_]+$|[a-z_]+$)|[~.]{0,2}/[\w.-]+/|[A-Za-z_][A-Za-z_.]*[(\[<]"
    r"|(?:self|this|process|os|env|config|settings|args|options|req|request)\."
    r"|(?i:true|false|null|none|nil|undefined|str|string|await|new|required|optional)\W*$"
)

# Forty digits are a commit, and a digest is named or is part of a path.
_HEX_KEY = re.compile(
    r"(?<![\w/\\.-])(?<!sha256:)(?![0-9a-f]{40}\b)[0-9a-f]{32,}(?![\w/-])", re.ASCII
)
_RUN = re.compile(r"[A-Za-z0-9+/_-]{20,}={0,2}")
_PIECE = re.compile(r"[A-Za-z0-9+]{20,}={0,2}")
_WORD = re.compile(r"[0-9a-f]{7,}|(?=(?i:[a-z]{0,3}[aeiou]))[A-Z]?[a-z]{2,}|[A-Z]{5,}")
_MIN_ENTROPY = 3.7  # Bits per character; twenty random letters and digits have about 4.


def mask(text: str) -> str:
    """Text with each secret replaced by `[masked]`. Paths, UUIDs and commit hashes stay.

    Mask before shortening: a secret that was cut may no longer look like one.
    """
    text = _VENDOR_TOKEN.sub(MASK, _KEY_BLOCK.sub(MASK, text))
    for pattern in _CERTAIN:
        text = pattern.sub(_hide, text)
    text = _ASSIGNED.sub(_hide_assigned, text)
    text = _MENTIONED.sub(_hide_mentioned, text)
    return _RUN.sub(_hide_random, _HEX_KEY.sub(MASK, text))


def _hide(match: re.Match[str]) -> str:
    return match.string[match.start() : match.start("secret")] + MASK


def _hide_assigned(match: re.Match[str]) -> str:
    value, name = match["secret"], match["name"]
    if len(value) < 4 or _REFERENCE.match(value):
        return match[0]
    is_quoted = match.string[match.start("secret") - 1] in "\"'"
    is_password = name != "pass" and not name.lower().endswith(("token", "key"))
    is_literal = name.isupper() or (is_password and (is_quoted or match["sign"] == "="))
    is_opaque = _is_mixed(value) or len(value) >= (6 if is_password else 20)
    return _hide(match) if is_literal or is_opaque else match[0]


def _hide_mentioned(match: re.Match[str]) -> str:
    value = match["secret"]
    return _hide(match) if _is_mixed(value) and not _REFERENCE.match(value) else match[0]


def _is_mixed(value: str) -> bool:
    """Whether a value has both letters and digits, as words and numbers do not."""
    return len(value) >= 6 and any(map(str.isdigit, value)) and any(map(str.isalpha, value))


def _hide_random(match: re.Match[str]) -> str:
    """Hide a run whole if all of it is random; else only its random pieces, as in a path."""
    if _is_random(match[0]):
        return MASK
    return _PIECE.sub(lambda piece: MASK if _is_random(piece[0]) else piece[0], match[0])


def _is_random(run: str) -> bool:
    size = len(run)
    shifts = sum(a.isalnum() and not a.isupper() and b.isupper() for a, b in pairwise(run))
    if run.isupper() or shifts < size / 12 or sum(map(len, _WORD.findall(run))) > 0.65 * size:
        return False  # Hexadecimal, one case, or made of words.
    entropy = -sum(n / size * math.log2(n / size) for n in Counter(run).values())
    return entropy >= _MIN_ENTROPY
