"""`rework review --suggest`, with a stand-in for the client. tests/client has the real one."""

import json
import sys
from pathlib import Path

import pytest
from bs4 import BeautifulSoup

from rework.errors import ReworkError
from rework.files import write_atomically
from rework.model.claude import Claude
from rework.review import page
from rework.review.dialogue import DeliveryDialogue
from rework.review.operations import Fields
from rework.review.review import Review
from rework.review.suggestions.stored import read_suggestions, suggestions_path
from rework.store.forget import forget
from rework.store.ingest import catch_up
from rework.store.labels.answers import Answer, answers_path, save_answers
from tests.asking.studies import SECRET, copy_of, marked_up_log, study_of
from tests.loop.audit.setups import program
from tests.review.scripted_model import install
from tests.review.stand_in import (
    DRAFT,
    TITLE,
    StandIn,
    npm_corrections,
    one_group,
    one_story_a_session,
    right_answers,
    rows_in,
)
from tests.review.stories import BROKEN, session, steady_work

FIRST = {"complaint": 1, "quote": "still fails"}
REAL_ASK = Claude.ask


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    logs = steady_work("old", 28), steady_work("new", 12, at="06T09:00")
    return study_of(tmp_path_factory.mktemp("suggestions"), *logs)


@pytest.fixture
def study(original, tmp_path, monkeypatch):
    study = copy_of(original, tmp_path / "study")
    monkeypatch.chdir(study.root)
    return study


@pytest.fixture(autouse=True)
def model(monkeypatch):
    monkeypatch.setenv("REWORK_SUGGEST_CLIENT", sys.executable)
    monkeypatch.setattr(Claude, "ask", stand_in := StandIn())
    return stand_in


@pytest.fixture
def suggest(rework):
    return lambda *more, input="y\n", fails=False: (
        rework("review", "--suggest", "--no-open", *more, input=input, fails=fails).output
    )


def answer(study, count):
    save_answers(study, [Answer(*each.position, False) for each in Review(study).queue[:count]])


@pytest.mark.parametrize(("input", "fails"), [("n\n", False), ("\n", False), ("", True)])
def test_nothing_is_sent_without_a_yes(study, suggest, model, input, fails):
    assert "40 unanswered deliveries" in suggest(input=input, fails=fails)
    assert "needs --yes" in suggest("--json", fails=True) and not model.texts


def test_suggestions_order_the_questions_and_are_no_answers(study, suggest, rework, model):
    output = suggest()
    offered = (study.derived / "suggestions-text.txt").read_text(encoding="utf-8")
    assert f"sends {len(offered):,} characters" in output and offered == "".join(model.texts)
    assert "40 answers, 10 of them redone, 0 repeats and titles for 2 stories ($0.20" in output
    told = json.loads(rework("review", "--suggest", "--yes", "--json").stdout)
    assert (told["answered"], told["redone"], len(told["queue"])) == (0, None, 40)
    assert len(told["suggestions"]) == 40 and len(model.texts) == 4


def test_a_question_shows_the_guess_with_the_persons_own_words(study, suggest):
    suggest()
    dialogue, guesses = DeliveryDialogue(Review(study)), set()
    while dialogue.question:
        guesses |= {each.remark for each in dialogue.passages(2000) if each.who == "A model"}
        dialogue.press("s")
    assert guesses == {
        "guesses that it was fine.",
        "guesses that it had to be redone: “it still fails”",
    }


@pytest.mark.parametrize(
    "change",
    [
        {"line": 999},
        {"line": None},
        {"quote": "words that nobody wrote"},
        {"quote": "my mistake"},  # The agent's.
        {"quote": " "},
        {"quote": "\ud800"},
        {"delivery": 99},
        {"redone": "yes"},
    ],
    ids=ascii,
)
def test_what_cannot_be_looked_up_is_discarded(study, suggest, model, change):
    model.answers = lambda text: [a | change if a["redone"] else a for a in right_answers(text)]
    output = suggest()
    assert "30 answers, 0 of them redone" in output and "is not there: 10 items" in output


