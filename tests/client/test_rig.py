import pytest

from tests.client.rig import call, say

pytestmark = pytest.mark.client


def test_the_client_follows_the_script_and_the_server_hears_it(client, model, tmp_path):
    note = tmp_path / "note.txt"
    model.script("Leave a note", call("Write", file_path=str(note), content="hello"), say("Left."))

    shown = client.run("Leave a note.")

    assert note.read_text(encoding="utf-8") == "hello"
    assert shown[-1]["result"] == "Left."
    assert str(note) in model.heard("Leave a note")
    assert len(client.logs()) == 1
