"""What a shell command does. It is parsed, so that quoted text and heredocs are never commands."""

from __future__ import annotations

import posixpath
import re
from functools import cache, lru_cache
from itertools import pairwise
from typing import TYPE_CHECKING

from rework.logs import powershell
from rework.logs.paths import MAX_PATH_CHARACTERS, is_absolute
from rework.logs.programs import UNKNOWN, Effects, add_program, operands, program_name, unwrapped
from rework.logs.targets import Target, patch_targets

if TYPE_CHECKING:
    from tree_sitter import Node, Parser

MAX_COMMAND_CHARACTERS = 2**20
_MAX_HEREDOC_WORK = 10**7
_MAX_SHELL_DEPTH = 3
_SHELLS = ("sh", "bash", "zsh", "dash")
_WINDOWS_SHELLS = ("powershell", "pwsh", "cmd")
_NO_ARGUMENTS = ("variable_assignment", "file_redirect", "herestring_redirect")
_LEAVES = frozenset(
    ("word", "raw_string", "string_content", "number", "comment", "command_name", "heredoc_body")
) | {"function_definition"}  # Defining a function runs nothing.
# Most commands are bare words, and splitting them is faster than visiting a node for each.
_BARE = re.compile(rb"[\w./-]++(?: [\w./:,@%+~*=-]++)*+")
_NESTING = re.compile(rb"[(`<>]")  # Without these a command holds no other, and no redirection.
_PATTERN = re.compile(r"[*?{\n]")


@cache
def _parser() -> Parser:
    import tree_sitter_bash  # Slow to load, and many runs meet no command.
    from tree_sitter import Language, Parser

    return Parser(Language(tree_sitter_bash.language()))


@lru_cache(maxsize=256)
def parse_command(command: str, *, is_powershell: bool = False) -> Effects:
    """The effects of a command line. Paths are as written, after any `cd` that it holds."""
    effects = Effects()
    if len(command) <= MAX_COMMAND_CHARACTERS and _heredoc_work(command) <= _MAX_HEREDOC_WORK:
        _run_script(powershell.posix_script(command) if is_powershell else command, "", effects, 0)
    return effects


def _heredoc_work(command: str) -> int:
    """In an unquoted heredoc, the grammar reads a line again for each expansion in it."""
    if "<<" not in command or not (heredoc := re.search(r"<<-? *\w", command)):
        return 0
    return sum(len(line) * line.count("$") for line in command[heredoc.end() :].split("\n"))


def _run_script(script: str, folder: str, effects: Effects, depth: int) -> str:
    """Add a script's effects, and give the folder in which it ends."""
    source = script.encode("utf-8", "replace")
    # A string on the stack is the folder to go back to when a subshell ends.
    stack: list[Node | str] = [_parser().parse(source).root_node]
    heredocs: dict[int, str] = {}  # By the end of the command that reads each.
    while stack:
        node = stack.pop()
        if isinstance(node, str):
            folder = node
            continue
        kind = node.type
        if kind == "command" and not heredocs and (bare := _BARE.fullmatch(node.text or b"")):
            folder = _run(unwrapped(bare[0].decode().split()), "", folder, effects, depth)
            continue
        children = node.named_children
        if kind == "command":
            heredoc = heredocs.get(node.end_byte, "")
            for words in _commands(children, source):
                folder = _run(unwrapped(words), heredoc, folder, effects, depth)
            if not _NESTING.search(source, node.start_byte, node.end_byte):
                continue
        elif kind == "redirected_statement" and children[-1].type == "heredoc_redirect":
            heredocs[children[0].end_byte] = _text(children[-1])
        elif kind == "file_redirect":
            _add(effects, _redirected(node), folder)
        elif kind in ("subshell", "command_substitution"):
            stack.append(folder)
        stack += [child for child in reversed(children) if child.type not in _LEAVES]
    return folder


