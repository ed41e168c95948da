"""Sentences follow the results, whichever way those fall."""

from copy import deepcopy
from dataclasses import replace

import pytest
from rework.reporting.gathering import gather

from rework.errors import ReworkError
from rework.registration.rules import find_registration
from rework.reporting import gathering, wording
from rework.reporting.blocks import table
from rework.reporting.sections import answer, checks, cost, status, trail, verdict
from rework.scoring.scoring import score_study
from rework.store.labels.files import save_labels
from rework.store.labels.label import Label
from rework.text import listed
from tests.reporting.studies import add_registration, text_of

pytestmark = pytest.mark.usefixtures("one_comparator")


@pytest.fixture(scope="module")
def evidence(frozen, copy_of):
    study = copy_of(frozen)
    return replace(gather(study)[0], published=[])


def changed(evidence, rule=(), **fields):
    """The evidence with other results, for the study and for its last rule."""
    results = deepcopy(evidence.results) | fields
    results["metrics"][-1].update(rule)
    return replace(evidence, results=results)


@pytest.mark.parametrize(
    ("fields", "opening"),
    [
        ({"verdict": "met", "rule": {"verdict": "met"}}, "Yes. "),
        ({"verdict": "met", "rule": {"verdict": "met"}, "status": "exploratory"}, "Possibly. "),
        ({"verdict": "inconclusive"}, "Possibly. "),
        ({"verdict": "met", "rule": {"kind": "review_prompt"}}, "Only at the hand-over. "),
        ({"decision": "too few"}, "Too few sessions to say. "),
        (
            {
                "decision": "not accepted",
                "verdict": "not met",
                "rule": {"decision": "not accepted"},
            },
            "Not by these rules. On 18 sessions, model-labelled, none of the 3 rules met",
        ),
        ({"decision": "not accepted"}, "Not by these rules, so far. "),
    ],
)
def test_the_answer_claims_no_more_than_was_earned(evidence, fields, opening):
    assert text_of(answer.answer(changed(evidence, **fields))).startswith(opening)


def test_a_review_prompt_that_is_met_earns_no_yes_for_an_early_warning(evidence):
    both = changed(evidence, verdict="met")
    both.results["metrics"][0].update(kind="review_prompt", decision="accepted", verdict="met")
    assert answer.headline(both) == "Possibly."


def test_a_rule_that_fails_only_the_test_says_so(evidence):
    criterion = evidence.results["criterion"] | {"needs_permutation_test": True}
    failed = {"decision": "not accepted", "controls": {"passed": False}}
    evidence = changed(evidence, failed, decision="not accepted", criterion=criterion)
    assert "did not pass the permutation test" in text_of(answer.answer(evidence))


def test_only_the_published_study_tells_of_its_pilot_and_its_search(evidence, tmp_path):
    (tmp_path / "candidates.csv").write_text(
        "candidate,timing,caught,false_alerts,clock_caught\nloud,early,6,3,5\na_sign,late,3,2,1\n",
        encoding="utf-8",
    )
    scoring = replace(
        evidence.scoring,
        registration=replace(evidence.registration, folder=tmp_path),
        standing=replace(evidence.scoring.standing, reasons=("Seen.",)),
    )

    def told(is_published):
        study = replace(scoring.study, is_published=is_published)
        further = replace(evidence, scoring=replace(scoring, study=study), is_untested=True)
        return text_of(verdict.further_registration(further))

    for words in ("A pilot had", "2 candidate rules", "None of", "(a sign, late) caught 3 of 6"):
        assert words in told(True)
        assert words not in told(False)


