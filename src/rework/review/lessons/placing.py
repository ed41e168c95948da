"""Chooses the files for a lesson's line: every client of its project is sent it, and loses nothing.

Each choice is tried on a disk that holds the draft, by the clients' own rules for loading.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from datetime import date, datetime, timedelta
from pathlib import Path

from rework.changes import Draft
from rework.errors import ReworkError
from rework.logs.clients import CLAUDE_CODE, CLIENTS, CODEX, Client
from rework.logs.disk import Disk, folders_up_to_git_root, is_same_file
from rework.logs.setup import real
from rework.loop.hooks import feedback, installation
from rework.review.history import Conversation
from rework.review.lessons.reach import Audience, Reach, feedback_settings, is_utf8, live_versions
from rework.review.lessons.writing import Markdown
from rework.study import SETTINGS
from rework.text import listed, shorten

FEEDBACK = "feedback"

_SHARED_NAMES = (
    "AGENTS.md",
    "CLAUDE.md",
    ".claude/CLAUDE.md",
    "AGENTS.override.md",
    ".github/copilot-instructions.md",
)
_WEEK = timedelta(days=7)
_CERTAIN = (CLAUDE_CODE, CODEX)  # Whoever else works in a project is likely to use one of these.


@dataclass
class Placing:
    """The drafts that bring a line to its audiences. With none, they are sent it already."""

    audiences: list[Audience]
    drafts: list[Draft] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # Why the files are not only the one named.
    feedback: Path | None = None

    @property
    def clients(self) -> str:
        return listed(dict.fromkeys(each.client.name for each in self.audiences))

    def reach(self, *more: Draft) -> Reach:
        return Reach(Disk({draft.path: draft.after for draft in (*self.drafts, *more)}))

    def untold(self, line: str, *more: Draft) -> list[Audience]:
        reach = self.reach(*more)
        return [each for each in self.audiences if not reach.sources(each, line)]


class Placer:
    """For a point that came up in some of a person's sessions, or in none yet."""

    def __init__(self, sessions: Iterable[Conversation], of_point: Sequence[Conversation]) -> None:
        self._sessions, self._of_point = list(sessions), of_point
        self._live = live_versions(self._sessions)

    def place(self, line: str, to: str | None = None, pause: int | None = None) -> Placing:
        """`to` names a file, or the feedback. A refusal says why, and what would do."""
        if to == FEEDBACK:
            return self._in_feedback(line, pause)
        named = _markdown_file(to) if to else None
        if named and _is_for_all_projects(named):
            return self._for_all_projects(line, named)
        if named or (len(self._projects()) == 1 and self._is_of_one_project()):
            return self._in_project(line, named)
        return self._for_all_projects(line, None)

    def _in_project(self, line: str, named: Path | None) -> Placing:
        project = self._project_of(named) if named else self._projects()[0]
        placing = Placing(self._audiences_in(project, named))
        files = _shared_files(project, placing)
        if not named:
            return _completed(placing, line, files)
        is_usual = named in {project / client.instruction_file for client in CLIENTS.values()}
        owners = [Audience(each, project) for each in _CERTAIN if _is_own_name(named, each)]
        refusal = _add(placing, line, named, owners if is_usual else [])
        untold = placing.untold(line)
        if not refusal and untold and ".local." in named.name:
            refusal = f"{untold[0].client.name}, which you use there, does not read {named.name}"
        if refusal and not is_usual:
            better = _completed(Placing(placing.audiences), line, files).drafts
            hint = f"give {better[0].path}" if better else "the line is sent already"
            raise ReworkError(f"{refusal}; {hint}.")
        if untold:
            placing.notes.append(f"{refusal or _unread(named, untold)}.")
        return _completed(placing, line, files)

    def _for_all_projects(self, line: str, named: Path | None) -> Placing:
        placing = Placing(self._audiences_anywhere())
        if named:
            owners = [Audience(client, Path(named.anchor)) for client in _owners_of(named)]
            placing.audiences = placing.audiences or owners[:1]
            if refusal := _add(placing, line, named, owners):
                raise ReworkError(f"{refusal}; name another file.")
        elif self._is_of_one_project():
            placing.notes.append("The project's folder is not on this machine.")
        return _completed(placing, line, _own_files(placing))

    def _in_feedback(self, line: str, pause: int | None) -> Placing:
        path, settings = feedback_settings()
        if not settings.enabled or not settings.entries:
            raise ReworkError("The feedback hook is switched off in your settings; choose a file.")
        hooked = [each for each in self._audiences_anywhere() if each.client.runs_our_hooks]
        hooked = hooked or [Audience(CLAUDE_CODE, real(Path.cwd()))]
        if not all(installation.runs_in(each.folder, Disk()) for each in hooked):
            raise ReworkError(
                "The hooks that give the feedback do not run; `rework hooks install` them first, "
                "or choose a file."
            )
        placing = Placing(list({*hooked, *self._audiences_anywhere()}), feedback=real(path))
        if Reach().sources(hooked[0], line) != [path]:
            file = Markdown.of(path)
            if len(told := feedback.told_entries(file.text, settings)[::-1]) == settings.entries:
                file = file.with_paused(_giving_way(told, pause))
            placing.drafts.append(file.with_feedback(line, f"{date.today()}").draft())
        if not placing.reach().sources(hooked[0], line):
            raise ReworkError("The hook would cut that line; raise hooks.feedback.max_bytes.")
        return _completed(placing, line, _own_files(placing))

    def _projects(self) -> list[Path]:
        """Where the point came up, commonest first, as far as that is on this machine."""
        folders = Counter(filter(None, map(_folder_of, self._of_point)))
        return [folder for folder, _ in folders.most_common()]

    def _is_of_one_project(self) -> bool:
        return len({session.project for session in self._of_point}) == 1

    def _project_of(self, named: Path) -> Path:
        """The one that is meant: the point's or the current one, and failing those the file's."""
        starts = [Audience.of(session).folder for session in self._of_point]
        meant = [*self._projects(), *filter(Path.is_dir, starts), *self._current_project()]
        meant = [folder for folder in meant if folder != Path(folder.anchor)]
        own = named.parent
        if ".claude" in named.parts:
            own = next(folder.parent for folder in named.parents if folder.name == ".claude")
        if not meant:
            return own if own in self._starts() else folders_up_to_git_root(own)[-1]
        around = [folder for folder in meant if named.is_relative_to(folder)]
        if own in self._starts() and around:
            return own
        above = [own] if any(folder.is_relative_to(own) for folder in meant) else []
        return max(around, key=lambda folder: len(folder.parts), default=(above or meant)[0])

    def _current_project(self) -> list[Path]:
        here = real(Path.cwd())
        root = folders_up_to_git_root(here)[-1]
        is_project = (root / ".git").exists() and not (root / SETTINGS).exists()
        has_instructions = any((here / name).exists() for name in _SHARED_NAMES)
        is_known = here in self._starts() or (has_instructions and here != real(Path.home()))
        return [here] * is_known + [root] * is_project

    def _starts(self) -> set[Path]:
        return {Audience.of(session).folder for session in self._sessions}

    def _audiences_in(self, project: Path, named: Path | None) -> list[Audience]:
        """Each client that the logs show there: at its root, and wherever else it was begun."""
        root = folders_up_to_git_root(project)[-1]
        audiences: list[Audience] = []
        for session in self._sessions:
            start, home = Audience.of(session).of_today(self._live), _folder_of(session)
            if start.folder.is_relative_to(project) or home == project:
                audiences.append(replace(start, folder=project))
            is_below = start.folder.is_relative_to(project) and start.folder.is_dir()
            if is_below and folders_up_to_git_root(start.folder)[-1] == root:
                audiences.append(start)
        if audiences:
            versions = self._versions_in_use() | self._live
            older = [replace(each, version=versions.get(each.client.key)) for each in audiences]
            return list(dict.fromkeys([*audiences, *older]))
        # Without logs of it, its files tell its clients: by their names, or by being read.
        files = [project / name for name in _SHARED_NAMES if (project / name).exists()]
        used = {CLIENTS[session.client] for session in self._sessions} or set(_CERTAIN)
        clients = [each for each in _CERTAIN if named and _is_own_name(named, each)]
        for client in (each for each in CLIENTS.values() if each in used):
            sent = Reach().sent(Audience(client, project).of_today(self._live))
            clients += [client for file in files if file in sent or _is_own_name(file, client)]
        clients = list(dict.fromkeys(clients or [CLAUDE_CODE]))
        return [Audience(client, project).of_today(self._live) for client in clients]

    def _versions_in_use(self) -> dict[str, str | None]:
        """Clients update themselves, so only this week's logs tell that one is still old."""
        recent = (
            s for s in self._sessions if s.turns and s.turns[-1].order[0] > datetime.now() - _WEEK
        )
        return {s.client: s.client_version for s in sorted(recent, key=lambda s: s.turns[-1].order)}

    def _audiences_anywhere(self) -> list[Audience]:
        latest = {session.client: session for session in self._of_point or self._sessions}
        return [Audience.of(session).of_today(self._live) for session in latest.values()]


