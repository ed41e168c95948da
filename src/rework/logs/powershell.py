"""PowerShell, put into the words of a POSIX shell so that one parser reads both."""

import posixpath
import re

# Each cmdlet and its aliases, by the POSIX program that does the same to files.
_CMDLETS = {
    "cd": "set-location push-location sl chdir",
    "cat": "get-content gc",
    "grep": "select-string sls findstr get-childitem gci dir",
    "tee": "set-content add-content clear-content out-file tee-object",
    "touch": "new-item ni",
    "rm": "remove-item ri del erase",
    "cp": "copy-item cpi copy",
    "mv": "move-item mi move rename-item rni ren",
    "curl": "invoke-webrequest invoke-restmethod iwr irm",
}
_PROGRAM_OF = {name: program for program, names in _CMDLETS.items() for name in names.split()}
_SHARED_NAMES = ("cd", "cat", "tee", "rm", "cp", "mv")  # PowerShell has these as aliases.
_SOURCES = ("-path", "-literalpath", "-filepath")
_DESTINATIONS = ("-destination", "-newname")
# Any other parameter is a switch, such as -Force.
_VALUED = frozenset(
    """-value -encoding -erroraction -ea -warningaction -errorvariable -outvariable -itemtype -type
    -name -filter -include -exclude -totalcount -tail -head -first -last -readcount -delimiter
    -inputobject -width -variable""".split()  # noqa: SIM905
).union(_SOURCES, _DESTINATIONS)
_MAX_ARGUMENTS = 1000
_HERE_STRING = re.compile(r"""(?ms)@(['"])\r?$.*?(?:^\1@|\Z)""")
_CALL_OPERATOR = re.compile(r"(?m)(^|[;|({]|&&)[ \t]*&[ \t]+")


def posix_script(script: str) -> str:
    """A script in the POSIX spelling of its paths, continued lines, calls and redirections."""
    script = _HERE_STRING.sub("''", script.replace("\\", "/"))
    script = _CALL_OPERATOR.sub(r"\1 ", re.sub(r"`\r?\n", " ", script))
    return re.sub(r"(?i)\*?> *\$null\b", ">/dev/null", script).replace("*>", "&>")


def posix_command(program: str, arguments: list[str]) -> tuple[str, list[str]]:
    """A cmdlet as the POSIX command that touches the same files. Any other stays as it is."""
    is_alias = program in _SHARED_NAMES and not _VALUED.isdisjoint(map(str.lower, arguments))
    if program not in _PROGRAM_OF and not is_alias:
        return program, arguments
    named, positional = _parameters(arguments[:_MAX_ARGUMENTS])
    twin = _PROGRAM_OF.get(program, program)
    values = [named[name] for name in _SOURCES if name in named] + positional
    paths = values[0].split(",") if values else []
    if twin == "touch":
        if named.get("-itemtype", named.get("-type", "")).lower().startswith("d"):
            return "mkdir", paths
        if "-name" in named:
            paths = [posixpath.join(folder, named["-name"]) for folder in paths or [""]]
    elif twin in ("cp", "mv") and paths:
        destinations = [named[name] for name in _DESTINATIONS if name in named] + values[1:]
        folder = posixpath.dirname(paths[0]) if program in ("rename-item", "rni", "ren") else ""
        paths += [posixpath.join(folder, name) for name in destinations[:1]]
    return twin, paths


def _parameters(arguments: list[str]) -> tuple[dict[str, str], list[str]]:
    """A cmdlet's named and positional values. A list such as `a, b` is one value."""
    values: list[str] = []
    for word in arguments:
        if values and (values[-1].endswith(",") or word.startswith(",")):
            values[-1] += word
        else:
            values.append(word)
    named, positional, words = {}, [], iter(values)
    for word in words:
        if word.lower() in _VALUED:
            named[word.lower()] = next(words, "")
        elif word and not re.fullmatch(r"-.*|/[a-zA-Z]", word):  # As cmd.exe writes a switch.
            positional.append(word)
    return named, positional