def test_a_line_of_another_delivery_is_no_evidence(study, suggest, model):
    def same_for_all(text):
        cited = next(each for each in right_answers(text) if each["redone"])
        return [cited | {"delivery": row["delivery"]} for row in rows_in(text)]

    model.answers = same_for_all
    suggest()
    for each in read_suggestions(study).answers:
        assert each.redone is None or each.line < each.cited_line <= each.line + 5


def test_a_failed_request_keeps_the_others_and_is_sent_again(study, suggest, model):
    model.answers = lambda text: right_answers(text) if len(model.texts) == 2 else "no list"
    assert "Run it again for the 1 request that gave nothing" in suggest()
    model.answers = right_answers
    assert "10 unanswered deliveries" in suggest()
    assert "nothing new" in suggest()


def test_useless_replies_leave_the_draw_alone(study, suggest, model):
    answer(study, 10)
    before, model.answers = answers_path(study).read_bytes(), lambda text: []
    model.stories = lambda text: []
    assert "Nothing was suggested or changed ($0.10 spent" in suggest(fails=True)
    assert answers_path(study).read_bytes() == before


def test_the_cap_covers_all_requests_together(study, suggest, model, monkeypatch):
    monkeypatch.setenv("REWORK_SUGGEST_MAX_DOLLARS", "0.1")
    assert "The cap on spending was reached" in suggest() and len(model.texts) == 2


def test_the_newest_deliveries_go_first_when_not_all_fit(study, suggest, model, monkeypatch):
    monkeypatch.setenv("REWORK_SUGGEST_MAX_CHARACTERS", "1000")
    assert "oldest deliveries do not fit" in suggest() and len("".join(model.texts)) <= 1000
    assert read_suggestions(study).session_ids() == {"new"}


def test_suggestions_after_answering_cost_no_answer_its_worth(study, suggest):
    answer(study, 12)
    before = Review(study).share
    suggest()
    assert before and Review(study).share == before


def test_next_week_only_the_new_is_sent_and_the_rate_stays(tmp_path, suggest, model, monkeypatch):
    study = study_of(tmp_path, steady_work("old", 24))
    monkeypatch.chdir(study.root)
    model.answers = lambda text: right_answers(text)[1:]
    suggest()
    answer(study, 10)
    before = Review(study).share
    steady_work("new", 4, at="12T09:00").save(tmp_path / "logs")
    catch_up(study)
    output = suggest()
    assert "4 unanswered deliveries" in output and "new order" not in output
    assert Review(study).share == before


def test_the_text_is_masked_and_inert(tmp_path, suggest, model, monkeypatch):
    monkeypatch.chdir(study_of(tmp_path, marked_up_log()).root)
    suggest()
    assert "[masked]" in model.texts[0]
    assert not any(part in model.texts[0] for part in (SECRET, "\x1b", "\\u001b", "marked-up"))


def test_forgetting_leaves_no_suggestion(study, suggest):
    suggest()
    answer(study, 20)
    forget(study, ["old"])
    assert not list(study.root.rglob("suggestions*")) and not Review(study).suggested


def test_a_session_forgotten_while_the_model_works_stays_so(study, suggest, model):
    model.answers = lambda text: forget(study, ["old"]) and right_answers(text)
    assert "was forgotten" in suggest(fails=True)
    assert not list(study.root.rglob("suggestions*"))


@pytest.fixture(scope="module")
def corrected(tmp_path_factory):
    return study_of(tmp_path_factory.mktemp("corrected"), *npm_corrections())


@pytest.fixture
def repeating(corrected, tmp_path, monkeypatch, model):
    study, model.groups = copy_of(corrected, tmp_path / "study"), one_group
    monkeypatch.chdir(study.root)
    return study


def test_a_group_is_shown_as_a_guess_and_can_be_dismissed(repeating, suggest, rework):
    assert not Review(repeating).advice.repeats and ", 1 repeat" in suggest()
    told = json.loads(rework("review", "--json").stdout)
    assert [(len(each["prompts"]), each["draft"]) for each in told["repeats"]] == [(3, DRAFT)]
    page = Path(told["page"]).read_text(encoding="utf-8")
    assert "Use pnpm &lt;b&gt;" in page and not told["lessons"]
    rework("lesson", "dismiss", "pnpm")
    assert not Review(repeating).advice.repeats and "nothing new" in suggest()


