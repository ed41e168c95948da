"""What an ingest did, or in a dry run would do."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from rework.store.manifest import Version


@dataclass
class IngestSummary:
    is_first: bool = False
    sessions: int = 0  # That the store has logs of, afterwards.
    added: list[Version] = field(default_factory=list)
    updated: list[Version] = field(default_factory=list)
    redone: int = 0
    orphans: int = 0  # New subagent logs whose session is not in the store.
    unchanged: int = 0  # Files, as are the next three.
    duplicates: int = 0
    left_out: int = 0
    no_logs: list[Path] = field(default_factory=list)
    unreadable: dict[Path, str] = field(default_factory=dict)
    other_agents: Counter[str] = field(default_factory=Counter)  # Sessions in git, by agent.
    pooled: dict[Path, int] = field(default_factory=dict)  # The new sessions of each bundle.
    warnings: list[str] = field(default_factory=list)

    @property
    def has_changes(self) -> bool:
        return bool(self.added or self.updated or self.redone or any(self.pooled.values()))

    @property
    def saw_logs(self) -> bool:
        passed = self.unchanged + self.duplicates + self.left_out
        return bool(self.added or self.updated or passed)
