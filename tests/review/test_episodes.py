"""Which complaints make an episode, what it cost, and how a person corrects it."""

from datetime import date, timedelta

import pytest

from rework.logs.invented import InventedLog
from rework.review import corrections, page, quotes, wording
from rework.review.focus import Focus
from rework.review.operations import Fields
from rework.review.review import Review
from rework.review.sections import breakdown, episodes, returns
from rework.review.suggestions.stored import SuggestedStory, Suggestions, add_suggestions
from rework.store.labels.answers import Answer, save_answers
from rework.store.labels.files import save_labels
from rework.store.labels.label import Label
from tests.asking.studies import study_of
from tests.review.stories import BROKEN, across_sessions, session

ASK, FIX, NEXT = ("Add a cart", "src/cart.py"), (BROKEN, "src/cart.py"), ("Add a logo", "logo.py")
VOUCHER = ("The voucher discount is wrong: it is taken off twice", "src/cart.py")
AGAIN = ("The voucher discount is wrong for gift cards", "src/cart.py")
BUTTON = ("The checkout button is broken in dark mode", "src/cart.py")
STILL = ("Still broken", "src/cart.py")


def numbers(review):
    """Each episode's repair, as the numbers of its turns within their sessions."""
    return sorted([t.session.turns.index(t) for t in each.repair] for each in review.episodes)


def answered(tmp_path, *turns, redone=None):
    """Every delivery is answered for; by default all that have a reply were redone."""
    log = session("s", *turns)
    study = study_of(tmp_path, log)
    yeses = log.lines if redone is None else [log.lines[n] for n in redone]
    save_answers(study, [Answer("s", line, line in yeses) for line in log.lines])
    return Review(study)


def press(review, name, **fields):
    values = {key: list(getattr(each, "position", ())) or each for key, each in fields.items()}
    return page.operate(name, review, Fields(values, review.history))


def prompts(review):
    return [turn.prompts[0] for turn in review.turns]


@pytest.mark.parametrize(
    ("turns", "redone", "expected"),
    [
        pytest.param([ASK, FIX, NEXT], [], [], id="answered fine"),
        pytest.param([ASK, NEXT], [0], [[1]], id="quiet, but answered redone"),
        pytest.param([ASK, VOUCHER, AGAIN], None, [[1, 2]], id="one subject"),
        pytest.param([ASK, VOUCHER, BUTTON], None, [[1], [2]], id="two subjects in one file"),
        pytest.param([ASK, VOUCHER, STILL], None, [[1, 2]], id="no subject"),
        pytest.param([ASK, VOUCHER, ("還是不行", "src/cart.py")], None, [[1, 2]], id="in Chinese"),
        pytest.param([ASK, VOUCHER, NEXT, STILL], [0, 2], [[1], [3]], id="no subject, later"),
        pytest.param([ASK, VOUCHER, NEXT, VOUCHER], [0, 2], [[1, 3]], id="other work between"),
        pytest.param([ASK, ("Why a list?",), FIX], [0], [[2]], id="a question first"),
        pytest.param([ASK, ("Is it a list",), ("Use a set", "a.py")], [0], [[2]], id="two quiet"),
        pytest.param([ASK, (BROKEN,), ("go ahead", "src/cart.py")], [0], [[1, 2]], id="a go-ahead"),
    ],
)
def test_complaints_are_joined_by_what_they_are_about(tmp_path, turns, redone, expected):
    assert numbers(answered(tmp_path, *turns, redone=redone)) == expected


@pytest.mark.parametrize(("first", "returns"), [((BROKEN,), 1), (FIX, 2)])
def test_a_resent_prompt_is_one_return_unless_an_attempt_came_between(tmp_path, first, returns):
    [episode] = answered(tmp_path, ASK, first, FIX).episodes
    assert (len(episode.complaints), len(episode.repair)) == (returns, 2)


def long_repair(log, prompt, file, steps=200):
    log.prompt(prompt)
    for _ in range(steps):
        log.edit(file)
    return log.say("Done.")


