"""`rework review`, as a developer meets it."""

import json
import subprocess
import sys
import webbrowser
import zipfile
from pathlib import Path

import pytest
from bs4 import BeautifulSoup

import rework as package
from rework.files import write_atomically
from rework.review import draws
from rework.review.draws import draw
from rework.review.sections.breakdown import PUBLIC
from rework.store.forget import forget
from rework.store.labels.answers import Answer, save_answers
from rework.study import SETTINGS, Study, personal_folder, published_files
from tests.asking.studies import SECRET, marked_up_log, study_of
from tests.review.stories import across_sessions, session, steady_work


def page_of(found):
    return BeautifulSoup(Path(found["page"]).read_text(encoding="utf-8"), "html.parser")


def words_of(found):
    return " ".join(page_of(found).main.get_text().split())


def answer(rework, rows):
    lines = (f"{row['session_id']},{row['line']},{word}\n" for row, word in rows)
    Path("answers.csv").write_text("session_id,line,redone\n" + "".join(lines), encoding="utf-8")
    rework("label", "--import", "answers.csv")


def test_it_needs_no_set_up_and_gives_no_rate_before_answers(
    rework, review, keep, home, monkeypatch
):
    keep(*across_sessions())
    opened = []
    monkeypatch.setattr(webbrowser, "open", opened.append)
    said = rework("review").stdout
    found = review()
    page, study = Path(found["page"]), Study.find(Path(found["study"]))
    assert study.root.is_relative_to(home) and page.is_relative_to(study.private)
    assert opened == [page.as_uri()] and not list(Path().iterdir())
    assert "(unconfirmed)" in said and "%" not in said
    assert (found["deliveries"], found["answered"], found["redone"]) == (5, 0, None)
    assert len(found["queue"]) == 4 and found["episodes"][0]["is_confirmed"] is False
    words = words_of(found)
    for part in ("Unconfirmed", "shop", "Add an invoice export", "claude --resume second"):
        assert part in words
    assert not any(word in words + said for word in ("freeze", "seal", "cohort"))
    assert not (study.data / "ledger.jsonl").exists()


def test_answers_give_a_rate_and_new_work_is_asked_about_first(rework, review, keep):
    log = steady_work("monday", 12)
    keep(log)
    redone = log.lines[0::4]
    answer(rework, [(row, "yes" if row["line"] in redone else "no") for row in review()["queue"]])
    found = review()
    assert found["redone"] == {"share": 0.25, "low": 0.25, "high": 0.25}
    assert sorted(each["line"] for each in found["episodes"] if each["is_confirmed"]) == redone[:3]
    assert "25% of your deliveries were redone" in words_of(found)
    keep(steady_work("next-monday", 4, at="12T09:00"))
    found = review()
    assert {row["session_id"] for row in found["queue"]} == {"next-monday"}
    assert found["redone"]["share"] == 0.25 and "4 new deliveries" in words_of(found)
    assert review("--since", "2026-01-12")["deliveries"] == 4


def test_the_parts_of_an_estimate_from_a_sample_add_up_in_the_json(rework, review, keep):
    logs = [steady_work(f"s{n}", 12, at=f"{n}5T09:00") for n in range(3)]
    keep(*logs)
    redone = logs[0].lines[0::4]
    asked = review()["queue"][:15]
    answer(rework, [(row, "yes" if row["line"] in redone else "no") for row in asked])
    found = review("--compare", "2026-01-10")
    assert found["answered"] == 15 and found["redone"]["low"] < found["redone"]["high"]
    [project] = found["splits"]["project"]
    assert project["minutes"] == pytest.approx(found["minutes"]["value"], abs=0.01)
    assert sum(each["minutes"] for each in found["episodes"]) <= project["minutes"] + 0.05


def test_a_week_with_no_reply_has_its_row_beside_the_answered_ones(rework, review, keep):
    keep(steady_work("monday", 4), session("alone", ("Add a cart", "cart.py"), at="12T09:00"))
    answer(rework, [(row, "yes") for row in review()["queue"]])
    assert "12 Jan <1 min active 0 min" in words_of(review())


def test_a_second_review_loads_no_heavy_library_and_asks_in_the_same_order(review, keep):
    keep(steady_work("monday", 12))
    first = review()
    words = [sys.executable, "-X", "importtime", "-m", "rework", "review", "--json"]
    second = subprocess.run(words, capture_output=True, encoding="utf-8", check=True)
    assert json.loads(second.stdout) == first
    assert not any(name in second.stderr for name in ("duckdb", "polars", "jinja2"))


