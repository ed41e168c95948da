import pytest

from rework.loop.hooks.guard import unqualified_figures
from rework.loop.hooks.occasion import GuardSettings
from tests.loop.hooks.driver import configure, context, edit, faults


@pytest.mark.parametrize(
    ("text", "figures"),
    [
        ("Builds are 30% faster.", ["30% faster"]),
        ("**2.5x** Faster and\n40 percent\ncheaper.", ["2.5x Faster", "40 percent cheaper"]),
        ("It reduced the latency by 12%.", ["reduced the latency by 12%"]),
        ("It saves 40% of tokens. Increase the width to 100%.", ["saves 40%"]),
        ("We measured over 3 weeks.", ["measured over 3 weeks"]),
        ("비용을 30% 삭감했고 2배 빠르게 됐다.", ["30% 삭감", "2배 빠르"]),
        ("3주간 측정한 결과", ["3주간 측정"]),
        ("コストを３０％削減、2倍速くなった。", ["３０％削減", "2倍速"]),
        ("An estimated 30% faster.", []),
        ("30% faster, in theory.", []),
        ("30% 삭감 (추정치)", []),
        ("試算では30%削減できる。", []),
        ("We estimate the cost.\n\nIt is 30% faster.", ["30% faster"]),
        ("An estimate. " + "Many other words. " * 9 + "It is 30% faster.", ["30% faster"]),
        ("Set the width to 100% or 2x4.", []),
        ("```\n30% faster\n```\n~~~\n2x faster\n~~~\n`3x faster` <!-- x -->", []),
        ("````md\n```\n30% faster\n```\n````\n5x faster", ["5x faster"]),
        ("- item\n  ```\n  30% faster", []),
        ("1" * 200_000 + " percent", []),
    ],
    ids=lambda value: str(value)[:30],
)  # fmt: skip
def test_figures(text, figures):
    assert [figure for _, figure in unqualified_figures(text, GuardSettings())] == figures


def test_it_warns_once_of_each_figure_under_its_globs_and_never_blocks():
    output = edit("articles/2026/a.md", "# Title\n```\ncode\n```\nIt is 30% faster.")
    assert '"30% faster" (line 5)' in context(output) and "decision" not in output
    again = context(edit("articles/2026/a.md", "It is 30% faster and 2x cheaper."))
    assert "2x cheaper" in again and "30%" not in again
    assert edit("README.md", "30% faster") == edit("articles/a.py", "30% faster") == {}


def test_globs_figures_and_qualifiers_can_be_extended():
    configure(r"""[hooks.guard]
        globs = ["blog/*.md"]
        figures = ['\d+ ?% schneller']
        qualifiers = ['Geschätzt']""")
    assert edit("blog/a.md", "geschätzt 30 % schneller") == {}
    assert "30 % schneller" in context(edit("blog/a.md", "30 % schneller"))


@pytest.mark.parametrize("folder", ["", "~/", "{home}/"])
def test_a_glob_may_start_at_the_project_at_home_or_at_the_root(home, monkeypatch, folder):
    monkeypatch.chdir(home)
    configure(f"[hooks.guard]\nglobs = ['{folder.format(home=home)}blog/*.md']")
    assert "30% faster" in context(edit("blog/a.md", "30% faster"))


def test_a_bad_pattern_is_a_fault():
    configure("[hooks.guard]\nfigures = ['(']")
    assert edit("articles/a.md") == {}
    assert "not valid, '('" in faults()[0]
