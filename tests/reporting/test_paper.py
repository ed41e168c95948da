"""The paper follows the results, whichever way those fall."""

from copy import deepcopy
from dataclasses import replace

import pytest
from bs4 import BeautifulSoup

from rework.registration.ledger import enter_look
from rework.reporting import prose
from rework.reporting.blocks import table
from rework.reporting.evidence import gather
from rework.reporting.headlines import answers_of
from rework.reporting.paper import Paper
from rework.store.labels.files import save_labels
from rework.store.labels.label import Label
from rework.text import listed
from tests.reporting.studies import add_registration, rows_of

pytestmark = pytest.mark.usefixtures("one_comparator")
FAILED = {"decision": "not accepted", "verdict": "not met", "rule": {"decision": "not accepted"}}


@pytest.fixture(scope="module")
def evidence(frozen, copy_of):
    return gather(copy_of(frozen))[0]


def changed(evidence, rule=(), **fields):
    """The evidence with other results, for the study and for its last rule."""
    results = deepcopy(evidence.results) | fields
    results["metrics"][-1].update(rule)
    return replace(evidence, results=results)


def shown(evidence, macro, *arguments):
    html = Paper(evidence.study, [evidence]).render(macro, *arguments).html
    return BeautifulSoup(html, "html.parser")


def headline(*evidence):
    return answers_of(evidence)[0].headline


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"verdict": "met", "rule": {"verdict": "met"}}, "Yes."),
        ({"verdict": "met", "rule": {"verdict": "met"}, "status": "exploratory"}, "Possibly."),
        ({"verdict": "inconclusive"}, "Possibly."),
        ({"verdict": "met", "rule": {"kind": "review_prompt"}}, "Only at the hand-over."),
        ({"decision": "too few"}, "Too few sessions to say."),
        (FAILED, "Not by these rules."),
        ({"decision": "not accepted"}, "Not by these rules, so far."),
    ],
)
def test_the_answer_claims_no_more_than_was_earned(evidence, fields, expected):
    assert headline(changed(evidence, **fields)) == expected


@pytest.mark.parametrize(
    ("corpus", "status", "is_twice"),
    [("next", "confirmatory", True), ("next", "exploratory", False), ("", "confirmatory", False)],
)
def test_only_a_confirmatory_failure_on_other_sessions_is_a_second_no(
    evidence, corpus, status, is_twice
):
    first = changed(evidence, **FAILED)
    second = replace(changed(first, status=status), study=replace(first.study, corpus=corpus))
    assert ("twice" in headline(first, second)) == is_twice


def test_a_review_prompt_that_is_met_earns_no_yes_for_an_early_warning(evidence):
    both = changed(evidence, verdict="met")
    both.results["metrics"][0].update(kind="review_prompt", decision="accepted", verdict="met")
    assert headline(both) == "Possibly."


@pytest.mark.parametrize("is_needed", [True, False])
def test_a_rule_that_fails_only_the_test_says_so(evidence, is_needed):
    criterion = evidence.results["criterion"] | {"needs_permutation_test": is_needed}
    failed = {"decision": "not accepted", "controls": {"passed": False}}
    evidence = changed(evidence, failed, decision="not accepted", criterion=criterion)
    opening = shown(evidence, "foresight", *answers_of([evidence]))
    assert ("permutation" in opening.text) == is_needed


def test_too_few_get_no_green_mark(evidence):
    few = changed(evidence, decision="too few")
    for rule in few.results["metrics"]:
        rule["decision"] = "too few"
    assert shown(evidence, "foresight", *answers_of([evidence])).select(".earned")
    assert not shown(few, "foresight", *answers_of([few])).select(".earned")


def test_each_rule_has_its_fragility_and_no_share_is_rounded_onto_its_limit(evidence):
    share = {"count": 10, "of": 49, "share": 10 / 49, "low": 0.1, "high": 0.34}
    fragility = {"decision": 2, "verdict": None, "searched": 3}
    evidence = changed(evidence, {"false_alerts": share, "fragility": fragility})
    row = rows_of(shown(evidence, "decisions", evidence).table)["Reload rate"]
    assert row["False alerts"].startswith("20.4%")
    assert row["Fragility"] == "2; over 3"
    evidence = changed(evidence, {"fragility": fragility | {"searched": 200}})
    assert "200" not in shown(evidence, "decisions", evidence).table.text  # More than there are.