@pytest.mark.parametrize(
    ("change", "kept"),
    [
        (lambda g: {"prompts": [*g["prompts"], {"prompt": 99, "quote": "pnpm"}]}, (3, DRAFT)),
        (lambda g: {"prompts": [*g["prompts"], {"prompt": 2, "quote": "pnpm"}]}, (3, DRAFT)),
        (lambda g: {"prompts": g["prompts"][:1] * 3}, None),
        (lambda g: {"prompts": [each | {"quote": "invented"} for each in g["prompts"]]}, None),
        (lambda g: {"watch": "yarn"}, None),
        (lambda g: {"watch": '"$(pnpm)"'}, (3, DRAFT)),
        (lambda g: {"lesson": "Install ＠shop/ui"}, (3, "Install @shop/ui")),
        (lambda g: {"lesson": "Long. " * 100}, (3, "")),
        (lambda g: {"lesson": f"Use\n\x1b[31m{SECRET}"}, (3, "Use [masked]")),
    ],
)
def test_a_group_keeps_only_what_holds_up(repeating, suggest, model, change, kept):
    model.groups = lambda text: [group | change(group) for group in one_group(text)]
    suggest()
    found = [
        (each.words, len(each.prompts), each.draft) for each in Review(repeating).advice.repeats
    ]
    assert found == ([("pnpm", *kept)] if kept else [])


def test_a_missing_client_is_named_before_anything_is_asked(study, suggest, monkeypatch):
    monkeypatch.setenv("REWORK_SUGGEST_CLIENT", "no-such-client")
    output = suggest(fails=True)
    assert "set suggest.client" in output and "Send it?" not in output


@pytest.mark.parametrize(
    ("change", "sizes", "title"),
    [
        (lambda s: {}, [7, 3], TITLE),
        (lambda s: {"title": f"Key\n\x1b[31m{SECRET}"}, [7, 3], "Key [masked]"),
        (lambda s: {"title": "Long " * 30}, [7, 3], ""),
        (lambda s: {"complaints": s["complaints"] * 2}, [7, 3], TITLE),
        (lambda s: {"complaints": [*s["complaints"], FIRST]}, [7, 3], TITLE),
        (lambda s: {"complaints": [*s["complaints"][1:], FIRST | {"quote": "no"}]}, [6, 2], TITLE),
        (lambda s: {"complaints": [FIRST | {"complaint": 99}]}, [], None),
    ],
)
def test_a_story_keeps_only_what_holds_up(study, suggest, model, change, sizes, title):
    model.stories = lambda text: [each | change(each) for each in one_story_a_session(text)]
    suggest()
    stories = read_suggestions(study).stories
    assert [(len(each.prompts), each.title) for each in stories] == [(n, title) for n in sizes]


def test_no_story_spans_projects(tmp_path, suggest, model, monkeypatch):
    logs = (session(id, ("Add it", "a.py"), (BROKEN,), cwd=f"/invented/{id}") for id in "ab")
    monkeypatch.chdir((study := study_of(tmp_path, *logs)).root)
    model.stories = lambda text: [{"complaints": [FIRST, FIRST | {"complaint": 2}], "title": "X"}]
    assert "no story that could be looked up" in suggest()
    assert not read_suggestions(study).stories


def test_a_complaint_that_only_the_model_finds_gets_a_story_from_words_on_offer(
    tmp_path, suggest, model, monkeypatch
):
    log = session("s", ("Add a logo", "a.py"), ("Purple",))
    monkeypatch.chdir((study := study_of(tmp_path, log)).root)
    cited = {"delivery": 1, "redone": True, "line": log.lines[1], "quote": "Purple"}
    model.answers = lambda text: [cited]
    suggest()
    offered = (study.derived / "suggestions-text.txt").read_text(encoding="utf-8")
    (row,) = rows_in(model.texts[-1])
    assert model.texts[0] == offered
    assert all(row[key] in offered for key in ("asked", "said", "agent"))
    assert read_suggestions(study).story_of["s", log.lines[1]].title == TITLE