def require_harmless(drafts: Sequence[Draft], audiences: Sequence[Audience]) -> None:
    """For drafts that reword a line, which may push other lines past a client's limit."""
    before, after = Reach(), Reach(Disk({draft.path: draft.after for draft in drafts}))
    for audience in audiences:
        for path, text in before.sent(audience).items():
            kept = _text_of(path, after.sent(audience))
            if _lost(path, kept, after) > _lost(path, text, before):
                raise ReworkError(
                    f"{audience.client.name} would no longer be sent the end of {path}; shorten it."
                )


def _completed(placing: Placing, line: str, files: Sequence[Path]) -> Placing:
    """With those of the files that it takes to reach everybody, the widest reaching first."""
    while untold := placing.untold(line):
        tried: list[tuple[int, list[Draft]]] = []
        refusals = []
        for file in files:
            trial = replace(placing, drafts=list(placing.drafts))
            try:
                refusals.append(_add(trial, line, file))
            except ReworkError as error:
                refusals.append(str(error).partition(";")[0])
            if len(left := trial.untold(line)) < len(untold):
                tried.append((len(left), trial.drafts))
                if not left:
                    break
        if not tried:
            client, reach = untold[0].client.name, placing.reach()
            for path, text in reach.sent(untold[0]).items():
                if _lost(path, text, reach):
                    raise ReworkError(f"{client} would stop reading {path} too soon; shorten it.")
            reasons = [each for each in refusals if each and " does not read " not in each]
            reason = reasons[0] if reasons else f"{client} reads no file there"
            raise ReworkError(f"{reason}; mend that, so that the line can be sent.")
        placing.drafts = min(tried, key=lambda trial: trial[0])[1]
    return placing


