"""A team reviews the sessions that its repository keeps."""

import json
from pathlib import Path

import pytest
from bs4 import BeautifulSoup

from tests.review import scripted_model
from tests.review.stories import BROKEN, session, steady_work
from tests.store.repositories import checkpoint, commit, git, new_repository

EXPORT = ("Add an invoice export", "src/invoice.py")
TURNS = [("Add a cart", "src/cart.py"), EXPORT, (BROKEN, "src/invoice.py"), ("Add a logo", "a.svg")]
SECRET_NAME = "Zebulon Q"


@pytest.fixture
def clone(tmp_path, monkeypatch):
    """Ana commits after each of her four turns. A colleague has a long session of another model."""
    folder = new_repository(tmp_path / "shop")
    git(folder, "remote", "add", "origin", "https://token@github.com/ana/shop.git")
    for number in range(1, 5):
        log = session("ana", *TURNS[:number])
        commit(folder, checkpoint(f"aa/000000000{number}/0", log))
        message = f"Step {number} <b>\n\nEntire-Checkpoint: aa000000000{number}"
        author = ("-c", "user.name=Ana", "-c", "user.email=a@example.com")
        git(folder, *author, "commit", "--allow-empty", "-m", message)
    other = steady_work("other", 12, at="06T09:00").to_bytes().replace(b"-model", b"-@here|x")
    commit(folder, checkpoint("bb/0000000001/0", other, id="other"), author=SECRET_NAME)
    (folder / "src").mkdir()
    monkeypatch.chdir(folder / "src")
    return folder


def answer_all(rework, tmp_path, queue):
    """Yes for the deliveries that were complained of."""
    redone = {("ana", session("ana", *TURNS).lines[1])}
    redone |= {("other", line) for line in steady_work("other", 12).lines[::4]}
    positions = ((each["session_id"], each["line"]) for each in queue)
    rows = [f"{id},{line},{'yes' if (id, line) in redone else 'no'}" for id, line in positions]
    (sheet := tmp_path / "answers.csv").write_text("\n".join(["session_id,line,redone", *rows]))
    rework("label", "--import", sheet)


def test_a_clone_is_offered_and_comes_in_only_when_asked_for(rework, review, keep, clone):
    assert "--team" in rework("review", "--json", fails=True).stderr
    keep(steady_work("mine", 3))
    offered = rework("review", "--json")
    assert "--team" in offered.stderr and json.loads(offered.stdout)["deliveries"] == 3
    assert review("--team")["deliveries"] == 3 + 4 + 12
    again = rework("review", "--json")
    assert "Entire" not in again.stderr and json.loads(again.stdout)["deliveries"] == 3


def test_a_story_names_its_author_and_links_to_its_commits(rework, review, clone, tmp_path):
    answer_all(rework, tmp_path, review("--team")["queue"])
    found = review("--team")
    (story,) = (each for each in found["episodes"] if each["sessions"] == ["ana"])
    ids = git(clone, "log", "--reverse", "--format=%H").split()[1:3]
    urls = [f"https://github.com/ana/shop/commit/{id}" for id in ids]
    assert story["commits"] == [{"id": id, "url": url} for id, url in zip(ids, urls, strict=True)]
    page = BeautifulSoup(Path(found["page"]).read_text("utf-8"), "html.parser")
    card = page.select_one("details[id^=story-ana]")
    assert [link["href"] for link in card.select("a")] == urls
    assert "Ana said" in card.text and "Step 2 <b>" in card.text


def test_a_split_needs_answers_of_its_own_and_is_never_by_person(rework, review, clone, tmp_path):
    queue = review("--team")["queue"]
    answer_all(rework, tmp_path, [each for each in queue if each["session_id"] == "other"])
    splits = review("--team")["splits"]
    assert list(splits) == ["project", "client", "model"]
    assert [part["deliveries"] for part in splits["model"]] == [12, 4]
    assert splits["model"][1]["redone"] is None
    answer_all(rework, tmp_path, queue)
    found = review("--team")
    assert [part["redone"]["share"] for part in found["splits"]["model"]] == [3 / 12, 1 / 3]
    minutes = sum(part["minutes"] for part in found["splits"]["model"])
    assert minutes == pytest.approx(found["minutes"]["value"], abs=0.02)


def test_the_markdown_has_the_figures_and_nobodys_words_or_name(rework, review, clone, tmp_path):
    answer_all(rework, tmp_path, review("--team")["queue"])
    text = rework("review", "--team", "--markdown").stdout
    assert f"{4 / 15:.0%}" in text and "https://github.com/ana/shop/commit/" in text
    for word in (SECRET_NAME, "Ana", "invoice", "TypeError", "Step 2", "token@", "@here"):
        assert word not in text


def test_each_person_answers_apart_and_the_answers_combine(rework, review, clone, tmp_path):
    for name in ("Ana", SECRET_NAME):
        own = review("--contributor", name)
        answer_all(rework, tmp_path, own["queue"])
        answers = Path(own["study"], "data/answers.csv")
        answers.rename(tmp_path / f"{name}.csv")
    assert review("--team")["redone"] is None
    for name in ("Ana", SECRET_NAME):
        rework("label", "--import", tmp_path / f"{name}.csv")
    assert review("--team")["redone"]["share"] == 4 / 15


def test_a_colleagues_answers_about_other_work_are_left_out(rework, review, clone, tmp_path):
    own = review("--contributor", "Ana")
    answer_all(rework, tmp_path, own["queue"])
    answers, sheet = Path(own["study"], "data/answers.csv"), tmp_path / "ana.csv"
    header, *rows = answers.read_text("utf-8").splitlines()
    answers.unlink()
    private = [row.replace("ana", "side-project") for row in rows]
    sheet.write_text("\n".join([header, *private]), "utf-8")
    rework("label", "--import", sheet, fails=True)
    sheet.write_text("\n".join([header, *rows, *private]), "utf-8")
    rework("label", "--import", sheet)
    assert review("--team")["answered"] == 3
    assert "side-project" not in answers.read_text("utf-8")


def test_the_kept_review_follows_the_clones_name_and_commits(rework, review, clone, tmp_path):
    answer_all(rework, tmp_path, review("--team")["queue"])
    assert review()["contributors"] == ["Ana", SECRET_NAME]
    git(clone, "config", "user.name", "Ana")
    (story,) = (found := review())["episodes"]
    assert found["contributors"] == ["Ana"]
    message = "Pushed late\n\nEntire-Checkpoint: aa0000000003"
    git(clone, "-c", "user.email=a@example.com", "commit", "--allow-empty", "-m", message)
    assert len(review()["episodes"][0]["commits"]) == len(story["commits"]) + 1


def test_the_offer_to_send_says_whose_words_they_are(rework, clone, tmp_path, monkeypatch):
    for name, value in scripted_model.install(tmp_path).items():
        monkeypatch.setenv(name, value)
    for words, whose in (["--team"], "the team's"), (["--contributor", "Ana"], "Ana's"):
        offer = rework("review", "--no-open", "--suggest", *words, input="n\n").stderr
        assert f"{whose} logs" in offer and "your prompts" not in offer