def test_an_answer_that_is_saved_during_a_review_shows_in_the_next(review, keep, monkeypatch):
    keep(steady_work("monday", 3))

    def answered_meanwhile(study, frame):
        save_answers(study, [Answer("monday", 1, True)])
        return draw(study, frame)

    with monkeypatch.context() as patch:
        patch.setattr(draws, "draw", answered_meanwhile)
        assert review()["answered"] == 0
    assert review()["answered"] == 1


def test_the_study_that_is_kept_for_a_person_can_be_queried_and_shared(rework, review, keep):
    keep(steady_work("monday", 3))
    answer(rework, [(row, "no") for row in review()["queue"]])
    counted = rework("sql", "--json", "select count(redone) as n from deliveries").stdout
    assert json.loads(counted) == [{"n": 3}]
    rework("export", "bundle.zip")
    assert zipfile.ZipFile("bundle.zip").read("answers.csv").count(b",no,") == 3


def test_beside_the_published_study_answers_go_where_the_review_is(rework, review, keep):
    keep(steady_work("monday", 3))
    write_atomically(Path.cwd() / SETTINGS, "format = 1\npublished = true\n")
    answer(rework, [(row, "no") for row in review()["queue"]])
    assert review()["answered"] == 3 and not Path("data/answers.csv").exists()
    assert rework("forget", "monday").stdout == "Forgot monday\n"


def test_inside_a_study_it_reads_that_studys_own_sources(review, keep, tmp_path, monkeypatch):
    keep(steady_work("private", 2))
    study = study_of(tmp_path, steady_work("one", 2))
    steady_work("two", 3).save(tmp_path / "logs")
    monkeypatch.chdir(study.root)
    found = review()
    assert (found["study"], found["deliveries"]) == (str(study.root), 5)


def test_own_logs_are_found_after_a_path_was_given(review, keep, tmp_path):
    keep(steady_work("mine", 2))
    assert review(steady_work("given", 3).save(tmp_path))["deliveries"] == 3
    assert review()["deliveries"] == 2  # The path is another contributor.


def test_log_text_stays_text_and_the_page_loads_nothing(rework, review, keep):
    keep(marked_up_log())
    said, page = rework("review", "--no-open").stdout, page_of(review())
    assert "<script>document.title=1</script>" in page.get_text()
    assert not page.select("script, img, link, a, u, [src], [href], [onerror]")
    for shown in (said, str(page)):
        assert SECRET not in shown and "\x1b" not in shown and "\u202e" not in shown


def undated(log):
    for record in log.entries:
        del record["timestamp"]
    return log


@pytest.mark.parametrize(
    ("log", "word", "heading"),
    [
        (session("no-reply", ("Add a cart", "cart.py")), None, "No plain sign of rework"),
        (steady_work("all-fine", 3), "no", "0 min went to redoing work"),
        (undated(steady_work("no-clock", 3)), "yes", "100% of your deliveries were redone"),
    ],
)
def test_thin_logs_still_give_a_page(rework, review, keep, log, word, heading):
    keep(log)
    if word:
        answer(rework, [(row, word) for row in review()["queue"]])
    assert heading in words_of(review())


def test_attachments_are_kept_until_a_session_is_forgotten(rework, review, keep):
    keep(*across_sessions())
    found = review("--attach", "sec:1", "other:1", "--detach", "third:1")
    assert found["episodes"][0]["sessions"] == ["other", "second"]
    rework("forget", "other")
    assert not Path(found["page"]).exists()
    kept = Path(found["study"], "data/attachments.csv").read_text(encoding="utf-8")
    assert kept.splitlines()[1:] == ["third,1,,,1,no,,,"]


def test_a_session_forgotten_while_the_page_is_made_is_not_on_it(rework, keep, monkeypatch):
    def render(review):
        forget(review.study, ["other"])
        return "A page that quotes it"

    keep(*across_sessions())
    monkeypatch.setattr("rework.review.page.render", render)
    assert "was forgotten" in rework("review", "--json", fails=True).stderr
    assert not list(personal_folder().rglob("review.*"))


