import json
import shutil
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from rework.logs.invented import InventedLog
from tests.loop.hooks.driver import configure, git, make_repository, write

MARKUP = '<img src=x onerror="document.title=1"></span><script>document.title=2</script>'
KEY = "sk-ant-" + "invented0" * 4


@pytest.fixture(autouse=True)
def shop(home, tmp_path):
    """Recent work in two projects, of which the tests choose the shop."""
    folder, logs = tmp_path / "shop", home / ".claude/projects/any"

    def log(name, project, **ago):
        return InventedLog(name, str(project), (datetime.now(UTC) - timedelta(**ago)).isoformat())

    recent = log("recent", folder, hours=1).prompt(f"Use {KEY}").prompt(MARKUP)
    recent.prompt("<task-notification>done</task-notification>").say("The agent's words.")
    recent.shell("git commit -m x", "[main 1234abc] Only in the log\n 1 file changed")
    recent.shell("cat notes", "[main 7654321] No commit")
    write(logs / "fork.jsonl", recent.save(logs).read_bytes())
    log("old", folder, days=9).prompt("Nine days ago").save(logs)
    log("private", tmp_path / "shop-payroll", hours=1).prompt("Salaries").save(logs)
    make_repository(folder)
    write(folder / "old.py", "")
    git("-C", folder, "commit", "-qam", f"Rotate {KEY}")
    write(folder / "app.py", "")
    git("-C", folder, "commit", "-qam", "A colleague's", GIT_AUTHOR_EMAIL="else@example.invalid")
    return folder


def texts(feed):
    (project,) = json.loads(feed)["projects"]
    return [(project["project"], entry["type"], entry["text"]) for entry in project["entries"]]


@pytest.mark.parametrize("choice", ["shop", "./shop", "shop/"])
def test_a_chosen_projects_prompts_and_commits_newest_first_and_masked(rework, choice):
    assert texts(rework("feed", "--project", choice, "--json").stdout) == [
        ("shop", "commit", "Rotate [masked]"),
        ("shop", "commit", "Only in the log"),
        ("shop", "prompt", MARKUP),
        ("shop", "prompt", "Use [masked]"),
    ]


def test_days_widen_it(rework):
    assert "Nine days ago" in rework("feed", "--project", "shop", "--days", 10).stdout


def test_nothing_is_listed_unless_it_was_chosen(rework):
    assert "No project is chosen" in rework("feed", fails=True).stderr
    mistyped = rework("feed", "--project", "shpo", "--json")
    assert json.loads(mistyped.stdout)["projects"] == [] and "shpo" in mistyped.stderr
    assert "./shpo is no folder" in rework("feed", "--project", "./shpo").stderr


def test_refresh_writes_the_configured_file_and_without_one_says_so(rework, shop, home):
    assert "set feed.output" in rework("feed", "--refresh").stderr
    configure(f'[feed]\nprojects = ["{shop}"]\nlimit = 1\noutput = "~/feed.json"')
    rework("feed", "--refresh")
    assert texts((home / "feed.json").read_bytes()) == [("shop", "commit", "Rotate [masked]")]


def test_the_page_holds_no_markup_secret_or_path_from_a_log(rework, shop):
    rework("feed", "--project", "shop", "--output", "feed.html")
    page = Path("feed.html").read_text("utf-8")
    assert "&lt;script&gt;" in page
    assert not [word for word in ("<script", "<img", KEY, str(shop), "Salaries") if word in page]


@pytest.mark.browser
def test_in_a_browser_text_stays_text_and_nothing_else_loads(rework):
    from playwright.sync_api import sync_playwright

    from tests.reporting.test_browser import QUIET

    rework("feed", "--project", "shop", "--output", "feed.html")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)
        page = browser.new_page(viewport={"width": 360, "height": 640})
        requests = []
        page.on("request", lambda request: requests.append(request.url))
        page.goto(Path("feed.html").resolve().as_uri())
        assert MARKUP in page.locator("li span").all_inner_texts()
        assert page.title() == "Recent work" and len(requests) == 1
        assert page.evaluate("document.documentElement.scrollWidth") <= 360


@pytest.mark.parametrize("name", ["feed.html", "feed.json"])
def test_the_output_replaces_an_earlier_feed_and_nothing_else(rework, name):
    words = ("feed", "--project", "shop", "--output", name)
    rework(*words)
    rework(*words, "--days", 30)
    assert b"Nine days ago" in Path(name).read_bytes()
    write(name, '{"mine": "<title>Recent work</title>"}')
    assert "no earlier feed" in rework(*words, fails=True).output
    assert b"mine" in Path(name).read_bytes()


def test_an_empty_feed_says_how_to_look_further_back(rework, tmp_path):
    (tmp_path / "idle").mkdir()
    assert rework("feed", "--project", "./idle").stdout.startswith(
        "No prompt or commit in the last 7"
    )


@pytest.mark.parametrize("is_alone", [True, False])
def test_without_an_identity_no_colleagues_commit_passes_for_yours(rework, shop, is_alone):
    if is_alone:
        git("-C", shop, "reset", "-q", "--hard", "HEAD~")
    git("-C", shop, "config", "--unset", "user.email")
    listed = [text for _, _, text in texts(rework("feed", "--project", "shop", "--json").stdout)]
    assert ("Rotate [masked]" in listed) == is_alone and "A colleague's" not in listed
