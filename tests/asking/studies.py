"""Studies of invented sessions for the labeling tests."""

import shutil

from rework.logs.invented import InventedLog
from rework.store.ingest import ingest
from rework.study import Study

SECRET = "ghp_" + "Zq7Lm2Xv9Rt4" * 3
MARKUP = (
    '<img src=x onerror="document.title=1"><script>document.title=1</script> '
    "[bold red]rich[/] **strong** $$x^2$$ [link](other.html) \x1b[31m\x1b]0;title\x07\u202eend"
)


def marked_up_log():
    """An eligible session with markup, escapes and a secret wherever a log can hold text."""
    log = InventedLog("marked-up", cwd="/invented/<i>shop")
    for request in ("Print this", "That is wrong, revert it", "And this"):
        log.prompt(f"{request}: {MARKUP} {SECRET}")
        for _ in range(14):
            log.edit("<u>page.py")
        log.say(f"My mistake. {MARKUP} {SECRET}")
    return log


def study_of(folder, *logs):
    study = Study.create(folder / "study")
    for log in logs:
        log.save(folder / "logs")
    ingest(study, [folder / "logs"], workers=1)
    return study


def copy_of(study, folder):
    return Study.find(shutil.copytree(study.root, folder))