def _add(placing: Placing, line: str, path: Path, owners: Sequence[Audience] = ()) -> str:
    """Draft the line into a file, if somebody gains by that and nobody loses. Or say why not."""
    before, everybody = placing.reach(), [*placing.audiences, *owners]

    def told_by_it(reach: Reach) -> set[Audience]:
        sources = ((each, reach.sources(each, line)) for each in everybody)
        return {each for each, files in sources if any(is_same_file(f, path) for f in files)}

    if told_by_it(before):
        return ""
    file = Markdown.of(path)
    if not is_utf8(file.original):
        raise ReworkError(f"Clients cannot read {path}, which is not UTF-8; save it as UTF-8.")
    shared = path.with_name(CODEX.instruction_file)
    if path.name == CLAUDE_CODE.instruction_file and file.original is None and shared.exists():
        # A Claude Code too old to read AGENTS.md needs this file. Today's then needs the import.
        too_old = (e for e in everybody if e.client is CLAUDE_CODE and e.version)
        if any(
            shared not in before.sent(e) and shared in before.sent(replace(e, version=None))
            for e in too_old
        ):
            file = replace(file, lines=(f"@{shared.name}\n",))
    best: tuple[int, Draft] | None = None
    harms = []
    for placed in file.with_instruction(line):
        after = placing.reach(draft := placed.draft())
        if told := told_by_it(after):
            harms.append(_harm(before, after, [*everybody, *_bystanders(everybody[0].folder)]))
            if not harms[-1] and (not best or len(told) > best[0]):
                best = len(told), draft
            if best and best[0] == len(set(everybody)):
                break
    if best:
        placing.drafts.append(best[1])
        return ""
    return f"With the line in {path.name}, {harms[0]}" if harms else _unread(path, everybody)


