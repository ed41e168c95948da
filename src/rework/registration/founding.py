"""A new study: the published notebooks, the registrations as drafts, and a git repository."""

import os
from pathlib import Path
from tempfile import TemporaryDirectory

from rework import git
from rework.errors import ReworkError
from rework.files import make_private_folder, write_atomically
from rework.registration.seal import is_litter, is_sealed_file
from rework.store.schema import require_readable
from rework.study import (
    SETTINGS,
    Study,
    current_study,
    personal_folder,
    published_files,
    study_around,
)

_TEMPLATE = Path(__file__).parent / "template"
# Under their real names, git would apply two of them to the package itself.
_NAMES = {"README.md": "README.md", "gitignore": ".gitignore", "gitattributes": ".gitattributes"}


def found_study(root: Path, *, is_example: bool = False) -> Study:
    """Make a study in a new or empty folder, which may already be an empty repository."""
    require_readable(root)
    if (root / SETTINGS).exists():
        raise ReworkError(f"{root} is already a study; go there and run `rework status`.")
    if root.exists() and (not root.is_dir() or not all(is_litter(p.name) for p in root.iterdir())):
        raise ReworkError(f"{root} is not an empty folder; name a new one.")
    for name, source in _starting_files().items():
        write_atomically(root / name, source.read_bytes())
    study = Study.create(root, is_example=is_example)
    study.notebooks.mkdir(exist_ok=True)
    study.reports.mkdir(exist_ok=True)
    make_private_folder(study.private)
    return study


def _starting_files() -> dict[str, Path]:
    published = published_files()
    drafts = [
        path
        for folder in published.glob("preregistration/*/")
        for path in folder.rglob("*")
        if path.is_file() and is_sealed_file(path.relative_to(folder).as_posix())
    ]
    notebooks = [*published.glob("notebooks/*.ipynb"), *published.glob("notebooks/trial_*.*")]
    copies = [*drafts, *notebooks]
    files = {path.relative_to(published).as_posix(): path for path in copies}
    return files | {name: _TEMPLATE / source for source, name in _NAMES.items()}


def enclosing_repository(study: Study) -> Path | None:
    """The repository around a study, unless it ignores the study's folder."""
    try:
        outer = git.run(study.root.parent, "rev-parse", "--show-toplevel")
    except git.GitError:
        return None
    is_ignored = git.succeeds(study.root.parent, "check-ignore", "--", f"./{study.root.name}")
    return None if is_ignored else Path(os.fsdecode(outer).removesuffix("\n"))


def start_history(study: Study) -> str | None:
    """Give a new study its repository and first commit. Says why, if that cannot be done."""
    try:
        git.run(study.root, "init", "--quiet")
        git.commit(study.root, [*_starting_files(), SETTINGS.as_posix()], "Start the study")
    except git.GitError as error:
        return str(error)
    return None


def own_study() -> Study:
    """The study of the person's own logs. The personal one is founded if there is no other."""
    root, around = personal_folder(), study_around(Path.cwd().resolve())
    if not (root / SETTINGS).exists() and (not around or Study.find().is_published):
        _found_at_once(root)
    return current_study(own=True)


def _found_at_once(root: Path) -> None:
    """So that a run that is cut short leaves no half of a study in the way."""
    root.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=root.parent) as scratch:
        draft = found_study(Path(scratch, root.name)).root
        try:
            draft.rename(root)
        except OSError:
            if not (root / SETTINGS).exists():  # Or else another review has just made it.
                raise
