"""Invented studies, with a canary planted in every place that holds private text."""

import shutil
from contextlib import chdir
from urllib.parse import unquote, urlsplit

from bs4 import BeautifulSoup

from rework.logs.invented import InventedLog
from rework.store.labels.files import save_labels
from rework.store.labels.label import Label
from rework.study import Study

CANARY = "zqcanary"


def invent(logs, number, label, *, reloads=False, **answer):
    """The reload rate alerts in such a session, well before any discovery, only if `reloads`."""
    log = InventedLog(f"s{number:02}", cwd=f"/home/{CANARY}/{CANARY}-app{number % 3}")
    log.add("summary", summary=f"{CANARY} title", gitBranch=f"{CANARY}-branch")
    log.prompt(f"Add {CANARY} to src/{CANARY}.py")
    cause_line = log.line
    log.edit(f"src/{CANARY}.py", f"{CANARY} before", f"{CANARY} after")
    for n in range(20):
        log.read(f"src/{CANARY}.py" if reloads else f"src/{CANARY}{n}.py")
    log.say(f"Done with {CANARY}.").prompt(f"That {CANARY} is wrong, revert it")
    episode = {"kind": "defect", "cause_line": cause_line, "discovery_line": log.line}
    log.shell(f"git checkout -- {CANARY}.py", f"{CANARY} output")
    for _ in range(18):
        log.call(f"mcp__{CANARY}__lookup", {CANARY: CANARY}, CANARY, is_error=True)
    log.prompt(f"Go on, {CANARY}").say("Done.")
    log.save(logs / f"{CANARY}-person{number % 2}")
    fields = (episode if label == "rework" else {}) | answer
    return Label(log.session_id, label, labelled_by="model-a", **fields)


def make_study(rework, root, rework_sessions=0, normal_sessions=0, *, frozen=True):
    """Reloads precede all rework but one, and one normal session has them."""
    logs = root / f"{CANARY}-logs"
    labels = [invent(logs, n, "rework", reloads=n > 0) for n in range(rework_sessions)]
    labels += [invent(logs, 50 + n, "normal", reloads=n == 0) for n in range(normal_sessions)]
    rework("init", root / f"{CANARY}-study")
    with chdir(root / f"{CANARY}-study"):
        study = Study.find()
        for later in sorted(study.registrations.glob("*/"))[1:]:
            shutil.rmtree(later)
        for later in study.notebooks.glob("0[89]*"):
            later.unlink()
        for rules in study.registrations.glob("*/rules.toml"):
            fewer = rules.read_text(encoding="utf-8").replace("resamples = 2000", "resamples = 200")
            rules.write_text(fewer.replace("= 9999", "= 999"), encoding="utf-8")
        if frozen:
            rework("freeze")
        if labels:
            rework("ingest", *sorted(logs.iterdir()))
            save_labels(study, labels)
    return study


def add_registration(study, name, *, seen=()):
    """A draft with one rule of its own, `rereads`, which scores as the reload rate does."""
    first, folder = min(study.registrations.glob("*/")), study.registrations / name
    (folder / "metrics").mkdir(parents=True)
    shutil.copy(first / "metrics" / "reload_rate.sql", folder / "metrics" / "rereads.sql")
    rules = _last_rule_alone(first).replace("reload_rate", "rereads")
    (folder / "rules.toml").write_text(
        rules.replace("Reload rate", "Rereads <b>"), encoding="utf-8"
    )
    (folder / "plan.md").write_text("# A second plan\n", encoding="utf-8")
    (folder / "seen.txt").write_text("\n".join(seen), encoding="utf-8")


def keep_one_rule(study):
    """Leaves a draft with the reload rate alone, which is quicker to score and to report."""
    (folder,) = study.registrations.glob("*/")
    (folder / "rules.toml").write_text(_last_rule_alone(folder), encoding="utf-8")
    for name in ("contact_scope", "tokens_per_progress"):
        (folder / "metrics" / f"{name}.sql").unlink()


def _last_rule_alone(folder):
    settings, *_, rule = (folder / "rules.toml").read_text(encoding="utf-8").split("[[rules]]")
    return f"{settings}[[rules]]{rule}"


def pages_of(study):
    return {
        path.name: BeautifulSoup(path.read_bytes(), "html.parser")
        for path in sorted(study.reports.glob("*.html"))
    }


def rows_of(table):
    """By its first cell, each row's cells by their headings."""
    headings = [cell.text for cell in table("th")]
    rows = ([cell.text for cell in row("td")] for row in table.tbody("tr"))
    return {row[0]: dict(zip(headings, row, strict=True)) for row in rows}


def broken_links(folder, name, pages):
    """Those of one page that lead to no file in the folder, or to no place in their page."""

    def is_whole(link):
        target = unquote(link.path) or name
        has_place = not link.fragment or pages[target].find(id=unquote(link.fragment))
        return link.scheme == "https" or ((folder / target).is_file() and has_place)

    links = pages[name]("a", href=True)
    return [link["href"] for link in links if not is_whole(urlsplit(link["href"]))]


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def text_of(block):
    return " ".join(BeautifulSoup(block.html, "html.parser").get_text().split())
