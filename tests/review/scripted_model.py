"""A program that answers in the place of `claude`, for tests that run the command or the page.

`python -m tests.review.scripted_model FOLDER [WORD LESSON]...` prints the variable that names it.
It imports only the standard library, since it is run as a script.
"""

import json
import sys
import time
from pathlib import Path

COMPLAINT_WORDS = ("wrong", "still", "broken")


def install(folder, repeats=None, complaints=COMPLAINT_WORDS):
    """Returns the environment variables with which `rework` asks this model.

    `repeats` maps a word to a lesson: the prompts that hold the word make one repeat. A prompt
    with one of the `complaints` words raises rework, and those of one session make one story.
    What it is sent is added to FOLDER/sent.txt. It waits while FOLDER/hold exists.
    """
    from tests.loop.audit.setups import program

    script = {"folder": str(folder), "repeats": repeats or {}, "complaints": list(complaints)}
    source = f"import runpy\nrunpy.run_path({__file__!r})['reply'](**{script!r})\n"
    return {"REWORK_SUGGEST_CLIENT": str(program(Path(folder, "scripted-model"), source))}


def reply(folder, repeats, complaints):
    text = sys.stdin.buffer.read()
    with Path(folder, "sent.txt").open("ab") as sent:
        sent.write(text)
    while Path(folder, "hold").exists():
        time.sleep(0.05)
    rows = [json.loads(line) for line in text.splitlines()]
    if "delivery" in rows[0]:
        items = [_answer(row, complaints) for row in rows]
    elif "complaint" in rows[0]:
        items = _stories(rows)
    else:
        items = [_repeat(rows, word, lesson) for word, lesson in repeats.items()]
        items = [item for item in items if len(item["prompts"]) > 1]
    print(json.dumps({"subtype": "success", "result": json.dumps(items), "total_cost_usd": 0.01}))


def _answer(row, complaints):
    for prompt in row["reply"]:
        if any(word in prompt["said"].lower() for word in complaints):
            cited = {"line": prompt["line"], "quote": prompt["said"][:40]}
            return {"delivery": row["delivery"], "redone": True, **cited}
    return {"delivery": row["delivery"], "redone": False}


def _repeat(rows, word, lesson):
    holding = (row for row in rows if word in row["said"].lower())
    cited = [{"prompt": row["prompt"], "quote": word} for row in holding]
    return {"prompts": cited, "watch": word, "lesson": lesson}


def _stories(rows):
    stories = {}
    for row in rows:
        title = "Scripted: " + " ".join(row["said"].split()[:4])[:40]
        story = stories.setdefault(row["session"], {"complaints": [], "title": title})
        story["complaints"].append({"complaint": row["complaint"], "quote": row["said"][:40]})
    return list(stories.values())


if __name__ == "__main__":
    where, *pairs = sys.argv[1:]
    lessons = dict(zip(pairs[::2], pairs[1::2], strict=True))
    print(*(f"{name}={value}" for name, value in install(Path(where).resolve(), lessons).items()))
