import hashlib
import json

import pytest

from rework.errors import ReworkError
from rework.store.archive import repositories
from rework.store.forget import forget
from rework.store.ingest import catch_up, ingest
from rework.store.manifest import Selection
from tests.logs import rollouts
from tests.store.repositories import checkpoint, commit, git, new_repository
from tests.store.studies import everything, files_of, new_study, rows, session, session_ids

SESSIONS = "select session_id, contributor, lines from sessions order by all"


@pytest.fixture
def repository(tmp_path):
    """Ana's session at two checkpoints, the fuller one first, and Bo's beside it."""
    folder = new_repository(tmp_path / "shop")
    commit(folder, {"README.md": b"Shop"}, ref=git(folder, "symbolic-ref", "HEAD"))
    commit(folder, checkpoint("aa/0000000001/0", session("a").say("More.")))
    commit(folder, checkpoint("bb/0000000002/0", session("a")))
    commit(folder, checkpoint("bb/0000000002/1", session("b")), author="Bø 보")
    return folder


@pytest.mark.parametrize(
    "options",
    [(), ("--bare",), ("--mirror",), ("--no-checkout",), ("--branch", "entire/checkpoints/v1")],
)
def test_each_session_comes_once_from_its_fullest_checkpoint(study, repository, tmp_path, options):
    git(tmp_path, "clone", "--quiet", *options, repository, "clone")
    before = files_of(tmp_path / "clone")
    report = ingest(study, [tmp_path / "clone"])
    assert rows(study, SESSIONS) == [("a", "Ana", 7), ("b", "Bø 보", 6)]
    assert (len(report.added), report.duplicates, report.warnings) == (2, 0, [])
    assert files_of(tmp_path / "clone") == before


def test_a_work_tree_with_a_zip_and_a_mailmap_gives_its_checkpoints(study, repository):
    (repository / "icons.zip").write_bytes(b"PK")
    (repository / ".mailmap").write_text("Ana Lima <a@example.com>\n", encoding="utf-8")
    ingest(study, [repository])
    assert rows(study, SESSIONS) == [("a", "Ana Lima", 7), ("b", "Ana Lima", 6)]


def test_a_named_contributor_holds_for_later_sessions_too(study, repository):
    ingest(study, [repository])
    ingest(study, [repository], contributor="team")
    commit(repository, checkpoint("cc/0000000003/0", session("c")))
    catch_up(study)
    assert rows(study, "select contributor, count(*) from sessions group by all") == [("team", 3)]


def test_an_unchanged_repository_is_not_listed_again(study, repository, monkeypatch):
    ingest(study, [repository])
    with monkeypatch.context() as patch:
        patch.delattr(repositories, "read_checkpoints")
        assert ingest(study, [repository]).unchanged == 2
    commit(repository, checkpoint("cc/0000000003/0", session("b").say("More.")), author="Cy")
    report = ingest(study, [repository])
    assert (len(report.updated), report.unchanged, report.warnings) == (1, 1, [])
    assert rows(study, SESSIONS) == [("a", "Ana", 7), ("b", "Bø 보", 7)]


def test_a_selection_and_a_forget_hold_in_git(study, repository):
    commit(repository, checkpoint("cc/0000000003/0", session("c", cwd="/invented/blog")))
    for _ in range(2):
        assert ingest(study, [repository], selection=Selection(("blog",))).left_out == 2
    ingest(study, [repository], afresh=True)
    forget(study, ["a"])
    ingest(study, [repository])
    assert session_ids(study) == ["b", "c"]


