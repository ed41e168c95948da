import pytest

from rework.logs.invented import InventedLog
from rework.logs.reader import read_log
from rework.store.forget import forget
from rework.store.ingest import ingest
from rework.store.manifest import Version, save_manifest, writing
from rework.store.projects import projects_of
from tests.store.studies import rows

SHOP = "/home/ana/code/shop"
LINE = "total = sum(item.price for item in cart)"


@pytest.fixture
def projects(tmp_path):
    """The project and its name for each of these logs or folders, all one contributor's."""

    def of(*logs):
        logs = (InventedLog(cwd=log).prompt("Go") if isinstance(log, str) else log for log in logs)
        read = (read_log(log.save(tmp_path)) for log in logs)
        versions = [Version(n, "", 0, "", "ana", 0, log) for n, log in enumerate(read)]
        return [(row.project, row.project_name) for row in projects_of(versions)]

    return of


def pushing(folder, remote, command="git push"):
    return InventedLog(cwd=folder).shell(command, f"To {remote}\n * [new branch] a -> a")


@pytest.mark.parametrize(
    "worktree",
    [
        f"{SHOP}/.claude/worktrees/cart",
        f"{SHOP}/.worktrees/feat/cart",
        f"{SHOP}/.conductor/lima",
        f"{SHOP}/worktrees/cart",
        f"{SHOP}/.trees/cart",
        f"{SHOP}.worktrees/cart",
        f"{SHOP}-worktrees/cart",
        "/home/ana/conductor/workspaces/shop/lima",
        "/home/ana/.codex/worktrees/1a2b/shop",
        "/home/ana/.cursor/worktrees/shop/abc",
        "/home/ana/.warp/worktrees/shop/feat/cart",
        "/home/ana/.superset/worktrees/shop/cart",
        "/home/ana/.claude-worktrees/shop/calm-otter",
        "/home/ana/.worktrees/shop/cart",
        "/home/ana/worktrees/shop/cart",
        "/var/tmp/vibe-kanban/worktrees/1a2b-cart/shop",
    ],
)
def test_a_worktree_in_a_common_layout_is_of_its_repository(projects, worktree):
    assert set(projects(worktree, worktree, SHOP)) == {(SHOP, "shop")}


def test_worktrees_without_their_main_folder_are_one_project_of_its_name(projects):
    found = projects(*(f"/home/ana/.superset/worktrees/shop/{branch}" for branch in "ab"))
    assert len(set(found)) == 1 and found[0][1] == "shop"


@pytest.mark.parametrize(
    "logs",
    [
        [
            pushing("/w/x", "git@example.com:Ana/shop.git"),
            pushing(SHOP, "https://example.com/ana/shop"),
        ],
        [
            pushing("/w/x", "example.com:a/b", "cd /w/x && git push"),
            pushing(SHOP, "example.com:a/b"),
            SHOP,
        ],
        [
            "/home/ana/code/x",
            "/home/ana/code/x",
            InventedLog(cwd=SHOP).shell("git worktree add ../x"),
        ],
        [
            InventedLog(cwd="/w/x").shell(
                "git worktree list", f"{SHOP}  1234567 [main]\n/w/x  89abcde [x]"
            )
        ],
        [
            InventedLog(cwd="/w/x").shell(
                "git worktree list --porcelain", f"worktree {SHOP}\nHEAD 1\n\nworktree /w/x"
            )
        ],
        [
            InventedLog(cwd="/w/x")
            .prompt("Go")
            .add("worktree-state", worktreeSession={"originalCwd": SHOP, "worktreePath": "/w/x"})
        ],
    ],
    ids=["remote", "remote after cd", "added", "listed", "porcelain", "entered"],
)
def test_folders_that_the_logs_show_to_be_one_repository_are_one_project(projects, logs):
    assert set(projects(*logs)) == {(SHOP, "shop")}


@pytest.mark.parametrize(
    "logs",
    [
        [SHOP, f"{SHOP}-admin"],
        [SHOP, "/home/ana/clients/shop"],
        [SHOP, "/home/ana/clients/shop", "/home/ana/conductor/workspaces/shop/lima"],
        ["/workspaces/shop", "/workspaces/blog"],
        ["/home/ana", "/home/ana/worktrees/shop/cart", "/home/ana/.worktrees/blog/cart"],
        [pushing(SHOP, "example.com:a/shop"), pushing(f"{SHOP}/api", "example.com:a/shop")],
        [
            pushing(SHOP, "example.com:a/shop"),
            pushing("/w/x", "example.com:a/shop", "cd ../shop; git push"),
        ],
        [
            pushing(SHOP, "example.com:a/shop"),
            pushing("/w/.warp/worktrees/shop/x", "example.com:b/shop"),
        ],
    ],
    ids=[
        "alike",
        "one name",
        "in doubt",
        "containers",
        "home",
        "subfolder",
        "elsewhere",
        "two remotes",
    ],
)
def test_other_folders_stay_apart_under_names_that_differ(projects, logs):
    folders, names = zip(*projects(*logs), strict=True)
    assert len(set(folders)) == len(set(names)) == len(logs)


def test_a_remote_is_kept_without_its_credentials(tmp_path):
    log = pushing(SHOP, "https://ana:secret@example.com:8443/Ana/shop.git")
    assert read_log(log.save(tmp_path)).remote == "example.com/ana/shop"


def test_lineage_crosses_the_worktrees_of_a_project(study, logs):
    workspace = "/home/ana/conductor/workspaces/shop/lima"
    InventedLog("first", SHOP).write("cart.py", LINE).save(logs)
    InventedLog("second", workspace, "2026-01-06T09:00:00Z").edit("cart.py", LINE).save(logs)
    ingest(study, [logs])
    assert rows(
        study, "select project, project_name, folder from sessions order by session_id"
    ) == [
        (SHOP, "shop", SHOP),
        (SHOP, "shop", workspace),
    ]
    query = "select earlier_session_id, lines_rewritten from lineage where link = 'file'"
    assert rows(study, query) == [("first", 1)]


def test_an_edit_has_few_links_however_many_sessions_edited_its_file(study, logs):
    def at(number):
        return InventedLog(f"s{number:02}", start=f"2026-01-05T{number:02}:00:00Z")

    at(0).write("cart.py", LINE).save(logs)
    for number in range(1, 20):
        at(number).edit("cart.py", new="a line that every session adds").save(logs)
    at(20).edit("cart.py", f"{LINE}\na line that every session adds").save(logs)
    ingest(study, [logs])
    links = """select earlier_session_id, lines_rewritten from lineage
        where link = 'file' and session_id = '{}' order by all"""
    assert rows(study, links.format("s19")) == [(f"s{n}", 0) for n in range(15, 19)]
    assert rows(study, links.format("s20")) == [(f"s{n:02}", 1) for n in (0, *range(12, 20))]


@pytest.mark.parametrize(("normalizer", "count"), [(2, 2), (3, 1)])
def test_an_upgrade_joins_no_folders_until_their_logs_are_read_again(
    study, logs, normalizer, count
):
    for id, folder in enumerate((SHOP, f"{SHOP}-worktrees/cart")):
        InventedLog(str(id), folder).prompt("Go").save(logs)
    ingest(study, [logs])
    with writing(study) as manifest:
        for version in manifest.versions.values():
            version.normalizer_version = normalizer
        save_manifest(study, manifest)
    assert len(rows(study, "select distinct project from sessions")) == count
    assert forget(study, projects=[SHOP], dry_run=True) == ["0", "1"]