def _run(words: list[str], heredoc: str, folder: str, effects: Effects, depth: int) -> str:
    """Add one simple command's effects, and give the folder in which the next one runs."""
    if not words:
        return folder
    program, arguments = powershell.posix_command(program_name(words[0]), words[1:])
    if program in ("cd", "pushd"):
        folder = _within(folder, arguments[-1] if arguments and arguments[-1] != "-" else UNKNOWN)
        return folder if len(folder) <= MAX_PATH_CHARACTERS else UNKNOWN
    if depth < _MAX_SHELL_DEPTH and (script := _inner_script(program, arguments)):
        last = _run_script(script.replace(UNKNOWN, "${_}"), folder, effects, depth + 1)
        return last if program == "eval" else folder  # Any other has a process of its own.
    if program in ("apply_patch", "applypatch"):
        _add(effects, patch_targets("\n".join(arguments) or heredoc), folder)
        return folder
    if program == "git" and arguments[:2] == ["worktree", "add"]:
        paths = operands(arguments[2:], valued=("-b", "-B"))
        effects.worktrees += [_within(folder, path) for path in paths[:1]]
    if targets := add_program(program, arguments, effects, is_local="/" in words[0]):
        _add(effects, targets, folder)
    return folder


def _inner_script(program: str, arguments: list[str]) -> str | None:
    """The script that a command hands to a shell."""
    if program == "eval":
        return " ".join(arguments)
    if program in _SHELLS:
        return next((b for a, b in pairwise(arguments) if re.fullmatch(r"-\w*c", a)), None)
    for place, flag in enumerate(arguments) if program in _WINDOWS_SHELLS else ():
        if flag.lower() in ("-command", "-c", "/c", "//c"):
            return powershell.posix_script(" ".join(arguments[place + 1 :]))
    return None


def _add(effects: Effects, targets: list[Target], folder: str) -> None:
    for target in targets:
        if target.path in ("", "-", "NUL", "nul") or target.path.startswith("/dev/"):
            continue
        effects.classes.add(target.action)
        target.path = _within(folder, target.path)
        # What a variable or a glob stands for is not in the log.
        if UNKNOWN not in target.path and not _PATTERN.search(target.path):
            effects.targets.append(target)
        elif target.action == "edit":
            effects.may_write_unnamed = True


def _within(folder: str, path: str) -> str:
    return path if is_absolute(path) else posixpath.join(folder, path)


def _redirected(node: Node) -> list[Target]:
    operator = next((child.type for child in node.children if not child.is_named), "")
    destination = node.child_by_field_name("destination")
    if destination is None or operator not in (">", ">>", ">|", "&>", "&>>", "<"):
        return []
    path = _word(destination)
    return [Target("read", path, "all") if operator == "<" else Target("edit", path)]


def _commands(children: list[Node], source: bytes) -> list[list[str]]:
    """A command's words. After a long pipeline the grammar can take the next lines for more."""
    commands: list[list[str]] = [[]]
    end = children[0].start_byte if children else 0
    is_multiline = b"\n" in source
    for child in children:
        if is_multiline:
            if b"\n" in source[end : child.start_byte].replace(b"\\\n", b""):
                commands.append([])
            end = child.end_byte
        if child.type not in _NO_ARGUMENTS:
            commands[-1].append(_word(child))
    return commands


def _word(node: Node) -> str:
    """A word as the program gets it, with `UNKNOWN` for each expansion."""
    kind = node.type
    if kind in ("word", "number") or (kind == "command_name" and (node.text or b"").isalnum()):
        text = _text(node)
        is_escaped = "\\" in text and text[1:3] != ":\\"  # A Windows path keeps its backslashes.
        return re.sub(r"\\(.)", r"\1", text) if is_escaped else text
    if kind == "raw_string":
        return _text(node)[1:-1]
    if kind == "string" and all(part.type == "string_content" for part in node.named_children):
        return _text(node)[1:-1].replace('\\"', '"')
    if kind == "string_content":
        return _text(node)
    if kind in ("command_name", "concatenation", "string"):
        return "".join(map(_word, node.named_children))
    return UNKNOWN


def _text(node: Node) -> str:
    return (node.text or b"").decode("utf-8", "replace")
