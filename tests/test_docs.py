"""The manual agrees with the code."""

import re
import shlex
from pathlib import Path

import click
import pytest

from docs import generate
from rework.cli import rework

ROOT = Path(__file__).parent.parent
PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/*.md"))]


def test_the_generated_pages_are_up_to_date():
    stale = [p.name for p, text in generate.pages().items() if p.read_text("utf-8") != text]
    assert not stale, "Run `python docs/generate.py`."


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_to_a_file_and_its_heading(page):
    for target in re.findall(r"\]\((?!https?:)([^)\s]+)\)", page.read_text("utf-8")):
        name, _, anchor = target.partition("#")
        linked = page.parent / name if name else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.+)", linked.read_text("utf-8").lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", one).replace(" ", "-") for one in headings]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_command_and_flag_that_a_page_shows_exists(page):
    text = page.read_text("utf-8")
    blocks = "".join(re.findall(r"```sh\n(.*?)```", text, re.DOTALL))
    for line in re.findall(r"`rework ([a-z][^`]*)`", text) + re.findall(
        r"(?m)^rework (.*)", blocks
    ):
        command, words = rework, shlex.split(line, comments=True)
        while isinstance(command, click.Group) and words and words[0].isalpha():
            command = command.get_command(click.Context(command, resilient_parsing=True), words[0])
            assert command, line
            words = words[1:]
        flags = {flag for one in command.params for flag in (*one.opts, *one.secondary_opts)}
        shown = {word.partition("=")[0] for word in words if word.startswith("--")}
        assert command.context_settings.get("ignore_unknown_options") or shown <= flags | {
            "--help"
        }, line


def test_every_page_that_the_code_names_exists():
    files = [file for file in ROOT.glob("src/**/*") if file.suffix in (".py", ".sql", ".j2")]
    texts = (file.read_text("utf-8") for file in [*files, *ROOT.glob("notebooks/*.ipynb")])
    named = {name for text in texts for name in re.findall(r"\bdocs/[\w-]+\.md", text)}
    assert named and [name for name in named if not (ROOT / name).exists()] == []