def test_the_paper_tells_what_was_known_and_what_no_rule_could_catch(evidence):
    known = text_of(trail.audit_trail(evidence))
    assert "A pilot ran once" in known
    assert "No session is removed as an outlier" not in known
    sessions = evidence.scoring.sessions.with_columns(cause_is_earlier=True)
    limited = replace(
        evidence,
        scoring=replace(evidence.scoring, sessions=sessions),
        funnel=evidence.funnel | {"ineligible": {"too few prompts": 4}, "unsure": 2},
    )
    limits = text_of(trail.limits(limited))
    for words in ("gave 50% of them", "In 6 of 6 rework", "few prompts (4)", "unsure (2)"):
        assert words in limits
    decided = text_of(verdict.decisions(evidence, evidence.results))
    assert "No threshold could have passed for tokens per progress:" in decided


def test_a_passed_test_comes_with_what_speaks_against_it(evidence):
    results = deepcopy(evidence.results)
    rule = results["metrics"][-1]
    rule["controls"]["passed"] = True
    rule["controls"]["disjoint"]["p"] = 0.3
    rule["false_alerts_among_computable"]["of"] = 6
    sentences = text_of(verdict.length_in_brief(evidence, results))
    assert "Reload rate alerted more often before rework" in sentences
    assert "uses no session twice does not confirm it (p = 0.30)" in sentences
    assert "it caught 5 of 6, and raised a false alert in 1 of 6" in sentences
    assert "computable in 100% of rework sessions and 50% of normal ones" in sentences


def test_the_forest_plot_sets_the_other_studies_beside_this_one(evidence):
    study = evidence.scoring.study
    own = replace(evidence, published=gathering.published_results(study))

    plot = checks.contributor_forest(own, own.results, own.results["metrics"][0]).html

    for row in ("contributor 2", "earlier study: caught 3/5", "published study: caught 9/90"):
        assert row in plot
    assert gathering.published_results(replace(study, is_published=True)) == []


def test_changes_amendments_and_changed_labels_are_disclosed(
    evidence, copy_of, rework, monkeypatch
):
    study = copy_of(evidence.scoring.study)  # It has been scored.
    monkeypatch.chdir(study.root)

    def rescored():
        return replace(evidence, scoring=score_study(study, find_registration(study)))

    save_labels(study, [Label("s00", "normal", labelled_by="model-a")])
    with (study.registrations / "01-replication" / "plan.md").open("a", encoding="utf-8") as plan:
        plan.write("An afterthought.\n")
    assert "Exploratory. There are changes" in text_of(status.status(rescored()))
    rework("amend", "--what", "Added <i>a line", "--why", "Clarity", "--results-seen")

    disclosed = text_of(trail.audit_trail(rescored()))

    assert "Amendments: 1." in disclosed
    assert "after results had been seen.What: Added <i>a line" in disclosed
    assert "Labels changed after their first scoring: 1." in disclosed
    assert "s00rework" in disclosed


def test_a_second_registration_on_unseen_sessions_gets_its_verdict(study, rework):
    add_registration(study, "02-second")
    rework("freeze", "02")
    (second,) = gather(study)
    assert (second.registration.name, answer.headline(second)) == ("02-second", "Possibly.")


def test_cost_is_told_in_words_and_a_wrong_grouping_is_refused(evidence):
    assert "6 of 18 sessions (33%)" in text_of(cost.cost(evidence))
    assert "a median of 22 steps" in text_of(cost.cost(evidence))
    with pytest.raises(ReworkError, match="choose from project, model, month"):
        cost.cost_by(evidence, "moon")


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        (wording.percent(0.2, 0.2), "20%"),
        (wording.percent(0.204, 0.2), "20.4%"),
        (wording.percent(0.001), "0.1%"),
        (wording.percent(0.9996), "99.96%"),
        (wording.percent(None), "–"),
        (wording.interval({"low": -0.07, "high": 0.06}), "−7 to 6%"),
        (wording.amount(11.44), "11.4"),
        (wording.amount(9999), "9,999"),
        (wording.amount(999_700), "1M"),
        (wording.p_is(0.0001), "p < 0.001"),
        (listed("abc"), "a, b and c"),
        (wording.in_sentence("UI edits"), "UI edits"),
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
