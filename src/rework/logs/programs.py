"""What well-known programs do, told from their words: the files they touch, and their class."""

import posixpath
import re
from collections.abc import Container
from functools import lru_cache
from itertools import pairwise

from msgspec import Struct, field

from rework.logs.events import CommandClass, Revert
from rework.logs.targets import Target

UNKNOWN = "\0"  # Stands in a word for what only the running shell knew.


class Effects(Struct, gc=False):
    targets: list[Target] = field(default_factory=list)
    classes: set[CommandClass] = field(default_factory=set)
    revert: Revert | None = None
    worktrees: list[str] = field(default_factory=list)
    may_write_unnamed: bool = False  # It may write files that are not among `targets`.


# Programs that run the command after them, with their options that take a value.
_PREFIXES: dict[str, tuple[str, ...]] = {
    "time": (), "command": (), "exec": (), "nohup": (), "rtk": (), "bunx": (), "uvx": ("--from",),
    "env": ("-u",), "nice": ("-n",), "sudo": ("-u",), "timeout": ("-s", "-k"), "npx": ("-p",),
    "xargs": ("-n", "-I", "-P"), "uv run": ("--with", "--extra", "--group", "--project"),
    "poetry run": (), "bundle exec": (), "pnpm exec": (), "pnpm dlx": (), "mise exec": (),
    "pipenv run": (), "pdm run": (), "hatch run": (), "coverage run": ("--source",),
}  # fmt: skip
_LAUNCHERS = frozenset(prefix.partition(" ")[0] for prefix in _PREFIXES)
_PROGRAMS: dict[CommandClass, str] = {
    "test": """pytest unittest tox nox jest vitest mocha rspec phpunit ctest bats gotestsum cypress
        invoke-pester""",
    "lint": """ruff mypy pyright ty flake8 pylint black eslint biome oxlint prettier tsc vue-tsc
        svelte-check golangci-lint gofmt rubocop shellcheck swiftlint markdownlint pre-commit""",
    "build": "gcc g++ cc clang nvcc javac rustc cmake ninja webpack esbuild tsup pdflatex",
    "run": "python node tsx ts-node ruby php java uvicorn flask sh bash zsh",
    "install": "pip pip3 brew apt apt-get gem",
    "vcs": "git gh glab jj",
    "http": "curl wget http",
    "browser": "open xdg-open agent-browser playwright-cli chromium screencapture",
    "search": "grep egrep rg ag find fd ls tree",
    "edit": "patch",
}
_CLASS_OF = {name: kind for kind, names in _PROGRAMS.items() for name in names.split()}
# Programs whose class depends on the task that they are given.
_RUNNERS = frozenset(
    """npm pnpm yarn bun deno turbo nx make just mise task go cargo dotnet swift mvn mvnw gradle
    gradlew mix rake rails flutter dart xcodebuild uv poetry composer playwright vite next docker
    docker-compose zig""".split()  # noqa: SIM905
)
_TASKS: dict[CommandClass, re.Pattern[str]] = {
    "test": re.compile(r"(?:\b|_)(?:tests?|nextest|vitest|jest|e2e|spec|coverage|verify)(?:\b|_)"),
    "lint": re.compile(r"\b(?:lint|fmt|format|vet|clippy|check|type-?check|analyze|tsc|biome)\b"),
    "build": re.compile(r"\b(?:build|compile|package|assemble)"),
    "install": re.compile(r"^(?:install|i|ci|add|sync|get|mod|restore|remove|update)$"),
}
_GIT_CLASSES: dict[str, CommandClass] = {"commit": "commit", "grep": "search", "apply": "edit"}
_READERS = ("cat", "bat", "less", "more", "nl")
_WRITERS = ("tee", "touch", "rm", "truncate")
_WRITING_CLASSES = ("lint", "build", "run", "install", "edit")
# Programs without a class that write no file by themselves.
_QUIET = frozenset(
    """awk cat cut date diff echo false head jq less mkdir more nl printf ps pwd sed sleep sort stat
    tail test tr true uniq wait wc which""".split()  # noqa: SIM905
)
_SCRIPT_OPTION = re.compile(r"-[a-zA-Z0]*e|-f|--expression")
_BACKUP_SUFFIX = re.compile(r"\.(?:bak|backup|orig|old|tmp)")
_IN_PLACE_OPTION = re.compile(r"-[Eanlprsz0-9]*i|--in-place")


