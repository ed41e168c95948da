"""Invented sessions for the review's tests.

`python -m tests.review.stories FILE` takes the README's picture, of the example study.
"""

import sys
import tempfile
from pathlib import Path

from rework.asking.example import add_example
from rework.logs.invented import InventedLog
from rework.review import corrections
from rework.review.review import Review
from rework.review.summary import page_path, summarize
from rework.store.ingest import ingest
from rework.store.labels.answers import Answer, save_answers
from rework.study import Study
from rework.traces.candidates import THRESHOLD

BROKEN = "That is wrong, it still fails with TypeError: total is not a function"
ADMISSION = "You're right, my mistake. The problem is the order of the calls."


def session(id, *turns, at="05T09:00", cwd="/invented/shop"):
    """A turn is a prompt and the files that the agent then changes. Turn n begins at `lines[n]`."""
    log = InventedLog(id, cwd, f"2026-01-{at}:00Z")
    log.lines = []
    for prompt, *files in turns:
        log.lines.append(log.prompt(prompt).line)
        for file in files:
            log.edit(file)
        log.say(ADMISSION if prompt == BROKEN else "Done.")
    return log


def steady_work(id, deliveries, at="05T09:00"):
    """Every fourth delivery is complained of."""
    prompts = (BROKEN if n % 4 == 1 else f"Add page {n}" for n in range(deliveries))
    return session(id, *((prompt, "src/pages.py") for prompt in prompts), ("Thanks",), at=at)


def across_sessions():
    """Work that is fine by its own reply, and comes back in two later sessions."""
    return [
        session("first", ("Add an invoice export", "src/invoice.py"), ("Commit it",)),
        session("other", ("Add a logo", "src/logo.py"), ("Thanks",), at="05T10:00"),
        session("second", (BROKEN, "src/invoice.py"), (BROKEN, "src/tax.py"), at="05T13:00"),
        session("third", (BROKEN, "src/tax.py"), ("Ship it",), at="05T13:30"),
    ]


def long_episode():
    """For the picture: an export that comes back three times, in two later sessions."""
    script = {
        "export 21T09:00": [(
            "Export a month's orders as CSV for the accountant, one row for each order.",
            "The export is under Orders. It lists date, customer, items and total. All tests pass.",
        )],
        "refunds 22T10:00": [(
            "The order export is wrong: refunds are counted as sales.",
            "You're right, my mistake. Refunds are negative now.",
        ), (
            "Still wrong. A partly refunded order now appears twice.",
            "The problem is the join on payments. I group by order now.",
        )],
        "midnight 23T08:30": [(
            "The export still doesn't work: orders of the 31st land in the next month.",
            "The problem was UTC. Months now end in the shop's own time zone, with a test for it.",
        )],
    }  # fmt: skip
    for heading, turns in script.items():
        id, at = heading.split()
        log = InventedLog(f"invented-{id}", "/invented/bakery-shop", f"2026-01-{at}:00Z")
        for prompt, closing in turns:
            log.prompt(prompt)
            for _ in range(len(prompt) // 2):
                log.read("src/orders/order.ts").edit("src/orders/export.ts")
            log.say(closing)
        yield log


def take_picture(path):
    from tests.asking.jupyterlab import browser_page

    with tempfile.TemporaryDirectory() as scratch:
        study = Study.create(Path(scratch), is_example=True)
        add_example(study)
        ingest(study, [log.save(Path(scratch, "logs")) for log in long_episode()], contributor="i")
        review = Review(study)
        corrections.confirm(review, [each for each in review.open_later if each.delivery])
        answers = [
            Answer(
                *delivery.position,
                any(prompt.trace_weight >= THRESHOLD for prompt in delivery.reply),
            )
            for delivery in Review(study).queue[:30]
        ]
        save_answers(study, answers)
        summarize(study)
        with browser_page(940, 1000) as page:
            page.goto(page_path(study).as_uri())
            first = page.locator(".episode").first.bounding_box()
            area = {"x": 0, "y": 0, "width": 940, "height": first["y"] + first["height"] + 10}
            page.screenshot(path=path, clip=area, full_page=True)


if __name__ == "__main__":
    take_picture(sys.argv[1])
