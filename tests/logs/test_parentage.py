import json

from rework.logs.invented import InventedLog
from rework.logs.parentage import complete
from rework.logs.reader import read_log
from tests.logs.rollouts import header, turn


def save_thread(folder, day, id, parent=None):
    source = {"subagent": {"thread_spawn": {"parent_thread_id": parent}}} if parent else "cli"
    path = folder / "2026" / "01" / day / f"rollout-2026-01-{day}T09-00-00-{id}.jsonl"
    path.parent.mkdir(parents=True, exist_ok=True)
    records = [header(id, source=source), *turn(id, 1)]
    path.write_text("\n".join(map(json.dumps, records)), encoding="utf-8")
    return path


def test_an_older_nested_subagent_finds_its_root_through_its_parents_file(tmp_path, read):
    save_thread(tmp_path, "05", "root")
    save_thread(tmp_path, "05", "child", "root")
    path = save_thread(tmp_path, "06", "grandchild", "child")
    found = read_log(path)
    assert (found.session_id, found.events[0].session_id) == ("root", "root")

    archived = read(path.read_bytes())
    complete(archived, tmp_path / "archive" / "copy.jsonl", found)
    assert archived.session_id == "root"


def test_a_meta_file_names_the_call_that_began_a_subagent(tmp_path, read):
    path = InventedLog(agent_id="a1").prompt("Look").save(tmp_path)
    assert read_log(path).spawned_by is None
    meta = {"toolUseId": "call-7", "agentType": "Explore", "description": "Find the kiln"}
    path.with_suffix(".meta.json").write_text(json.dumps(meta, indent=2), encoding="utf-8-sig")
    found = read_log(path)
    assert (found.spawned_by, found.title) == ("call-7", "Explore: Find the kiln")

    archived = read(path.read_bytes())
    complete(archived, tmp_path / "archive" / "copy.jsonl", found)
    assert archived.spawned_by == "call-7"