@lru_cache(maxsize=256)
def program_name(path: str) -> str:
    """The same name for a program on any system, and for any version of Python."""
    name = re.sub(r"\.(?:exe|cmd|bat|ps1)$", "", re.split(r"[/\\]", path)[-1].lower())
    return "python" if re.fullmatch(r"py|python[\d.]*", name) else name


def unwrapped(words: list[str]) -> list[str]:
    """A command without the prefixes, such as `time` or `uv run`, that only launch it."""
    start = 0
    while start < len(words) and (name := program_name(words[start])) in _LAUNCHERS:
        prefix = name if name in _PREFIXES else " ".join([name, *words[start + 1 : start + 2]])
        if prefix not in _PREFIXES or words[start : start + 2] == ["command", "-v"]:
            break
        start += prefix.count(" ") + 1
        while start < len(words) and re.match(r"-|\w+=|[\d.]+[smh]?$", words[start]):
            start += 2 if words[start] in _PREFIXES[prefix] else 1
    return words[start:]


def operands(arguments: list[str], valued: Container[str] = ()) -> list[str]:
    """The arguments that are neither an option nor the value of one."""
    found: list[str] = []
    words = iter(arguments)
    for word in words:
        if word == "--":
            found += words
        elif word in valued:
            next(words, None)
        elif not word.startswith("-"):
            found.append(word)
    return found


def add_program(
    program: str, arguments: list[str], effects: Effects, *, is_local: bool
) -> list[Target]:
    """Note a simple command's class and any revert, and give the files that it names.

    A program `is_local` if it was given by its path, as a project's own scripts are.
    """
    if program == "git":
        return _git(arguments, effects)
    if targets := _targets(program, arguments):
        return targets
    kind = _class(program, arguments, is_local)
    if kind:
        effects.classes.add(kind)
    if program == "find":
        effects.may_write_unnamed |= any(
            word.startswith(("-exec", "-delete")) for word in arguments
        )
    else:
        effects.may_write_unnamed |= kind in _WRITING_CLASSES if kind else program not in _QUIET
    return []


def _class(program: str, arguments: list[str], is_local: bool) -> CommandClass | None:
    if program == "python" and (module := _module_command(arguments)):
        program, *arguments = module
    if program in _RUNNERS:
        for task in operands(arguments, ("--filter", "-F", "-C", "--cwd", "--prefix", "--dir"))[:2]:
            if kind := _task_class(task):
                return kind
        return "build" if program == "make" else "run"
    known = _CLASS_OF.get(program, "run" if is_local else None)
    if known == "run":
        script = program if program not in _CLASS_OF else "".join(arguments[:1]).rpartition("/")[2]
        return "test" if len(script) < 100 and _TASKS["test"].search(script) else "run"
    return known


def _module_command(arguments: list[str]) -> list[str]:
    """What follows Python's `-m`, if it is one of the interpreter's own options."""
    place = arguments.index("-m") if "-m" in arguments else len(arguments)
    is_own = "-c" not in arguments[:place] and not operands(arguments[:place], ("-W", "-X"))
    return unwrapped(arguments[place + 1 :]) if is_own else []


@lru_cache(maxsize=256)
def _task_class(task: str) -> CommandClass | None:
    return next((kind for kind, pattern in _TASKS.items() if pattern.search(task)), None)


def _targets(program: str, arguments: list[str]) -> list[Target]:
    if program in _READERS:
        return [Target("read", path, "all") for path in operands(arguments, ("-r",))]
    if program in ("head", "tail"):
        if not (paths := operands(arguments, ("-n", "-c", "--lines", "--bytes"))):
            return []
        named = set(paths)
        part = _range(" ".join([program, *(word for word in arguments if word not in named)]))
        return [Target("read", path, part) for path in paths]
    if program in _WRITERS:
        return [Target("edit", path) for path in operands(arguments, ("-s", "-t"))]
    if program in ("cp", "mv"):
        return _transfer(program, arguments)
    if program in ("sed", "gsed", "perl"):
        return _stream_edit(program, arguments)
    return []


