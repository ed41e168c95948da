"""Splits the command lines that need no grammar. Most are such, and the grammar is slow.

A plain line is commands joined by `|`, `&&`, `||` or `;`. It expands nothing, opens no block, and
redirects nothing but its errors. Any doubt leaves a line to the grammar.
"""

import re

_KEYWORDS = """case coproc declare do done elif else esac export fi for function if in local
    readonly select then typeset unset unsetenv until while""".split()  # noqa: SIM905
_QUOTED = r"""'[^'\0]*+'|"(?:[^"$`\\\0\r]++|\\[^"\0\r\n])*+\""""
_WORD = rf"(?![=:]|2>|- +2>)(?:[\w./=:,@%+~*^-]++|{_QUOTED})++"
_COMMAND = (
    rf"((?!(?:{'|'.join(_KEYWORDS)})\b)[A-Za-z./][\w./-]*+(?: ++{_WORD})*+)(?: 2>&1| 2>/dev/null)?"
)
_NEXT_COMMAND = re.compile(rf"{_COMMAND} *+(?:(?:&&|\|\|?|;) *+(?!\Z)|\Z)", re.ASCII)
_WORDS = re.compile(_WORD, re.ASCII)
_QUOTES = re.compile(_QUOTED)


def plain_commands(script: str) -> list[list[str]] | None:
    """The words of each command, as its program gets them, or None if the line is not plain."""
    commands, start = [], 0
    while start < len(script):
        match = _NEXT_COMMAND.match(script, start)
        if match is None:
            return None
        commands.append(match[1])
        start = match.end()
    return list(map(_words, commands))


def _words(command: str) -> list[str]:
    if "'" not in command and '"' not in command:
        return command.split()
    return [
        _QUOTES.sub(_unquoted, word) if "'" in word or '"' in word else word
        for word in _WORDS.findall(command)
    ]


def _unquoted(quoted: re.Match[str]) -> str:
    return quoted[0][1:-1]
