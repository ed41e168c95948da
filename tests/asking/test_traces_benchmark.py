import runpy
from pathlib import Path

from click.testing import CliRunner

from rework.logs.invented import InventedLog

SCRIPT = Path(__file__).parents[2] / "benchmarks" / "traces.py"


def test_the_benchmark_counts_hits_and_misses(tmp_path):
    rows = ["label,discovery_line,rework_lines,file"]
    for owner in ("a", "b", "c"):
        for name, answer, prompt in [
            ("hit", "rework,4,4", "it doesn't work"),
            ("miss", "rework,4,4", "use the price table"),
            ("quiet", "normal,,", "add gift cards"),
            ("open", "unsure,,", "revert it"),
        ]:
            log = InventedLog(name).prompt("Add coupons").edit("cart.py").prompt(prompt)
            log.save(tmp_path / f"{owner}__shop")
            rows.append(f"{answer},{owner}__shop/{name}.jsonl")
    (tmp_path / "labels.csv").write_text("\n".join(rows), encoding="utf-8")
    main = runpy.run_path(str(SCRIPT))["main"]
    result = CliRunner().invoke(main, [".", "labels.csv"], catch_exceptions=False)
    assert "| all, shipped points | 3/6, 50% (19-81) | 0/3, 0% (0-56) | 6/6," in result.output
    assert "each contributor left out" in result.output