def test_a_reply_that_the_model_calls_fine_is_not_sent_again(study, suggest, model):
    model.answers = lambda text: [
        each if each["delivery"] <= 4 else each | {"redone": False} for each in right_answers(text)
    ]
    suggest()
    cited = {(a.session_id, a.cited_line) for a in read_suggestions(study).answers if a.redone}
    assert len(cited) == 2 and set(read_suggestions(study).complaints) == cited
    assert "nothing new" in suggest()


def test_a_later_complaint_is_sorted_with_the_earlier_ones(tmp_path, suggest, model, monkeypatch):
    monkeypatch.chdir((study := study_of(tmp_path, steady_work("old", 4))).root)
    suggest()
    steady_work("new", 4, at="12T09:00").save(tmp_path / "logs")
    catch_up(study)
    model.stories = lambda text: [{"complaints": [FIRST, FIRST | {"complaint": 2}], "title": "X"}]
    suggest()
    (story,) = read_suggestions(study).stories
    assert [id for id, _ in story.prompts] == ["old", "new"] and "nothing new" in suggest()


def test_suggestions_stored_before_there_were_stories_open(study):
    delivery = Review(study).queue[0]
    answers = [dict(zip(("session_id", "line"), delivery.position, strict=True), redone=False)]
    stored = {"answers": answers, "groups": [], "grouped": ["0" * 64]}
    write_atomically(suggestions_path(study), json.dumps(stored))
    assert Review(study).suggested[delivery.position].redone is False


def offer_on_page(study):
    review = Review(study)
    html = BeautifulSoup("".join(page.parts(review).values()), "html.parser")
    button = html.select_one("button[data-operation=suggest]")
    return button, button and Fields(json.loads(button["data-fields"]), review.history)


def test_the_page_offers_one_button_until_all_is_sent(study, model):
    button, fields = offer_on_page(study)
    shown = page.view("suggestions_text", Review(study), fields)
    assert "$1" in button.text and not model.texts
    job = page.operate("suggest", Review(study), fields).job
    assert not offer_on_page(study)[0] and not page.operate("suggest", Review(study), fields).job
    job.run(lambda done, total: None)
    assert BeautifulSoup(shown, "html.parser").pre.text == "".join(model.texts)
    assert len(Review(study).suggested) == 40 and not offer_on_page(study)[0]


def test_not_now_folds_the_offer_away_and_sends_nothing(study, model):
    button, fields = offer_on_page(study)
    undo = page.operate("fold_offer", Review(study), fields).undo
    assert not button.find_parent("details") and offer_on_page(study)[0].find_parent("details")
    undo()
    assert not offer_on_page(study)[0].find_parent("details") and not model.texts


def test_a_yes_holds_only_for_the_terms_that_were_shown(study, model, monkeypatch):
    _, fields = offer_on_page(study)
    monkeypatch.setenv("REWORK_SUGGEST_MAX_DOLLARS", "50")
    with pytest.raises(ReworkError, match="nothing was sent"):
        page.operate("suggest", Review(study), fields)


def test_closing_the_page_ends_the_client(study, tmp_path, monkeypatch):
    monkeypatch.setattr(Claude, "ask", REAL_ASK)
    monkeypatch.setenv(*install(tmp_path).popitem())
    (tmp_path / "hold").touch()
    job = page.operate("suggest", Review(study), offer_on_page(study)[1]).job

    def report(done, total):
        if (tmp_path / "sent.txt").exists():
            raise InterruptedError

    with pytest.raises(InterruptedError):
        job.run(report)
    assert offer_on_page(study)[0] and not Review(study).suggested


@pytest.mark.parametrize(("installed", "chosen"), [("claude codex", "claude"), ("codex", "codex")])
def test_whichever_client_is_installed_is_offered(study, tmp_path, monkeypatch, installed, chosen):
    monkeypatch.delenv("REWORK_SUGGEST_CLIENT")
    for name in installed.split():
        program(tmp_path / "bin" / name, "")
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    assert chosen in offer_on_page(study)[0].text.lower()