def test_the_limits_count_what_was_left_out(evidence):
    funnel = evidence.results["funnel"] | {"ineligible": {"too few prompts": 44}, "unsure": 22}
    limits = shown(changed(evidence, funnel=funnel), "limits").text
    assert all(figure in limits for figure in ("50%", "(44)", "(22)", "0.47"))


def test_a_passed_test_comes_with_what_speaks_against_it(evidence):
    evidence = changed(evidence)
    rule = evidence.results["metrics"][-1]
    rule["controls"]["passed"] = True
    rule["controls"]["disjoint"]["p"] = 0.3
    rule["false_alerts_among_computable"]["of"] = 6
    told = shown(evidence, "against_length", evidence).p.text
    assert all(figure in told for figure in ("p = 0.30", "100%", "50%"))


def test_a_study_is_set_beside_the_earlier_and_the_published_one(evidence):
    beside = shown(evidence, "other_studies", evidence).table.text
    assert all(figure in beside for figure in ("3 of 5", "9 of 90", "10 of 130"))
    assert Paper(replace(evidence.study, is_published=True), [evidence]).published == []


def test_changes_amendments_looks_and_changed_labels_are_disclosed(
    evidence, copy_of, rework, monkeypatch
):
    study = copy_of(evidence.study)  # It has been scored.
    monkeypatch.chdir(study.root)
    save_labels(study, [Label("s00", "normal", labelled_by="model-a")])
    with (study.registrations / "01-replication" / "plan.md").open("a", encoding="utf-8") as plan:
        plan.write("An afterthought.\n")
    rework("amend", "--what", "Added <i>a line", "--why", "Clarity", "--results-seen")
    for query in ("select 1", "select 2"):
        enter_look(study, "query", query, ["s00", "s01", "s02"])

    (amended,) = gather(study)

    trail = shown(amended, "audit_trail")
    assert "Added <i>a line" in trail.select_one(".amendment").text
    assert rows_of(trail.select_one("#trail-01-replication table"))["s00"]["Label now"] == "normal"
    looks = rows_of(trail.select_one("#looks table"))["query"]
    assert (looks["Looks"], looks["Sessions shown"]) == ("2", "3")
    assert shown(amended, "status", amended).select(".notice")
    assert shown(amended, "plan_page", amended.registration).select("a[href*=trail-01]")


def test_a_second_registration_on_unseen_sessions_gets_its_verdict(study, rework):
    add_registration(study, "02-second")
    rework("freeze", "02")
    (second,) = gather(study)
    assert (second.name, headline(second)) == ("02-second", "Possibly.")


def test_cost_is_told_in_figures(evidence):
    cost = shown(evidence, "cost", evidence).text
    assert "6 of 18" in cost and "22 steps" in cost


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        (prose.percent(0.2, 0.2), "20%"),
        (prose.percent(0.204, 0.2), "20.4%"),
        (prose.percent(0.001), "0.1%"),
        (prose.percent(0.9996), "99.96%"),
        (prose.percent(None), "–"),
        (prose.interval({"low": -0.07, "high": 0.06}), "−7 to 6%"),
        (prose.amount(11.44), "11.4"),
        (prose.amount(9999), "9,999"),
        (prose.amount(999_700), "1M"),
        (prose.p_is(0.0001), "p < 0.001"),
        (listed("abc"), "a, b and c"),
        (prose.in_sentence("UI edits"), "UI edits"),
    ],
)
def test_figures_are_rounded_without_misleading(written, expected):
    assert written == expected


@pytest.mark.parametrize(
    ("row", "is_stacked"),
    [((373, 0, 0, 0, 0, 1.0), False), (("Reload rate", *["10% (5–18%)"] * 4, "not met"), True)],
)
def test_only_a_table_too_wide_for_a_phone_is_stacked(row, is_stacked):
    assert ('class="stacked"' in table(list("abcdef"), [row]).html) == is_stacked