def test_guesses_have_no_minutes_and_the_costliest_is_asked_about_first(tmp_path):
    costly = long_repair(session("costly", ASK), BUTTON[0], "src/cart.py")
    quiet = [session(f"quiet{n}", ASK, NEXT, ("Thanks",)) for n in range(8)]
    review = Review(study_of(tmp_path, costly, session("sure", ASK, FIX, at="09T09:00"), *quiet))
    assert [(e.session_ids, e.minutes) for e in review.episodes] == [(["sure"], 0), (["costly"], 0)]
    assert {turn.session.session_id for turn in review.queue[:2]} == {"costly", "sure"}
    assert review.total("minutes") is None


def test_only_confirmed_complaints_give_a_story_its_minutes(tmp_path):
    log = session("s", ASK, FIX, FIX)
    study = study_of(tmp_path, log)
    save_answers(study, [Answer("s", 1, True)])
    review = Review(study)
    assert [each.minutes for each in review.episodes] == [review.turns[1].minutes, 0]


def test_an_episode_is_joined_across_sessions_and_each_repair_counted_once(tmp_path):
    review = Review(study_of(tmp_path, *across_sessions()))
    assert {each.prompt.position for each in review.open_later} == {("second", 1), ("third", 1)}
    for question in review.questions:
        corrections.answer(review, question, question.complaint.text == BROKEN)
    review = review.renewed()
    [episode], total = review.episodes, review.total("minutes")
    assert episode.session_ids == ["first", "second", "third"] and not review.questions
    assert (episode.origin.position, episode.first_redone.position) == (("first", 1), ("second", 1))
    assert episode.steps == 6  # An edit and a closing in each of three turns.
    assert total.low == total.high == pytest.approx(episode.minutes)


def test_a_complaint_that_opens_a_session_is_asked_though_no_work_is_tied_to_it(tmp_path):
    quiet = [session(f"quiet{n}", ASK, NEXT, NEXT, ("Thanks",)) for n in range(8)]
    review = Review(study_of(tmp_path, *quiet, session("late", (BROKEN, "tax.py"), at="19T09:00")))
    assert not review.episodes
    for _ in range(10):
        corrections.answer(review, review.questions[0], False)
        review = review.renewed()
    question = review.questions[0]
    assert (question.key, question.delivery) == (("late", 1), None)
    corrections.answer(review, question, True)
    assert review.renewed().episodes[0].session_ids == ["late"]


def test_none_of_the_earlier_work_still_counts_as_rework(tmp_path):
    review = Review(study_of(tmp_path, session("s", ASK, FIX)))
    corrections.attach(review, prompts(review)[1], None)
    [episode] = review.renewed().episodes
    assert episode.is_confirmed and episode.origin is None


def planned_then_done():
    planning = session("a", ASK, (BROKEN,)).approved_plan("# Fix the cart")
    handoff = (
        "Implement the following plan:\n\n# Fix the cart\n\nYour last change broke it. If you need "
        "specific details from before exiting plan mode, read the full transcript at: "
        "/invented/projects/a.jsonl"
    )
    doing = InventedLog("b", "/invented/shop", "2026-01-05T09:10:00Z").prompt(handoff)
    return planning, doing.edit("src/cart.py").say("Done.")


@pytest.mark.parametrize(("redone", "repairs"), [(True, [[("a", 5), ("b", 1)]]), (False, [])])
def test_a_handed_off_plan_counts_or_is_rejected_with_its_complaint(tmp_path, redone, repairs):
    study = study_of(tmp_path, *planned_then_done())
    save_answers(study, [Answer("a", 1, redone)])
    review = Review(study)
    assert [[turn.position for turn in each.repair] for each in review.episodes] == repairs
    assert not review.questions


