"""Where a study keeps things."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TypeVar

from platformdirs import user_data_path

from rework.errors import ReworkError, require_format
from rework.files import read_toml, write_atomically

STUDY_FORMAT = 1
SETTINGS = Path("data", "study.toml")
# What `rework run` tells a notebook, through its environment.
EXPORTING = "REWORK_EXPORTING"  # It is to become a page. Each run has another value.
LEADING = "REWORK_LEADING"  # The folder of the registration that the report leads with.
SHOWN_DRAFT = "REWORK_SHOWN_DRAFT"  # That of a draft whose values were asked for.

Loaded = TypeVar("Loaded")


@dataclass(frozen=True)
class KeptInputs:
    """The folders of the labels and tables that gave a recorded result."""

    labels: Path
    tables: Path


@dataclass(frozen=True)
class Study:
    root: Path
    is_published: bool = False  # The project's own study, which takes no new logs.
    is_example: bool = False  # Holds invented sessions, which are never evidence.
    corpus: str = ""  # The folder of data/ that is open, in a study of several corpora.
    kept: KeptInputs | None = None  # Read in place of the present labels and tables.
    is_default_corpus: bool = field(default=False, compare=False)  # Nobody chose the open one.
    _loaded: dict[Hashable, Any] | None = field(default=None, compare=False, repr=False)

    @classmethod
    def find(cls, start: Path | None = None, corpus: str | None = None) -> "Study":
        """The study that holds a folder: the current one by default.

        Of several corpora it opens the one named, or that holds the folder, or else the default.
        """
        start = (start or Path.cwd()).resolve()
        if not (root := study_around(start)):
            raise ReworkError(f"{start} is not in a study; go to one, or run `rework init DIR`.")
        settings = read_toml(root / SETTINGS)
        require_format(f"The study {root}", settings.get("format"), STUDY_FORMAT)
        study = cls(
            root,
            settings.get("published") is True,
            settings.get("example") is True,
            str(settings.get("corpus", "")),
        )
        around = (one.corpus for one in study.corpora if start.is_relative_to(one.data))
        if choice := corpus or next(around, None):
            return study.in_corpus(choice)
        if study.corpus:
            return replace(study.in_corpus(study.corpus), is_default_corpus=True)
        return study

    @classmethod
    def create(cls, root: Path, *, is_example: bool = False) -> "Study":
        """Mark a folder as a study, with nothing in it yet."""
        example = "example = true\n" if is_example else ""
        write_atomically(root / SETTINGS, f"format = {STUDY_FORMAT}\n{example}")
        return cls.find(root)

    def loaded(self) -> "Study":
        """The study for one piece of work: it reads its labels, records and history only once.

        So all that is computed from it rests on the same ones, whatever is saved meanwhile.
        """
        return replace(self, _loaded={})

    def once(self, key: Hashable, read: Callable[[], Loaded]) -> Loaded:
        """What `read` gives: now or, in a loaded study, when this key was first asked for."""
        if self._loaded is None:
            return read()
        if key not in self._loaded:
            self._loaded[key] = read()
        value: Loaded = self._loaded[key]
        return value

    @property
    def corpora(self) -> list["Study"]:
        """The study, opened on each folder of data/ that has tables. Most studies have none."""
        folders = sorted(self.root.glob("data/*/tables/")) if self.corpus else []
        chosen = replace(self, kept=None, is_default_corpus=False)
        return [replace(chosen, corpus=folder.parent.name) for folder in folders]

    def in_corpus(self, choice: str) -> "Study":
        """`01-exploration` is picked by that name, by `01` or by `exploration`."""
        for study in self.corpora:
            if choice in (study.corpus, *study.corpus.split("-", 1)):
                return study
        names = ", ".join(study.corpus for study in self.corpora) or "none"
        raise ReworkError(f"There is no corpus {choice} in {self.root / 'data'}; it has {names}.")

    @property
    def is_personal(self) -> bool:
        return self.root == personal_folder().resolve()

    def name_of(self, path: Path) -> str:
        """One of the study's paths as messages give it, and as git does."""
        return path.relative_to(self.root).as_posix()

    @property
    def registrations(self) -> Path:
        return self.root / "preregistration"

    @property
    def notebooks(self) -> Path:
        return self.root / "notebooks"

    @property
    def reports(self) -> Path:
        return self.root / "reports"

    @property
    def corpus_folder(self) -> Path:
        """data/, or the open corpus's folder in it."""
        return self.root / "data" / self.corpus

    @property
    def data(self) -> Path:
        """Holds the labels."""
        return self.kept.labels if self.kept else self.corpus_folder

    @property
    def tables(self) -> Path:
        """The study's own unpacked bundle, which git keeps."""
        return self.kept.tables if self.kept else self.corpus_folder / "tables"

    @property
    def records(self) -> Path:
        return self.corpus_folder / "records"

    @property
    def private(self) -> Path:
        """Ignored by git: the only place for text, real paths and names."""
        folder = self.root / "data" / "private" / self.corpus
        return folder / "records" if self.kept else folder  # Kept tables stand without the store.

    @property
    def phrase_files(self) -> tuple[Path, Path]:
        """Where the owner can add to the phrase lists: one file for git, and one private."""
        return self.data / "phrases.toml", self.private / "phrases.toml"

    @property
    def derived(self) -> Path:
        """Private pages and caches, which can all be made again. `rework forget` deletes it."""
        return self.private / "derived"


def published_files() -> Path:
    """The folder with the published `notebooks/`, `preregistration/` and records of results."""
    package = Path(__file__).parent
    checkout = package.parent.parent
    return checkout if (checkout / SETTINGS).is_file() else package / "published"


def personal_folder() -> Path:
    """Of the study that is kept for a person who has made none."""
    return user_data_path("rework", appauthor=False) / "study"


def study_around(folder: Path) -> Path | None:
    return next((one for one in (folder, *folder.parents) if (one / SETTINGS).is_file()), None)


def current_study(corpus: str | None = None, *, own: bool = False) -> Study:
    """The study that every command means: that around the current folder, or else the personal one.

    The published study takes no logs, so a command about one's `own` passes it by.
    """
    study = Study.find(corpus=corpus) if study_around(Path.cwd().resolve()) else None
    if study and not (own and study.is_published):
        return study
    return Study.find(
        personal_folder() if (personal_folder() / SETTINGS).exists() else None, corpus
    )
