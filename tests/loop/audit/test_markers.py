import pytest

from rework.config import Config
from rework.loop.hooks.ending import recheck
from rework.loop.state import pending_verifications
from tests.loop.audit.setups import FAILED, audit, log, report, write

MARKER = "[✓THINK]"


@pytest.fixture
def pending(setup):
    setup.configure(f'[markers]\nturns = 10\ntargets = {{ "{MARKER}" = 0.7 }}')
    return setup.state.folder / "pending-verifications.md"


def turns(name, days, marked, unmarked):
    session = log(name, days)
    for text in [f"{MARKER} {MARKER} Done."] * marked + ["Done."] * unmarked:
        session.prompt("Next.").say("Looking.").say(text)
    return session


def test_only_the_agents_own_text_counts(setup, pending):
    session = turns("s1", 1, 2, 2).prompt(f"Write {MARKER}.").shell("cat rule.md", MARKER)
    session.write("rule.md", MARKER).respond({"type": "thinking", "thinking": MARKER}).say("Done.")
    fork = log("fork")
    fork.entries = session.entries
    setup.save(session, fork, log(agent_id="a1").prompt("Go.").say(MARKER))
    (rate,) = report()["markers"]
    assert (rate["marked"], rate["turns"], rate["is_pending"]) == (2, 5, True)


@pytest.mark.parametrize(("marked", "unmarked", "entries"), [(7, 3, 0), (6, 4, 1), (0, 4, 0)])
def test_a_rule_is_pending_below_its_target_on_enough_turns(
    setup, pending, marked, unmarked, entries
):
    setup.save(turns("s1", 1, marked, unmarked))
    audit()
    assert len(pending_verifications(Config(), setup.state)) == entries


@pytest.mark.parametrize("check", [audit, recheck])
@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_a_rule_leaves_by_itself_and_the_users_lines_stay(setup, pending, check, end):
    own = f"# Mine{end}{end}- Is {MARKER} worth it?  {end}"
    write(pending, own)
    setup.save(turns("s1", 2, 4, 6))
    check()
    check()
    assert pending_verifications(Config(), setup.state) == [
        f"- Is {MARKER} worth it?",
        f"- {MARKER} appeared in 4 of the last 10 turns (40%; the target is 70%).",
    ]
    setup.save(turns("s2", 1, 8, 0))
    check()
    assert pending.read_bytes() == own.encode()
    assert setup.state.open_findings() == 0


def test_the_users_lines_stay_in_a_legacy_code_page(setup, pending):
    write(pending, b"- caf\xe9\n")
    setup.save(turns("s1", 1, 0, 6))
    audit()
    assert pending.read_bytes().startswith(b"- caf\xe9\n- " + MARKER.encode())


def test_an_acknowledged_rule_leaves_the_file(setup, pending):
    setup.save(turns("s1", 2, 0, 6))
    audit()
    audit("acknowledge", f"marker:{MARKER}")
    setup.save(turns("s2", 1, 0, 1))
    recheck()
    assert pending.read_bytes() == b""
    audit("acknowledge", "--undo", f"marker:{MARKER}")
    assert b"0 of the last 7" in pending.read_bytes()


def test_a_target_is_a_share(setup):
    setup.configure(f'[markers.targets]\n"{MARKER}" = 70')
    assert "a share from 0 to 1" in audit(code=FAILED).output