def test_rejected_minutes_do_not_come_back_under_another_prompt_of_the_reply(tmp_path):
    review = answered(tmp_path, ASK, ("Hmm, why is the sum odd?",), FIX, redone=[0])
    done = press(review, "reject", complaint=review.episodes[0].complaints[0].prompt)
    after = review.renewed()
    assert (after.episodes, after.total("minutes").high, after.share.value) == ([], 0, 0)
    done.undo()
    assert numbers(review.renewed()) == [[2]]


@pytest.mark.parametrize(
    ("name", "fields", "expected"),
    [
        ("split", {"complaint": 2}, [[1], [2, 3], [4]]),
        ("join", {"complaint": 4, "to": 1}, [[1, 2, 3, 4]]),
        ("reject", {"complaint": 1}, [[4]]),
        ("reject", {"complaint": 3, "only": True}, [[1, 2], [4]]),
    ],
)
def test_each_button_changes_the_stories_and_can_be_undone(tmp_path, name, fields, expected):
    review = answered(tmp_path, ASK, VOUCHER, AGAIN, STILL, BUTTON)
    sent = {key: n if n is True else prompts(review)[n] for key, n in fields.items()}
    done = press(review, name, **sent)
    after = Review(review.study)
    assert numbers(after) == expected
    assert after.total("minutes").value == pytest.approx(sum(e.minutes for e in after.episodes))
    done.undo()
    assert numbers(review.renewed()) == [[1, 2, 3], [4]]


@pytest.mark.parametrize("at", [1, 2, 3])
def test_detaching_takes_any_complaint_out_of_its_episode(tmp_path, at):
    review = answered(tmp_path, ASK, VOUCHER, AGAIN, STILL)
    corrections.detach_named(review, f"s:{prompts(review)[at].line}")
    assert numbers(review.renewed()) == sorted([[at], sorted({1, 2, 3} - {at})])


def test_a_models_stories_hold_until_the_person_says_otherwise(tmp_path):
    review = answered(tmp_path, ASK, VOUCHER, AGAIN, BUTTON)
    _, one, two, three = (prompt.position for prompt in prompts(review))
    stories = [SuggestedStory((one, three), "The cart"), SuggestedStory((two,), "Gift cards")]
    add_suggestions(review.study, Suggestions(stories=stories))
    review = review.renewed()
    assert numbers(review) == [[1, 3], [2]] and review.episodes[0].suggested_title == "The cart"
    press(review, "split", complaint=prompts(review)[3])
    assert numbers(review.renewed()) == [[1], [2], [3]]


def test_of_a_long_repair_only_the_part_that_was_rework_counts(tmp_path):
    log = long_repair(session("s", ASK), "Fix the typo, then build the billing module", "bill.py")
    review = Review(study_of(tmp_path, log))
    corrections.answer(review, question := review.questions[0], True)
    whole = review.long_redo(question.complaint).minutes
    press(review.renewed(), "set_part", complaint=question.complaint, part="A little")
    review = review.renewed()
    assert review.total("minutes").value == review.episodes[0].minutes == pytest.approx(whole / 10)


def test_a_periods_total_holds_a_repair_of_work_from_before_it(tmp_path):
    log = session("s", ASK, at="05T12:00")
    log.clock += timedelta(days=21)
    log.prompt(BROKEN).edit("src/cart.py").prompt("Add a logo").edit("logo.py").prompt("Thanks")
    review = Review(study_of(tmp_path, log), Focus(since=date(2026, 1, 20)))
    for question in review.questions:
        corrections.answer(review, question, question.complaint.text == BROKEN)
    review = review.renewed()
    assert review.total("minutes").value == review.episodes[0].minutes > 0
    assert (review.with_reply, review.answered, review.share.value) == (2, 2, 0)
    columns = breakdown.context(review.renewed(Focus()))["columns"]
    assert [bool(part) for _, part in columns] == [True, False, False, True]


