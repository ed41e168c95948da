"""The study that the review keeps for a person who has none, in their data folder."""

import tempfile
from pathlib import Path

from platformdirs import user_data_path

from rework.study import SETTINGS, Study


def personal_folder() -> Path:
    return user_data_path("rework", appauthor=False) / "study"


def study_to_review() -> Study:
    """The study around the current folder, or else the personal one, which is made if need be."""
    if _is_in_study() and not (study := Study.find()).is_published:
        return study
    root = personal_folder()
    if not (root / SETTINGS).exists():
        _found(root)
    return Study.find(root)


def current_or_personal_study(corpus: str | None = None) -> Study:
    """For commands that make no study. Outside any, they mean the one that the review keeps."""
    is_personal = not _is_in_study() and (personal_folder() / SETTINGS).exists()
    return Study.find(personal_folder() if is_personal else None, corpus)


def reviewed_study() -> Study:
    """Beside the published study the review is of the personal one, so answer and forget there."""
    study = current_or_personal_study()
    is_personal = study.is_published and (personal_folder() / SETTINGS).exists()
    return Study.find(personal_folder()) if is_personal else study


def _is_in_study() -> bool:
    here = Path.cwd().resolve()
    return any((folder / SETTINGS).is_file() for folder in (here, *here.parents))


def _found(root: Path) -> None:
    """In one step, so that a run that is cut short leaves no half of a study in the way."""
    from rework.registration.founding import found_study

    root.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=root.parent) as scratch:
        draft = found_study(Path(scratch, root.name)).root
        try:
            draft.rename(root)
        except OSError:
            if not (root / SETTINGS).exists():  # Or else another review has just made it.
                raise
