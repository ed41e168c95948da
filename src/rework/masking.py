"""Hides secrets in log text before anyone sees it: a table of known shapes, then entropy.

Every repetition is bounded or cannot be entered twice, so the time is linear in the text.
"""

import math
import re
from collections import Counter
from collections.abc import Callable
from itertools import pairwise
from operator import itemgetter

from rework.text import printable, shorten

MASK = "[masked]"
_MIN_REPEATED, _MAX_REPEATED = 9, 50  # The length of a secret that is looked for, and their number.

# A pattern, and the text to hide from its group `secret` on, which may be none.
_Rule = tuple[re.Pattern[str], Callable[[re.Match[str]], str]]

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

_PASSWORD = (
    r"(?:pass(?:word|wd|wort|phrase|code)|(?<![a-z])(?:pwd?|psk|(?-i:pass))"
    r"|(?:_|\b(?:db|store|key|require))pass|wi-?fi key"
    r"|senha|contraseña|mot de passe|пароль|パスワード|비밀번호|비번|암호|密码|密碼)"
)
_NAME = (
    rf"(?:(?P<password>{_PASSWORD})|secret|token|credentials?|(?<![a-z])(?:pin|creds)"
    r"|(?:api|access|account|auth|private|secret|signing|encryption|license|master)[_ -]?key"
    r"|_key(?:_base)?|_salt|トークン|apiキー|토큰|密钥|金鑰|令牌)"
)
_HAS_NAME = re.compile(rf"{_NAME}|key is")  # For lower case, which is quicker to search.
_QUOTED = "|".join(
    [
        r"""(?<=\\")[^"\n]{1,500}?(?=\\")""",
        *(rf"(?<={q})(?:[^{q}\\\n]|\\.){{1,500}}(?={q}(?!\w))" for q in "\"'`"),
    ]
)
# Any sign can be part of a password. One ends it only where it would end a word of code or prose.
_END = r"""(?:\\?["'`]|[,;])(?:[\s,;:)\]}.]|$)|&&\s"""
_BARE = rf"(?:(?!{_END})[^\s\u3000-\ud7ff\uff00-\uffef]){{1,2000}}"
_VALUE = rf"""(?:\\?["'`])?(?P<secret>{_QUOTED}|{_BARE})"""
_NEXT_FIELD = re.compile(r"[;,&][A-Za-z][A-Za-z_ ]{0,30}=")  # Of a connection string or a query.

