"""Real JupyterLab, as `rework lab` starts it, in headless Chromium.

`python -m tests.asking.jupyterlab FILE` takes the screenshot of the example for the docs.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from rework.asking.example import add_example
from rework.asking.lab import NOTEBOOK
from rework.study import Study, published_files

PATIENCE = 120  # Seconds; only a failure waits this long.


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.1)
    return result


@contextmanager
def running_lab(study, home):
    """The address that `rework lab` would open in a browser."""
    study.notebooks.mkdir(exist_ok=True)
    shutil.copy(published_files() / "notebooks" / NOTEBOOK, study.notebooks)
    runtime = home / "runtime"
    variables = os.environ | {"HOME": str(home), "JUPYTER_RUNTIME_DIR": str(runtime)}
    words = [sys.executable, "-m", "rework", "lab", "--no-browser", "--allow-root", "--port=0"]
    with subprocess.Popen(words, cwd=study.root, env=variables) as server:
        try:
            wait_until(lambda: server.poll() is not None or any(runtime.glob("*-open.html")))
            info = json.loads(next(runtime.glob("jpserver-*.json")).read_bytes())
            yield f"{info['url']}?token={info['token']}"
        finally:
            server.terminate()


@contextmanager
def browser_page(width=1280, height=800):
    from playwright.sync_api import sync_playwright

    chromium = next(filter(None, map(shutil.which, ("chromium", "chromium-browser"))), None)
    assert chromium, "these tests need chromium on the PATH"
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        page = browser.new_page(viewport={"width": width, "height": height})
        page.set_default_timeout(PATIENCE * 1000)
        yield page
        browser.close()


def start_labeling(page):
    """Run the notebook's cell, as the notebook says to."""
    page.get_by_text("| Idle").wait_for()
    page.locator(".jp-CodeCell .cm-content").first.click()
    page.keyboard.press("Shift+Enter")
    page.locator(".rw-title").wait_for()


def use_dark_theme(page):
    for item in ("Settings", "Theme", "JupyterLab Dark"):
        page.locator(".lm-MenuBar, .lm-Menu").get_by_text(item, exact=True).click()
    page.locator('body[data-jp-theme-light="false"]').wait_for(state="attached")
    page.locator("#jupyterlab-splash").wait_for(state="detached")


def take_screenshot(path):
    with tempfile.TemporaryDirectory() as scratch:
        study = Study.create(Path(scratch, "study"), is_example=True)
        add_example(study)
        with running_lab(study, Path(scratch)) as url, browser_page(1440, 670) as page:
            page.goto(url)
            start_labeling(page)
            page.locator(".rw-search input").fill("redis")
            page.keyboard.press("Enter")
            page.get_by_text("Match 1 of 1").wait_for()
            page.locator(".rw-dialogue").screenshot(path=path)


if __name__ == "__main__":
    take_screenshot(sys.argv[1])