def test_every_layout_reads_like_the_plain_files(study, logs, tmp_path):
    long, subagent = session("long").say("More."), session("long", agent_id="a1")
    uuid = "11111111-2222-4333-8444-555555555555"
    old, bare, own_ref = session(uuid), session("bare").say("More."), session("own-ref")
    for log in (long, subagent, old, bare, own_ref):
        log.save(logs)
    records = (rollouts.header(), *rollouts.turn("t1", 110))
    rollout = "".join(json.dumps(record) + "\n" for record in records).encode()
    (logs / "rollout.jsonl").write_bytes(rollout)
    ingest(reference := new_study(tmp_path / "reference"), [logs], contributor="Ana")

    repository = new_repository(tmp_path / "shop.git", "--bare")
    lines = long.to_bytes().splitlines()
    files = checkpoint("aa/0000000001/0", b"\n".join(lines[:2]), id="long")
    files["aa/0000000001/0/full.jsonl.001"] = b"\n".join(lines[2:4])
    files["aa/0000000001/0/full.jsonl.002"] = b"\n".join(lines[4:]) + b"\n"
    files["aa/0000000001/0/transcript.jsonl"] = b'{"v": 1}\n'
    files["aa/0000000001/tasks/call-1/agent-a1.jsonl"] = subagent.to_bytes()
    files |= checkpoint("bb/0000000002/0", session("long"))
    files |= checkpoint("cc/0000000003", old, id=f"2026-01-05-{uuid}")
    files |= {"dd/0000000004/0/full.jsonl": bare.to_bytes(), "dd/0000000004/0/metadata.json": b"{"}
    files |= {"ee/0000000005/0/full.jsonl": session("bare").to_bytes()}
    files |= checkpoint("ff/0000000006/0", rollout, "Codex", id="thread-1")
    commit(repository, files)
    commit(repository, checkpoint("0", own_ref), ref="refs/entire/checkpoints/AB/01AB")
    assert ingest(study, [repository]).warnings == []
    assert everything(study) == everything(reference)


def test_other_agents_sessions_are_counted_and_skipped(rework, study, repository):
    files = checkpoint("cc/0000000003/0", session("like-claude"), "Cursor")
    files |= checkpoint("dd/0000000004/0", session("like-claude").say("More."), "Cursor")
    files |= checkpoint("ee/0000000005/0", b'{"messages": []}', "", id="nameless")
    files["cc/0000000003/tasks/call/agent-a.jsonl"] = session(
        "like-claude", agent_id="a"
    ).to_bytes()
    commit(repository, files)
    said = rework("ingest", repository).stderr
    assert "Skipped: 2 sessions of other agents (Cursor 1, unknown 1)." in said
    assert rows(study, "select session_id from logs order by all") == [("a",), ("b",)]


def test_a_partial_clone_gives_what_it_has_and_fetches_nothing(study, repository, tmp_path):
    commit(repository, checkpoint("cc/0000000003/0", session("b").say("x" * 9000)))
    git(repository, "config", "uploadpack.allowFilter", "true")
    git(tmp_path, "clone", "--bare", "--filter=blob:limit=8k", repository.as_uri(), "clone")
    before = files_of(tmp_path / "clone")
    for _ in range(2):
        assert "lacks 1 of" in ingest(study, [tmp_path / "clone"]).warnings[0]
    assert rows(study, SESSIONS) == [("a", "Ana", 7), ("b", "Bø 보", 6)]
    assert files_of(tmp_path / "clone") == before


def test_a_copy_that_lost_a_blob_gives_the_rest(study, repository):
    blob = git(repository, "rev-parse", "entire/checkpoints/v1:aa/0000000001/0/full.jsonl")
    (repository / ".git/objects" / blob[:2] / blob[2:]).unlink()
    assert "lacks 1 of" in ingest(study, [repository]).warnings[0]
    assert rows(study, SESSIONS) == [("a", "Ana", 6), ("b", "Bø 보", 6)]


def lose(repository, path):
    blob = git(repository, "rev-parse", f"entire/checkpoints/v1:{path}")
    (repository / ".git/objects" / blob[:2] / blob[2:]).unlink()


@pytest.mark.parametrize("lost", [["full.jsonl"], ["full.jsonl", "metadata.json"]])
def test_a_lost_log_comes_from_the_fullest_form_in_the_history(study, repository, lost):
    log = session("c")
    for words in ("One.", "Two.", "Three."):
        commit(repository, checkpoint("cc/0000000003/0", log.say(words)))
    for name in lost:
        lose(repository, f"cc/0000000003/0/{name}")
    assert "lacks 1 of" in ingest(study, [repository]).warnings[0]
    assert rows(study, SESSIONS)[2] == ("c", "Ana", 8)


def test_a_log_that_lost_its_last_part_keeps_the_first(study, repository):
    last = {"cc/0000000003/0/full.jsonl.001": b"{}"}
    commit(repository, checkpoint("cc/0000000003/0", session("c")) | last)
    lose(repository, *last)
    ingest(study, [repository])
    assert rows(study, SESSIONS)[2] == ("c", "Ana", 6)