def _transfer(program: str, arguments: list[str]) -> list[Target]:
    """The files that `cp` or `mv` makes, and those that `mv` takes away."""
    paths = operands(arguments, ("-t",))
    folders = [f"{value}/" for option, value in pairwise(arguments) if option == "-t"]
    *sources, destination = [*paths, *folders[:1]] or [""]
    if not sources:  # The rest comes from a pipe.
        return [Target("edit", UNKNOWN)] if destination else []
    made = [destination]
    if len(sources) > 1 or _is_folder(destination, sources[0]):
        names = (posixpath.basename(source.rstrip("/")) for source in sources)
        made = [posixpath.join(destination, name) for name in names]
    return [Target("edit", path) for path in (sources + made if program == "mv" else made)]


def _is_folder(destination: str, source: str) -> bool:
    """The log does not say, but `a.md` is not renamed to `docs`, as `a.md.bak` may be to `a.md`."""
    name, source_name = posixpath.basename(destination), posixpath.basename(source)
    if name in ("", ".", "..", "~"):
        return bool(source_name) or name != ""  # `mv old/ new/` renames a folder.
    return "." not in name and "." in source_name[1:] and not source_name.startswith(name)


def _stream_edit(program: str, arguments: list[str]) -> list[Target]:
    scripted = {word for word in arguments if _SCRIPT_OPTION.fullmatch(word)}
    # BSD's `sed -i` takes the backup's suffix as a word of its own, which may be empty.
    suffixes = {b for a, b in pairwise(arguments) if a == "-i" and _BACKUP_SUFFIX.fullmatch(b)}
    words = [word for word in operands(arguments, scripted) if word and word not in suffixes]
    paths = words if scripted else words[1:]
    if any(map(_IN_PLACE_OPTION.match, arguments)):
        return [Target("edit", path) for path in paths or [UNKNOWN]]  # Or they come from a pipe.
    if program == "perl" or not paths:
        return []
    part = _range("sed " + words[0])
    return [Target("read", path, part) for path in paths]


def _range(part: str) -> str:
    """The part that a program reads, as its name and numbers: a range may hold no text."""
    return " ".join([part.partition(" ")[0], *re.findall(r"\+?\d{1,9}", part)[:4]])


def _git(arguments: list[str], effects: Effects) -> list[Target]:
    start = 0
    while start < len(arguments) and arguments[start].startswith("-"):
        start += 2 if arguments[start] in ("-C", "-c", "--git-dir", "--work-tree") else 1
    verb, *rest = arguments[start:] or [""]
    effects.classes.add("vcs" if "--check" in rest else _GIT_CLASSES.get(verb, "vcs"))
    effects.revert = effects.revert or _revert(verb, rest)
    if verb in ("mv", "rm") and "--cached" not in rest:
        return _targets(verb, rest)
    effects.may_write_unnamed |= verb == "apply" and "--check" not in rest
    return []


def _revert(verb: str, arguments: list[str]) -> Revert | None:
    given = set(arguments)
    if given & {"--help", "-h"}:
        return None
    if verb == "revert" and not given & {"--abort", "--quit", "--continue", "--skip"}:
        return "revert"
    if verb == "reset" and "--hard" in given:
        return "reset"
    if verb == "checkout" and not given & {"-b", "-B", "--ours", "--theirs"}:
        names_files = "--" in arguments[:-1] or "." in given or len(operands(arguments)) > 1
        return "checkout" if names_files else None
    if verb == "restore" and (given & {"--worktree", "-W"} or not given & {"--staged", "-S"}):
        return "restore"
    if verb == "stash" and arguments[:1] in (["drop"], ["clear"]):
        return "stash_drop"
    return None
