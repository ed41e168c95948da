"""Splits the commonest kind of command line, which is several times faster than parsing it.

A plain script is one line of simple commands, joined by `&&`, `||`, `;` or `|`. It has no
expansion, assignment or keyword, and redirects to no file. The grammar gives the same words.
"""

import re

_KEYWORDS = (
    "case|declare|do|done|elif|else|esac|export|fi|for|function|if|in|local|readonly|select|then"
    "|typeset|unset|unsetenv|until|while"
)
_BARE = r"[\w./:,@%+~*=-]++"
_QUOTED = r"'[^']*+'" + r'|"(?:[^"$`\\]++|\\.)*+"'
_NO_ARGUMENT = "=|2>|- 2>"  # The grammar has rules of its own for these.
_WORD = re.compile(rf"(?:{_BARE}|{_QUOTED})++", re.ASCII)
_QUOTATION = re.compile(_QUOTED)
_COMMAND = re.compile(
    rf"(?!(?:{_KEYWORDS})\b)([\w./][\w./-]*+(?: ++(?!{_NO_ARGUMENT}){_WORD.pattern})*+)"
    r"(?: 2>&1| 2?>/dev/null)*+"
    r"(?:\Z| *+(?:&&|\|\||[;|]) *+(?!\Z))",
    re.ASCII,
)


def plain_commands(script: str) -> list[list[str]] | None:
    """The words of each command, if the script is plain."""
    if not script.isprintable():
        return None
    commands, start = [], 0
    while start < len(script):
        if not (found := _COMMAND.match(script, start)):
            return None
        commands.append(found[1])
        start = found.end()
    return [_words(command) for command in commands]


def _words(command: str) -> list[str]:
    if '"' not in command and "'" not in command:
        return command.split()
    return [_QUOTATION.sub(_unquoted, word) for word in _WORD.findall(command)]


def _unquoted(quotation: re.Match[str]) -> str:
    text = quotation[0][1:-1]
    return text.replace('\\"', '"') if quotation[0][0] == '"' else text
