"""The paths that a plan or an opening prompt names, by the rules in the first registration."""

import re
from collections.abc import Iterator

from rework.logs.paths import Project, is_absolute

_EXTENSIONS = frozenset(
    """adoc astro bash bat c cc cfg cjs clj cmake conf cpp cs csproj css csv cts cu dart env erb erl
    ex exs fs gd go gradle graphql h hbs hcl hpp hs htm html ini ipynb java jl js json jsonc jsonl
    jsx kt kts less lock lua mdc md mdx mjs ml mod mts nix php pl plist png prisma properties proto
    ps1 py pyi rb rs rst sass scala scss sh sln sol sql svelte svg swift tex tf tmpl toml ts tsv tsx
    txt vue xaml xml yaml yml zig zsh""".split()  # noqa: SIM905
)
_NAMED_FILES = re.compile(
    r"Makefile|Dockerfile|Justfile|Gemfile|LICENSE"
    r"|\.(?:env(?:\.\w+)?|\w+ignore|\w+rc|editorconfig|gitattributes)"
)
_CUSTOMARY_FOLDERS = frozenset(
    """app apps bin cmd components config crates doc docs examples internal lib packages pkg public
    scripts spec src test tests tools""".split()  # noqa: SIM905
)
_PRODUCTS = re.compile(r"(?i)(?:node|next|nuxt|vue|react|three|d3|chart|express|nest|p5)\.js")

_CJK = r"[\u1100-\u11ff\u3005-\u3007\u3040-\u9fff\uac00-\ud7af\uf900-\ufaff\uff66-\uff9f]"
_URL = re.compile(r"(?<![A-Za-z])[A-Za-z][A-Za-z0-9+]{1,15}://[^\s，。、；）]+")
_TRANSCRIPT = re.compile(r"read the full transcript at: *(\S[^\n]*)")
_WORD = re.compile(r"(?:[\w@.~+*/-]+|(?<=[A-Za-z])(?<![A-Za-z]{2}):(?=/)|(?<=/)[(\[][\w.-]+[)\]])+")
_MAY_BE_PATH = re.compile(r"[/\\]|\.\w|file|LICENSE")
_LEADING_DOTS = re.compile(r"^(?:\.\.?/)+")
_MAX_WORD_CHARACTERS = 2000
# Chinese, Japanese and Korean words touch a path without a space.
# These two are slow to compile, which waits for the first word that is not ASCII.
_GLUED = rf"^{_CJK}+(?=[A-Za-z@~]|\.\.?/)|(?<=[A-Za-z0-9/*]){_CJK}+\.?$"
_GLUED_TO_FILE = rf"(\.[A-Za-z][A-Za-z0-9]*){_CJK}+"


def transcript_session(handoff: str) -> str | None:
    """The id of the session whose transcript a plan hand-off points to."""
    match = _TRANSCRIPT.search(handoff)
    found = match and re.search(r"[/\\]([\w-]+)\.jsonl", match[1])
    return found[1] if found and "REDACTED" not in found[1] else None


def planned_paths(text: str, project: Project) -> dict[str, bool]:
    """Each path that a text names, in order, and whether it is a folder."""
    planned: dict[str, bool] = {}
    for path, is_folder in _mentions(_TRANSCRIPT.sub("", text), project.is_windows):
        place, file = project.locate(_LEADING_DOTS.sub("", path))
        if place == "project" and file:
            planned.setdefault(file, is_folder)
    return planned


def _mentions(text: str, is_windows: bool) -> Iterator[tuple[str, bool]]:
    for chunk in filter(_MAY_BE_PATH.search, dict.fromkeys(text.split())):
        chunk = _URL.sub("", chunk) if "://" in chunk else chunk
        chunk = chunk.replace("\\", "/" if is_windows else " ")
        chunk = chunk if chunk.isascii() else re.sub(_GLUED_TO_FILE, r"\1 ", chunk)
        for match in _WORD.finditer(chunk):
            word, is_code = match[0], chunk.endswith("`", 0, match.start())
            if len(word) <= _MAX_WORD_CHARACTERS and (mention := _mention(word, is_code)):
                yield mention


def _mention(word: str, is_code: bool) -> tuple[str, bool] | None:
    word = _trimmed(_without_bold(_trimmed(word)))
    path, star, _ = word.removeprefix("@").partition("*")
    if star:
        path = path[: path.rfind("/") + 1]
    if "/" not in path and not _is_file(path):
        return None
    parts = [part for part in path.split("/") if part.strip(".")]
    if not parts or not re.search("[A-Za-z]", path):
        return None
    if not path.endswith("/") and _is_file(parts[-1]):
        return None if _PRODUCTS.fullmatch(path) else (path, False)
    is_marked = is_code or word.startswith(("@", "./")) or path.endswith("/") or is_absolute(path)
    if "/" in path and (is_marked or parts[0] in _CUSTOMARY_FOLDERS):
        return path, not re.search(r"\w\.\w+$", path)
    return None


def _trimmed(word: str) -> str:
    return (word if word.isascii() else re.sub(_GLUED, "", word)).rstrip(".")


def _without_bold(word: str) -> str:
    """Bold text can span words, so either mark may come alone. Beside a slash, it is a glob."""
    is_closed = word.endswith("**") and not word.endswith("/**")
    if is_closed or (word.startswith("**") and not word.startswith("**/")):
        return word.removeprefix("**").removesuffix("**")
    return word


def _is_file(name: str) -> bool:
    stem, _, extension = name.rpartition(".")
    return bool(stem and extension in _EXTENSIONS) or bool(_NAMED_FILES.fullmatch(name))