def _harm(before: Reach, after: Reach, audiences: Iterable[Audience]) -> str:
    for audience in audiences:
        for path, text in before.sent(audience).items():
            kept = _text_of(path, after.sent(audience))
            if Counter(text.split()) - Counter(kept.split()):
                part = "the end of " if kept.strip() else ""
                return f"{audience.client.name} would no longer be sent {part}{path}"
    return ""


def _text_of(path: Path, sent: dict[Path, str]) -> str:
    return next((text for other, text in sent.items() if is_same_file(other, path)), "")


def _lost(path: Path, sent: str, reach: Reach) -> int:
    """The characters at a file's end that lie past a client's limit."""
    whole, start = reach.disk.text(path).strip(), sent.strip().rstrip("\ufffd")
    return len(whole) - len(start) if whole.startswith(start) else 0


def _bystanders(project: Path) -> list[Audience]:
    """Who else may be sent less: a colleague's client, and work in a folder with its own file."""
    if project == Path(project.anchor):
        return []
    nested = (path.parent for depth in (1, 2) for path in project.glob("*/" * depth + "AGENTS.md"))
    folders = [project, *(each for each in nested if "node_modules" not in each.parts)]
    return [Audience(client, folder) for folder in folders[:20] for client in _CERTAIN]


def _shared_files(project: Path, placing: Placing) -> list[Path]:
    """The project's files that may take a line: those that exist, then new ones."""
    usual = [project / each.client.instruction_file for each in placing.audiences]
    # Codex can be set to read files of other names.
    sent = (
        path for each in placing.audiences if each.client is CODEX for path in Reach().sent(each)
    )
    others = [path for path in sent if path.parent == project]
    existing = filter(Path.exists, [*(project / name for name in _SHARED_NAMES), *others])
    return list(dict.fromkeys([*existing, *usual, project / CODEX.instruction_file]))


def _own_files(placing: Placing) -> list[Path]:
    files, usual = [], {client.own_instructions() for client in CLIENTS.values()}
    for audience in placing.audiences:
        own = audience.client.own_instructions()
        sent = Reach().sent(audience)  # OpenCode falls back on Claude Code's.
        files += [own, *(path for path in sent if path.parent == own.parent or path in usual)]
    return files


def _is_for_all_projects(path: Path) -> bool:
    return bool(_owners_of(path))


def _owners_of(path: Path) -> list[Client]:
    """The clients in whose own folder, or its `rules`, a file lies."""
    homes = ((client, real(client.own_instructions().parent)) for client in CLIENTS.values())
    return [c for c, home in homes if path.parent == home or path.is_relative_to(home / "rules")]


def _is_own_name(path: Path, client: Client) -> bool:
    return path.name.startswith(Path(client.instruction_file).stem + ".")


def _folder_of(session: Conversation) -> Path | None:
    """Its project, if that is on this machine: in its old place, or as the current one."""
    folder = Path(session.project or "")
    if folder.is_absolute() and folder.is_dir():
        return real(folder)
    here = folders_up_to_git_root(real(Path.cwd()))[-1]
    return here if here.name == session.project_name else None


def _unread(path: Path, audiences: Sequence[Audience]) -> str:
    return f"{audiences[0].client.name} in {audiences[0].folder} does not read {path}"


def _markdown_file(name: str) -> Path:
    path = Path(name).expanduser().absolute()
    if path.suffix.lower() != ".md":
        raise ReworkError(f"{name} is no Markdown file; give CLAUDE.md, AGENTS.md or feedback.")
    if not path.parent.is_dir() and not _is_for_all_projects(real(path.parent) / path.name):
        raise ReworkError(f"There is no folder {path.parent}; give a file in your project.")
    return real(path.parent) / path.name


def _giving_way(told: list[tuple[str, str]], pause: int | None) -> tuple[str, str]:
    if pause is not None and 1 <= pause <= len(told):
        return told[pause - 1]
    entries = (
        f"{n}, “{shorten(advice or title, 60)}”" for n, (title, advice) in enumerate(told, 1)
    )
    raise ReworkError(
        f"The hooks tell a session only {len(told)} entries, so one has to give way; raise "
        f"hooks.feedback.entries, or name it with --pause: {'; '.join(entries)}."
    )
