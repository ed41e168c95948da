"""Names the cause of a failed call, so that failures with one cure are counted together."""

import re

# These open a result, and say only that the call failed.
_PREAMBLE = re.compile(r"\s*(?:<tool_use_error>|#+ Error\s+|Error: )*")
_EXIT_CODE = re.compile(r"Exit code -?\d+")
_FIRST_SENTENCE = re.compile(r"(.*?)(?:\.\s|\.?</tool_use_error>|\n|$)")
_PARTICULARS = re.compile(r"(?<![^\s'\"(])(?:[A-Za-z]:\\|~?/)[^\s'\")]+|\b\d{3,}")
# The fault is the machine's or the shell's, whichever command met it.
_SHELL_FAULT = re.compile(
    r"command not found|no matches found|no such file or directory|permission denied"
    r"|index\.lock|address already in use|connection refused|command timed out",
    re.IGNORECASE,
)
_SETTING_UP = re.compile(r"\s*(?:#.*\n\s*|cd [^&;\n]+[&;\n]*\s*|\w+=[^\s($`]*\s+)*")
_PROGRAM = re.compile(r"(?:\S*/)?([\w.+-]+(?: [a-z][a-z:-]*(?!\S))?)(?!\S)")
_QUOTED = re.compile(r"""'[^']*'?|"[^"]*"?|<<.*""", re.DOTALL)
_NAMED_PROGRAMS = 2
_READ_CHARACTERS = 2_000


def cause_of(result: str, command: str) -> str:
    """The error's first sentence without paths and sizes; for a shell, its fault or command."""
    error = _PREAMBLE.sub("", result[:_READ_CHARACTERS], count=1)
    if _EXIT_CODE.match(error):
        if fault := _SHELL_FAULT.search(error):
            return fault[0].lower()
        if programs := _programs(command[:_READ_CHARACTERS]):
            return f"`{' && '.join(programs[:_NAMED_PROGRAMS])} …` failed"
    return _PARTICULARS.sub("…", _FIRST_SENTENCE.findall(error)[0])


def _programs(command: str) -> list[str]:
    """The programs of a chain, each with its subcommand. Any of them may have ended it."""
    links = (_SETTING_UP.sub("", link, count=1) for link in _QUOTED.sub("''", command).split("&&"))
    return list(dict.fromkeys(found[1] for link in links if (found := _PROGRAM.match(link))))