def test_a_label_says_which_prompts_raise_rework_and_which_sessions_to_leave_out(tmp_path):
    log = session("s", ASK, ("Make it a table",), FIX)
    study = study_of(tmp_path, log, session("test", ASK, FIX))
    line = log.lines[1]
    label = Label("s", "rework", discovery_line=line, rework_lines=(line,))
    save_labels(study, [label, Label("test", "exclude")])
    assert numbers(Review(study)) == [[1]]


def test_files_kinds_and_review_bots_are_counted_apart(tmp_path):
    bots = ("Go through the CodeRabbit comments", "README.md")
    fix = (*FIX, "uv.lock", "Shop.csproj", "package.json", "logo.png", "build/shop")
    found = returns.context(answered(tmp_path, ASK, fix, fix, bots, redone=[0, 1]))
    assert [(f.name, f.repairs, f.episodes) for f in found["files"]] == [("src/cart.py", 2, 1)]
    assert [(kind.name, kind.episodes) for kind in found["kinds"]] == [("Source code", 1)]
    assert [turn.files for turn in found["bot_rounds"]] == [["README.md"]]


REPORT = "The cart now adds up all lines and rounds once."
OWN = "The total is off by a cent"


@pytest.mark.parametrize(
    ("said", "title"),
    [
        (f"TypeError: x is not a function\n    at sum (cart.js:3:9)\n{OWN}", OWN),
        (f"npm run build\n> shop@1.0.0 build /srv/shop\n\n{OWN}", OWN),
        (f"http://localhost:3000/cart?id=3\n{OWN}", OWN),
        (f"{REPORT}\n{OWN}", OWN),
        (f"> rounds once\n[Image #1] {OWN}", OWN),
        (f"{OWN}: Uncaught TypeError: the sum is not a number and was wrong", OWN),
        (f"{OWN}:\n\nLoading failed for the module.\nERROR: no such file", OWN),
        ("合計が1円ずれています", "合計が1円ずれています"),
        ("https://example.invalid/runs/12", ""),
        ("--- cart_test.go:12: got 3, want 4\nFAIL", ""),
        (f"I ran it. x=[1] y={{2}} z=3. {OWN}", f"I ran it. … {OWN}"),
        ("still wrong i18n", "still wrong i18n"),
        ("delete row 12", "delete row 12"),
        ("[Image #2]", ""),
        ("KeyError: total", ""),
        (f"'/invented/Desktop/Shot 2026-01-05 at 09.10.11.png' {OWN}", OWN),
        ("The build fails with:\n\nERROR: no such file", "The build fails with…"),
    ],
)
def test_a_story_is_told_in_the_right_words(tmp_path, said, title):
    log = InventedLog("s", "/invented/shop").prompt("Add a cart").say("Shall I round each line?")
    log.prompt("Yes, go ahead").say("Let me look.").edit("cart.js").say(REPORT)
    log.read("cart.js").say("Committed.").prompt(said).edit("cart.js").say("Fixed.")
    review = Review(study_of(tmp_path, log))
    corrections.answer(review, review.questions[0], True)
    [episode] = review.renewed().episodes
    assert episode.title == title and "http" not in episodes.heading(episode)
    assert quotes.asked(episode.origin, 99) == "Add a cart"
    assert quotes.delivered(episode.origin, 99) == REPORT


@pytest.mark.parametrize(
    ("second", "is_request"),
    [
        ("yes, in a feature branch", False),
        ("好，全部修正", False),
        ("Add a wish list instead", True),
    ],
)
def test_what_was_asked_is_the_request_and_not_the_assent_to_a_proposal(
    tmp_path, second, is_request
):
    [episode] = answered(
        tmp_path, ("Add a cart",), (second, "src/cart.py"), FIX, redone=[1]
    ).episodes
    assert quotes.asked(episode.origin, 99) == (second if is_request else "Add a cart")


def test_an_agents_report_keeps_its_parts_apart_on_one_line():
    report = "## Changes\n\n- **Cart** rounds once\n- Tests pass"
    assert wording.prose(report, 99) == "Changes: Cart rounds once · Tests pass"
