"""Times `rework score` on 100,000 pooled sessions: copies of a study's tables under fresh ids.

    python benchmarks/pool.py [--sessions 100000] [--data DATA]

DATA holds tables/ and labels.csv, by default the first corpus's. The copies are no evidence.
"""

import argparse
import json
import math
import tempfile
from dataclasses import replace
from pathlib import Path

import duckdb
from ingest_runs import REWORK, machine, measure, new_study

from rework.store.allowlist import ALLOWED
from rework.store.bundles.export import write_contents
from rework.store.labels.label import format_labels, parse_labels
from rework.store.schema import literal, scan

BUNDLES = 10
FIRST_CORPUS = Path(__file__).parents[1] / "data" / "01-exploration"
FRESH = {
    "session_id": "copy || '-' || session_id",
    "earlier_session_id": "copy || '-' || earlier_session_id",
    "handoff_from": "copy || '-' || handoff_from",
    "contributor": "left(md5(copy || contributor), 10)",
    "project": "left(md5(copy || project), 10)",
}


def write_bundle(data: Path, copies: range, folder: Path) -> Path:
    folder.mkdir()
    for table, columns in ALLOWED.items():
        values = ", ".join(f'{FRESH.get(name, f"b.{name}")} as "{name}"' for name in columns)
        rows = scan([data / "tables" / f"{table}.parquet"])
        duckdb.execute(
            f"copy (select {values} from {rows} b, unnest({list(copies)}) as copies (copy) "
            f"order by copy, b.file_row_number) to {literal(folder / f'{table}.parquet')} "
            "(parquet_version v2, compression zstd)"
        )
    labels = parse_labels((data / "labels.csv").read_text(encoding="utf-8"), "labels.csv")
    copied = (replace(labels[id], session_id=f"{copy}-{id}") for id in labels for copy in copies)
    (folder / "labels.csv").write_text(format_labels(copied), encoding="utf-8")
    write_contents(folder, is_example=False)
    return folder


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--sessions", type=int, default=100_000)
    parser.add_argument("--data", type=Path, default=FIRST_CORPUS)
    options = parser.parse_args()
    print(machine())
    each = len(duckdb.sql(f"from {scan([options.data / 'tables/sessions.parquet'])}"))
    copies = range(math.ceil(options.sessions / each))
    with tempfile.TemporaryDirectory(prefix="rework-benchmark-") as folder:
        scratch, home = Path(folder), Path(folder, "home")
        bundles = [
            write_bundle(options.data, copies[number::BUNDLES], scratch / f"bundle-{number}")
            for number in range(min(BUNDLES, len(copies)))
        ]
        print(f"{len(copies) * each:,} sessions in {len(bundles)} bundles", flush=True)
        study = new_study(scratch)
        measure((*REWORK, "freeze"), study, home)
        print(f"ingest {measure((*REWORK, 'ingest', *bundles), study, home)}", flush=True)
        scored = measure((*REWORK, "score", "--json"), study, home)
        summary, _ = json.JSONDecoder().raw_decode(scored.output, scored.output.index("{"))
        print(f"score  {scored}  cohorts {summary['cohorts']}")


if __name__ == "__main__":
    main()