@pytest.mark.parametrize(
    ("logs", "words", "cause"),
    [
        ([], "", "no log to review"),
        ([], "nowhere", "nowhere"),
        (
            [session("chat", ("What is a monad?",))],
            "",
            "no session that you steered has a delivery",
        ),
        (across_sessions(), "--since 2030-01-01", "No delivery is from 2030-01-01"),
        (across_sessions(), "--ask", "needs a terminal"),
        (across_sessions(), "--detach third", "SESSION:LINE"),
        (across_sessions(), "--attach third:2 first:1", "No prompt is at 'third:2'"),
        (across_sessions(), "--attach third:1 first:5", "No delivery is at 'first:5'"),
        (across_sessions(), "--attach first:5 third:1", "did not come before"),
    ],
)
def test_what_cannot_be_done_is_said_in_one_line(rework, keep, home, logs, words, cause):
    keep(*logs)
    [line] = rework("review", *words.split(), fails=True).stderr.splitlines()
    assert cause in line and not list(home.rglob("attachments.csv"))


@pytest.mark.slow
@pytest.mark.parametrize("corpus", PUBLIC)
def test_the_public_shares_are_those_of_the_published_data(corpus):
    study = package.open(published_files() / "data" / corpus)
    share = study.sql("select avg(redone::int) from deliveries").item()
    assert round(share, 2) == PUBLIC[corpus][1]


def test_each_person_has_a_review_and_a_teams_names_who_spoke(rework, review, keep, tmp_path):
    keep(steady_work("mine", 2))
    review()
    assert review(steady_work("hers", 3).save(tmp_path / "ana").parent)["contributors"] == ["me"]
    assert "Also in this study: ana" in page_of(review()).get_text()
    assert review("--contributor", "Ana")["deliveries"] == 3
    team = review("--team")
    assert team["deliveries"] == 5 and "ana said" in words_of(team)
    assert "You said" not in words_of(team)
    assert (
        "No session is by" in rework("review", "--json", "--contributor", "bo", fails=True).stderr
    )


def test_after_new_logs_the_figures_are_of_the_work_that_was_answered_for(rework, review, keep):
    keep(steady_work("monday", 40))
    answer(
        rework, [(row, "yes" if row["line"] % 16 == 1 else "no") for row in review()["queue"][:12]]
    )
    lead = page_of(before := review()).select_one("#time .lead").get_text()
    keep(steady_work("next-monday", 30, at="12T09:00"))
    answer(rework, [(row, "no") for row in review()["queue"][:4]])
    after = review()
    assert (after["answered"], after["answers_to_go"]) == (16, 6)
    assert (after["redone"], after["minutes"]) == (before["redone"], before["minutes"])
    assert page_of(after).select_one("#time .lead").get_text() == lead


def test_a_period_of_new_work_takes_no_rate_from_a_few_older_deliveries(rework, review, keep):
    keep(steady_work("monday", 12), steady_work("friday", 1, at="09T09:00"))
    answer(rework, [(row, "no") for row in review()["queue"]])
    assert review("--since", "2026-01-09")["redone"]["share"] == 0
    keep(steady_work("next-monday", 30, at="12T09:00"))
    week = review("--since", "2026-01-09")
    assert (week["redone"], week["minutes"], week["answers_to_go"]) == (None, None, 10)
    assert "10 more answers" in words_of(week)
    answer(rework, [(row, "no") for row in week["queue"][:10]])
    assert review("--since", "2026-01-09")["minutes"]["deliveries"] == 31


def test_the_markdown_says_what_its_figures_leave_out(rework, review, keep):
    keep(session("no-reply", ("Add a cart", "cart.py")))
    assert "0 more" not in rework("review", "--markdown").stdout
    keep(steady_work("monday", 12))
    answer(rework, [(row, "no") for row in review()["queue"]])
    assert "new deliver" not in rework("review", "--markdown").stdout
    keep(steady_work("next-monday", 30, at="12T09:00"))
    text = rework("review", "--markdown").stdout
    assert "of 12 deliveries" in text and "30 new deliveries" in text


def test_the_markdown_of_an_example_says_that_it_is_invented(rework, tmp_path, monkeypatch):
    rework("init", "--example", tmp_path / "example")
    monkeypatch.chdir(tmp_path / "example")
    assert "invented" in rework("review", "--markdown").stdout.splitlines()[0]