# What stands before these says that they are secret, whatever they look like.
_CERTAIN = [
    re.compile(pattern, re.IGNORECASE | re.MULTILINE)
    for pattern in (
        r"://[^\s:/]{0,100}:(?!\d{1,5}/)(?P<secret>\S{1,200}?)(?=@[^\s@/]{1,255}(?:[/\s]|$))",
        r"://(?P<secret>[\w-]{20,200})(?=@)",
        r"<(?:password|secret|token|api_?key)>(?P<secret>[^\s<$][^<\n]{3,200})(?=</)",
        rf"(?<!\S)--(?:[a-z]{{1,10}}-)?pass(?:word|wd|phrase)? (?![$<-]|[\"']\$){_VALUE}",
        r"\bcookie: (?P<secret>[\w.-]{1,100}=[^\n\"']{8,})",
        r"authorization[\"']?[:=] ?[\"']?(?:basic|bearer|token) "
        r"(?P<secret>[\w.~+/=-][^\s\"'`,;\\]{5,})",
        r"(?-i:PASSWORD|_PASS)=(?P<secret>[!#-&(-~]{0,100}[\u3400-\ud7ff]"
        r"[^\s\u3000-\u30ff\uff00-\uffef]*)",
        r"\b(?:(?:cred(?:ential)?s|log ?in)(?::| are| is| with) |basic_auth=)"
        r"[\w.@-]{1,60}(?: / |[/:])(?!/)(?P<secret>(?=\S*\d)\S{4,}|\S{8,})",
        r"(?<![\w.-])[\w.-]{1,60}:(?P<secret>\S{1,200}?)(?=@tcp\()",
        r"\bsqlplus \w{1,60}/(?P<secret>\S{1,200}(?=@)|\S+)",
        r"(?:\bauth ?= ?|BasicAuth|\.login)\([\"'][^\"'\n]{1,100}[\"'], ?(?=[\"'])" + _VALUE,
        r"(?:hooks\.slack\.com/services|discord(?:app)?\.com/api/webhooks)/(?P<secret>[\w/-]+)",
        r"\bcurl\b[^\n]{0,200}? (?:-u|--user) ([\"'])?[\w.@-]{1,100}:"
        r"(?P<secret>(?(1)[^\n\"']{1,200}|[^\s\"']+))",
        r"\b(?:mysql\w{0,6}|mariadb|mongo(?:sh|dump|restore)|sshpass|(?:docker|podman|az) login)\b"
        rf"[^\n]{{0,100}}? (?-i:-p) ?(?!-|[^\s\"']{{,3}}(?!\S)){_VALUE}",
        r"\b(?:redis-cli\b.{0,100}? -a|sqlcmd\b.{0,100}? (?-i:-P)|ldap[a-z]{3,6} .{0,100}?-w"
        r"|htpasswd -\w{0,5}b\w{0,5} \S{1,100} \S{1,60}|ConvertTo-SecureString|(?<=-)storepass"
        rf"|secret set \w{{1,60}} (?:-b|--body)|^requirepass) (?![$<-]|[\"']\$[A-Z{{]){_VALUE}",
        rf"\bidentified (?:with \w{{1,40}} )?by (?=[\"']){_VALUE}",
        rf"\becho (?![$]|[\"']\$){_VALUE}"
        r"(?=[\"']? \| (?:sudo -S|(?:sudo )?chpasswd|.{0,100}--password-stdin))",
    )
]
# These also occur in code and in prose, so the value decides.
_ASSIGNED = re.compile(
    rf"(?P<name>{_NAME}(?P<suffix>_?\d{{1,2}}|(?-i:_[A-Z0-9_]{{1,20}}))?)"
    rf"""(?:\\?["'*`]{{1,2}}\]?|: str(?:ing)?(?= =)| \([\w ]{{1,30}}\)(?=:))?[ \t]{{0,30}}"""
    r"""(?P<sign>:=|=>|===?(?= ?["'])|[:=：＝]|(?:,?\s{1,40}|(?<=["'] ))"?value"?[:=]"""
    r"""|(?<=["']),(?= ?["'])|\((?=["']))"""
    rf"(?:\*\*(?= ))?[ \t]{{0,30}}{_VALUE}",
    re.IGNORECASE,
)
_MENTIONED = re.compile(
    r"(?:(?P<setting>\b(?:(?:re)?set|chang(?:e|ed|ing)|updated?) (?:\S{1,20} ){0,3}?\w{0,20}?)"
    r"|(?P<using>\b(?:with|us(?:e|ing)(?: the| this)?|here(?: is|'s) (?:the|my)|ENV|setx|new"
    r"|(?:login|login with|user|username) "
    r"(?!and |or )\S{1,60}(?: and)?)"
    r" \w{0,20}?|--|\| ))?"
    rf"(?P<name>{_NAME}|\bkey)"
    r"(?:(?P<verb>(?:(?: (?:for|of|to|on|I|we|d[aeou]|für)(?: \S{1,40}(?<![.?!,])){1,4}?)?"
    r"(?: (?:is|was|(?:will|should|would|must) be|ist|lautet|est|es|é)|(?<!word):(?= \S+$))"
    r"|s are|'s| ?->| ?→)"
    r"(?: (?:now|still|just|actually|simply|currently|set to))?:?\s{1,3}|:\r?\n *(?=\S+\s*$)"
    r"|は ?|[은는] |(?:是|改?[为為]|改成)[:：]? ?)|(?P<to> to )| \| | [-—–] |,? |\t)"
    rf"(?={_VALUE})",
    re.IGNORECASE | re.MULTILINE,
)
_NAMED_AFTER = re.compile(
    r"(?<!\S)(?P<secret>\S{4,100}) (?:is|as) (?:the|my|your|our) "
    r"(?:\w{1,20} )?password(?=[.,!]|\s*$| for )",
    re.IGNORECASE | re.MULTILINE,
)
_IN_REQUEST = re.compile(
    r"(?:\bbearer |[?&](?:key|sig|signature)=)(?P<secret>[^\s\"'`&,;\\\u3000-\ud7ff]+)",
    re.IGNORECASE,
)
_PLACEHOLDER = re.compile(
    r"(?:<[\w -]+>|<[A-Za-z_-]+|\$\{.*|\$\(.*|\$[A-Z_][A-Z0-9_]*|\$[a-z_]+"
    r"|%\w+%|\{\{.*|\{\w*\}|\[(?i:masked|redacted|password|\w+_\w+)\]|[*x.…]+"
    r"|(?:process\.env|os\.environ|os\.getenv|import\.meta)\b.*"
    r"|(?i:true|false|null|none|nil|undefined|str|string|await|new|required|optional))\W*"
)
_STAGE = re.compile(r"_(?:PROD\w*|DEV\w*|STAGING|TEST|LIVE|LOCAL|OLD|NEW|VALUE|ADMIN|ROOT|DB)")
_PATH = re.compile(r"[~.]{0,2}/[\w.-]+/")
_CODE = re.compile(
    r"[<{(\[=*]|[A-Za-z_][A-Za-z_.]*[(\[<]"
    r"|(?:self|this|process|os|env|config|settings|args|options|req|request)\."
)
# What a sentence says of a password. Any other word there is taken for the password itself.
_GRAMMAR = frozenset(
    """a about after again all already also always an and any are as at back be because been before
    being below both but by can does each either enough even ever every for from has have here her
    his how i if in inside into is it its just less like longer many may me more most much must my
    neither never no nor not now of off often ok okay on once one only or other our out over per
    please rather same should since so some something somewhere still such than that the their them
    then there these they this those through to too under unless until up us very via was we what
    whatever when where whether which while who why will with within without would yet you your
    de do da que um uma la le el un une der die das ein nicht não""".split()  # noqa: SIM905
)
_PREDICATE = re.compile(
    r"(?:(?:un|mis|pre|auto)[a-z-]{1,14}|[a-z-]{1,9})"
    r"(?:ed|ing|ly|[ai]ble|ive|ory|ary|al|less|[ae]nt|ous|ic|ada|ado|ria)"
    r"|(?:in|un|re)?(?:correct|valid|set|safe|secure|known|done|read|put)|wrong|right|empty|blank"
    r"|weak|strong|short|long|good|bad|fine|old|new|sent|kept|held|lost|gone|shown|hidden|given"
    r"|taken|written|chosen|broken|stolen|forgotten|built|found|made|left|part|plain(?:text)?"
    r"|clear(?:text)?|random|simple|easy|hard|secret|private|unique|stale|ready|case-\w+|default"
    r"|fields?|input|hash(?:es)?|managers?|auth\w*|login|flow|policy|prompt|form|page|change"
    r"|case|text|fake|real|accurate|\w+written|\w+-(?:\w+ed|safe|free|only)|recovery|protection|validation|confirmation|strength|length|rules?|requirements?|storage"
)
_CLAUSE_END = re.compile(
    r"[.,)]| (?:and|but|to|for|on|in|please|now|today|yesterday|\||--)|[ \t\r]*(?:\n|\Z)"
)
# Letters, digits and a sign that names and paths do without, in a word that stands alone.
_PASSWORD_SHAPE = re.compile(
    r"""(?<![^\s"'`(：\u3000-\ud7ff])(?P<secret>[A-Za-z0-9!@#$%^&*?+~-]{8,40})"""
    r"""(?=[.,;)]?(?:[\s"'`\u3000-\ud7ff\uff00-\uffef]|$))"""
)
_WORDS = re.compile(r"[^\W\d_]+(?: [^\W\d_]+){2,7}?(?=[.,!]?(?:\n|\Z)|[.,!] | and )")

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

    For a screen or a page, use `fit_to_show` or `masked_line`.
    """
    text = _VENDOR_TOKEN.sub(MASK, _KEY_BLOCK.sub(MASK, text))
    rules: list[_Rule] = [(pattern, itemgetter("secret")) for pattern in _CERTAIN]
    if _HAS_NAME.search(text.lower()):
        rules += [(_ASSIGNED, _assigned_secret), (_MENTIONED, _mentioned_secret)]
        rules += [(_NAMED_AFTER, _secret_before_its_name)]
    rules += [(_PASSWORD_SHAPE, _secret_by_shape), (_IN_REQUEST, _secret_if_opaque)]
    hidden: list[str] = []
    for rule in rules:
        text = _hide_each(text, rule, hidden)
    # It may stand in the text again, where nothing says what it is.
    telling = (one for one in hidden if len(one) >= _MIN_REPEATED or _is_opaque(one))
    for secret in list(dict.fromkeys(telling))[:_MAX_REPEATED]:
        text = text.replace(secret, MASK)
    return _RUN.sub(_hide_random, _HEX_KEY.sub(MASK, text))


def fit_to_show(text: str) -> str:
    """Escapes go first: one inside a secret would hide it from the mask, and not from the eye."""
    return mask(printable(text))


def masked_line(text: str, limit: int) -> str:
    """The same on one short line. It is cut last: half a secret may no longer look like one."""
    return shorten(fit_to_show(text), limit)


def _hide_each(text: str, rule: _Rule, hidden: list[str]) -> str:
    pattern, secret_of = rule
    parts: list[str] = []
    done = position = 0
    while match := pattern.search(text, position):
        position = max(match.start("secret"), match.start() + 1)
        if secret := secret_of(match):
            hidden.append(secret)
            parts += (text[done : match.start("secret")], MASK)
            position = done = match.start("secret") + len(secret)
    return "".join([*parts, text[done:]])


def _secret_if_opaque(match: re.Match[str]) -> str:
    return match["secret"] * _is_opaque(match["secret"])


def _assigned_secret(match: re.Match[str]) -> str:
    value, name, sign = match["secret"], match["name"], match["sign"]
    is_password = bool(match["password"]) and name.lower() not in ("pass", "pwd", "pw")
    is_variable = name.isupper() and match.string[match.end("name")] == "="
    is_variable = is_variable and match.end("sign") + _is_quoted(match) == match.start("secret")
    if not (is_variable or _is_quoted(match)):
        value = _first_field(match)
    least = 3 if is_variable or (is_password and value[-1].isdigit()) else 4
    if len(value) < least or _PLACEHOLDER.fullmatch(value):
        return ""
    if match["suffix"] and match["suffix"][-1].isalpha() and not _STAGE.fullmatch(match["suffix"]):
        return value * (_is_opaque(value) and not _PATH.match(value) and "://" not in value)
    if is_password and (is_variable or (_is_quoted(match) and sign not in ",(")):
        return value
    if _PATH.match(value) or (_CODE.match(value) and not (is_password and _is_unbalanced(value))):
        return ""
    if sign in ",(":  # As in a list of fields, or a call that looks one up.
        return value * (
            _is_opaque(value) or (is_password and name.isupper() and not value.isupper())
        )
    is_secret = bool(match["password"]) or name.lower().startswith(("secret", "credential"))
    is_secret = (is_secret and name != "pass") or (name[:3].lower() == "api" and _is_quoted(match))
    if is_password and sign == ":" and (phrase := _passphrase(match)):
        return phrase
    if " " in value and not is_secret and not name.isupper():
        return ""
    is_flag = sign == "=" and match.string.endswith("--", 0, match.start())
    is_literal = name.isupper() or is_flag or (is_secret and (_is_quoted(match) or sign == "="))
    is_long = len(value) >= (6 if is_secret else 20) or (is_password and not _is_ordinary(value))
    return value * (is_literal or is_long or _is_opaque(value) or _is_pin(name, value))


def _mentioned_secret(match: re.Match[str]) -> str:
    name, is_quoted = match["name"].lower(), _is_quoted(match)
    value = match["secret"] if is_quoted else match["secret"].rstrip(".)")
    if len(value) < 4 or _PLACEHOLDER.fullmatch(value) or _PATH.match(value):
        return ""
    word = value.rstrip("!?:")
    is_last = bool(_CLAUSE_END.match(match.string, match.start("secret") + len(value)))
    is_set = bool(match["setting"] and match["to"] and (is_last or is_quoted))
    is_given = bool(match["using"]) and not match["to"]
    is_stated = bool(match["verb"]) or is_set or (is_given and match["name"].isupper())
    is_password = bool(match["password"]) and (name != "pass" or (is_stated and is_last))
    if name == "key":  # Mostly that of a table or a map.
        return value * (is_stated and is_last and value.isalnum() and _is_opaque(value))
    if is_password and is_stated:
        return _passphrase(match) or value * (is_quoted or not _is_ordinary(word))
    if is_password and is_quoted and not match["to"]:
        return value
    is_plain = word.replace("-", "").isalpha() and is_last and not _is_ordinary(word)
    least = 4 if is_password else 8 if "key" in name or match["using"] == "--" else 11
    is_unusual = is_plain and len(word) >= least
    is_unusual = is_unusual and (
        is_stated or (is_given and (is_password or match["using"] == "--"))
    )
    is_pin = (is_stated or is_password) and _is_pin(name, value)
    return value * ((is_unusual or is_pin or _is_opaque(value)) and not _CODE.match(value))


def _secret_before_its_name(match: re.Match[str]) -> str:
    value = match["secret"]
    is_unusual = len(value) >= 10 and value.isalpha() and not _is_ordinary(value)
    return value * (is_unusual or _is_opaque(value))


def _secret_by_shape(match: re.Match[str]) -> str:
    """As in an answer to "what is the password?", where nothing says what it is."""
    word = match["secret"].strip("*?")
    signs = re.search(r"[!@#$^&*][A-Za-z]|[A-Za-z][!@^&*]|\d[!@#$%&]$", word.lstrip("@#"))
    is_mixed = word not in (word.lower(), word.upper()) and _is_opaque(word)
    return match["secret"] * bool(signs and is_mixed and "**" not in word)


def _first_field(match: re.Match[str]) -> str:
    text, (start, end) = match.string, match.span("secret")
    following = _NEXT_FIELD.search(text, start, end + 30)
    return text[start : min(following.start(), end) if following else end]


def _passphrase(match: re.Match[str]) -> str:
    """Three words or more that end a sentence, and are no part of one."""
    found = _WORDS.match(match.string, match.start("secret"))
    words = found[0].lower().split() if found else []
    is_phrase = _GRAMMAR.isdisjoint(words) and sum(map(_is_ordinary, words)) <= 1
    return found[0] if found and is_phrase and not words[0].endswith("ed") else ""


def _is_quoted(match: re.Match[str]) -> bool:
    return match.string[match.start("secret") - 1] in "\"'`"


def _is_ordinary(word: str) -> bool:
    word = word.lower().strip("*_")
    return word in _GRAMMAR or bool(_PREDICATE.fullmatch(word))


def _is_unbalanced(value: str) -> bool:
    """Code with a bracket ends in one, or has a string or a member in it."""
    return _is_opaque(value) and not re.search(r"""[)\]>}]$|["'`.]""", value)


def _is_pin(name: str, value: str) -> bool:
    return value.isdigit() and name.lower().startswith(("pin", "passw", "passc"))


def _is_opaque(value: str) -> bool:
    """Whether a value has both letters and digits, as words and numbers do not."""
    is_word = len(value) >= 6 and " " not in value
    return is_word and any(map(str.isdigit, value)) and any(map(str.isalpha, value))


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
