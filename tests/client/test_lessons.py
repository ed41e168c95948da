"""A lesson or a skill that is "Done", against the requests that the real clients send."""

import json
from contextlib import closing

import pytest

from rework.review.review import Review
from rework.study import Study, personal_folder
from tests.client.codex import Codex, ScriptedResponses
from tests.logs import rollouts
from tests.review import places
from tests.review.stories import session

pytestmark = pytest.mark.client
WRITTEN = {name: case for name, case in places.CASES.items() if case.changed}
REQUEST = "Audit issue #{} for races, list prices over $1 and quote !`touch ran` as text"


@pytest.fixture
def sent_by(client, model, home, tmp_path, monkeypatch):
    """All that a client sends for one prompt in the project."""

    def send(key, prompt="Fire it"):
        monkeypatch.chdir(project := tmp_path / "shop")
        if key == "claude-code":
            client.run(prompt)
            return json.dumps(model.requests[-1])
        with ScriptedResponses() as server, closing(Codex(server, home, project)) as codex:
            codex.turn(codex.start(), prompt)
            server.shutdown()
        return json.dumps(server.requests[-1])

    return send


@pytest.mark.parametrize("case", WRITTEN.values(), ids=WRITTEN)
def test_each_client_is_sent_the_line_and_all_that_it_had(rework, sent_by, home, tmp_path, case):
    places.lay_out(case, home, project := tmp_path / "shop")
    had = {key: places.OWN in sent_by(key) for key in case.clients}
    places.add(rework, case, project)
    for key in case.clients:
        sent = sent_by(key)
        assert places.SENT in sent
        assert places.SECRET not in sent
        assert places.OWN in sent or not had[key]


@pytest.mark.parametrize("name", sorted(places.CASES.keys() - WRITTEN.keys()))
def test_what_is_refused_would_have_failed_or_done_harm(sent_by, home, tmp_path, name):
    case = places.CASES[name]
    places.lay_out(case, home, project := tmp_path / "shop")
    with (project / case.to).open("ab") as file:
        file.write(f"\n- {places.SENT}\n".encode("utf-16-le" if name == "UTF-16" else "utf-8"))
    sent = [sent_by(key) for key in case.clients]
    assert not all(places.SENT in each and places.OWN in each for each in sent)


@pytest.mark.parametrize(("key", "sign"), [("claude-code", "/"), ("codex", "$")])
def test_a_skill_holds_the_request_as_text(rework, sent_by, home, tmp_path, key, sign):
    (project := tmp_path / "shop").mkdir()
    (home / ".codex").mkdir()
    session("work", ("Add a page", "a.py"), cwd=str(project)).save(home / ".claude/projects/shop")
    for n in range(3):
        if key == "codex":
            said = rollouts.started(), rollouts.typed(REQUEST.format(n)), rollouts.say("Done")
            rollouts.save(home / ".codex/sessions", [rollouts.header(f"t{n}"), *said])
        else:
            session(f"s{n}", (REQUEST.format(n),)).save(home / ".claude/projects/shop")
    rework("review", "--json")
    [action] = Review(Study.find(personal_folder())).advice.actions
    action.remedies[0]().apply()
    sent = sent_by(key, f"{sign}my-audit-issue-races #77")
    assert "for races, list prices over" in sent
    assert key == "codex" or "Audit issue #77 for races, list prices over $1 and" in sent
    assert not (project / "ran").exists()
