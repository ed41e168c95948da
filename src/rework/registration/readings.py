"""All that is shown beside a result: the records of others, and a later reading."""

from dataclasses import dataclass
from typing import Any

from rework.registration.records import Result, ResultRecord, figures_of

_FIGURES = ("cohorts", "metrics", "hypotheses")


@dataclass(frozen=True)
class Readings:
    records: tuple[ResultRecord, ...] = ()  # Of its registration, oldest first.
    own: ResultRecord | None = None  # The one that records this very result.
    later: Result | None = None  # The same sessions and labels, by a newer log reader.
    later_normalizers: tuple[int, ...] = ()

    @property
    def earlier(self) -> list[ResultRecord]:
        """The records that give other figures, or another status."""
        own = self.own and outcome_of(self.own.result)
        return [record for record in self.records if outcome_of(record.result) != own]

    @staticmethod
    def title_of(record: ResultRecord) -> str:
        return (
            f"Record {record.number}, kept on {record.recorded_on}, is {record.result['status']}:"
        )

    def beside(self) -> list[tuple[str, Result]]:
        """Each other result, with the words that introduce it."""
        others: list[tuple[str, Result]] = [
            (self.title_of(one), one.result) for one in self.earlier
        ]
        if self.later:
            versions = " and ".join(map(str, self.later_normalizers))
            title = f"A later reading, by version {versions} of the log reader, tests nothing:"
            others.append((title, self.later))
        return others

    def as_json(self) -> dict[str, Any]:
        """A later reading has no status: it tests nothing."""
        earlier = [
            {"record": one.name, "status": one.result["status"], "normalizers": one.normalizers}
            | _figures(one.result)
            for one in self.earlier
        ]
        later = self.later and {"normalizers": self.later_normalizers} | _figures(self.later)
        return {"recorded_results": earlier, "later_reading": later}


def outcome_of(result: Result) -> object:
    return result["status"], figures_of(result)


def _figures(result: Result) -> dict[str, Any]:
    return {key: result[key] for key in _FIGURES if key in result}
