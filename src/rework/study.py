"""Where a study keeps things."""

from dataclasses import dataclass
from pathlib import Path

from rework.errors import ReworkError, require_format
from rework.files import read_toml, write_atomically

STUDY_FORMAT = 1
SETTINGS = Path("data", "study.toml")
EXPORTING = "REWORK_EXPORTING"  # Set for a notebook that runs to become a page.


@dataclass(frozen=True)
class Study:
    root: Path
    is_published: bool = False  # The project's own study, which takes no new logs.
    is_example: bool = False  # Holds invented sessions, which are never evidence.

    @classmethod
    def find(cls, start: Path | None = None) -> "Study":
        """The study that holds a folder: the current one by default."""
        start = (start or Path.cwd()).resolve()
        for root in (start, *start.parents):
            if (root / SETTINGS).is_file():
                settings = read_toml(root / SETTINGS)
                require_format(f"The study {root}", settings.get("format"), STUDY_FORMAT)
                return cls(root, settings.get("published") is True, settings.get("example") is True)
        raise ReworkError(f"{start} is not in a study; go to one, or run `rework init DIR`.")

    @classmethod
    def create(cls, root: Path, *, is_example: bool = False) -> "Study":
        """Mark a folder as a study, with nothing in it yet."""
        example = "example = true\n" if is_example else ""
        write_atomically(root / SETTINGS, f"format = {STUDY_FORMAT}\n{example}")
        return cls.find(root)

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
    def data(self) -> Path:
        return self.root / "data"

    @property
    def private(self) -> Path:
        """Ignored by git: the only place for text, real paths and names."""
        return self.data / "private"

    @property
    def phrase_files(self) -> tuple[Path, Path]:
        """Where the owner can add to the phrase lists: one file for git, and one private."""
        return self.data / "phrases.toml", self.private / "phrases.toml"

    @property
    def derived(self) -> Path:
        """Private pages and caches, which can all be made again. `rework forget` deletes it."""
        return self.private / "derived"


def published_files() -> Path:
    """The folder with the published `notebooks/`, `preregistration/` and `reports/results.json`."""
    package = Path(__file__).parent
    checkout = package.parent.parent
    return checkout if (checkout / SETTINGS).is_file() else package / "published"