def test_a_log_that_was_cut_by_intent_does_not_come_back(study, repository):
    commit(repository, checkpoint("cc/0000000003/0", session("c").say("A secret.")))
    commit(repository, checkpoint("cc/0000000003/0", session("c")))
    lose(repository, "aa/0000000001/0/full.jsonl")
    ingest(study, [repository])
    assert rows(study, SESSIONS)[2] == ("c", "Ana", 6)


def test_the_withdrawn_format_is_read_or_named_as_the_cause(rework, study, tmp_path):
    repository = new_repository(tmp_path / "shop")
    ours = checkpoint("aa/0000000001/0", session("a"))
    files = ours | checkpoint("aa/0000000001/1", b"{}", "Gemini CLI", id="g")
    logs = {p.replace("full.jsonl", "raw_transcript"): files.pop(p) for p in [*files][1::2]}
    commit(repository, files, ref="refs/entire/checkpoints/v2/main")
    assert "v2" in rework("ingest", repository, fails=True).stderr
    commit(repository, logs, ref="refs/entire/checkpoints/v2/full/current")
    assert ingest(study, [repository]).other_agents == {"Gemini CLI": 1}
    assert rows(study, SESSIONS) == [("a", "Ana", 6)]


@pytest.mark.parametrize(
    ("remote", "source"),
    [
        ({"provider": "github", "repo": "ana/logs"}, "https://github.com/ana/logs.git"),
        ({"provider": "github", "repo": "ana/$(date)"}, "upstream"),
        (None, "upstream"),
    ],
)
def test_the_advice_fetches_from_where_the_checkpoints_are(study, tmp_path, remote, source):
    repository = new_repository(tmp_path / "shop", "--bare")
    git(repository, "remote", "add", "upstream", "elsewhere")
    settings = json.dumps({"strategy_options": {"checkpoint_remote": remote}}).encode("utf-8-sig")
    head = git(repository, "symbolic-ref", "HEAD")
    commit(repository, {".entire/settings.json": settings}, ref=head)
    with pytest.raises(ReworkError, match=f"`git fetch {source} "):
        ingest(study, [repository])


def test_a_shallow_clone_says_that_it_cannot_tell_authors(study, repository, tmp_path):
    git(tmp_path, "clone", "--depth=1", "--no-single-branch", repository.as_uri(), "clone")
    assert "shallow" in ingest(study, [tmp_path / "clone"]).warnings[0]


def test_a_repository_without_our_sessions_says_what_to_do(rework, study, tmp_path):
    repository = new_repository(tmp_path / "shop")
    assert "git fetch" in rework("ingest", repository, fails=True).stderr
    commit(repository, checkpoint("aa/0000000001/0", b"{}", "Gemini CLI", id="g"))
    for _ in range(2):
        said = rework("ingest", repository, fails=True).stderr
        assert "other agents' sessions (1, of Gemini CLI)" in said and said.count("\n") == 1


def test_a_corpus_is_rebuilt_from_exactly_its_sources(rework, study, repository, tmp_path):
    checkpoints = git(repository, "rev-parse", "entire/checkpoints/v1")
    commit(repository, checkpoint("cc/0000000003/0", session("later")))
    plain = commit(repository, {"docs/c.jsonl": session("c").to_bytes()}, ref="refs/heads/docs")
    listed = [
        ("acme/shop", "a", checkpoints),  # Not its fullest checkpoint.
        ("acme/shop", "c", plain),
        ("other/blog", "d", "1" * 40),
    ]
    sources = tmp_path / "sources.csv"
    lines = (
        f"{name},{id},{at},{hashlib.sha256(session(id).to_bytes()).hexdigest()}\n"
        for name, id, at in listed
    )
    sources.write_text("repository,session_id,commit,sha256\n" + "".join(lines), encoding="utf-8")
    said = rework("ingest", "--sources", sources, repository).stderr
    assert "1 of the logs of other/blog" in said
    assert rows(study, SESSIONS) == [("a", "acme", 6), ("c", "acme", 6)]
    assert not catch_up(study).has_changes
    with pytest.raises(ReworkError, match="Give a git clone"):
        ingest(study, [tmp_path], sources=sources)
    sources.write_text("session_id,label\na,normal\n", encoding="utf-8")
    with pytest.raises(ReworkError, match="no header row"):
        ingest(study, [repository], sources=sources)
