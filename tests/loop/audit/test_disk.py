import shutil

import pytest

from tests.loop.audit.setups import FAILED, age, audit, files_of_at_most, open_findings, report

REGISTRY = "plugins/installed_plugins.json"
INSTALLED = "plugins/cache/market/kept/2.0"
LEFTOVERS = [
    "plugins/cache/lost/gone/1.0",
    "plugins/cache/market/gone/1.0",
    "plugins/marketplaces/gone",
    "CLAUDE.md.pre-trim",
    "settings.json.bak",
]


@pytest.fixture
def littered(setup):
    kept = [INSTALLED, "plugins/marketplaces/market", "plugins/data/x", "plugins/synced/x"]
    kept += ["plugins/store/x", "plugins/mcpb/x", "plugins/new", "plugins/cache/temp_git_1/a/b"]
    kept += ["plugins/cache/market/enabled/1.0", "plugins/marketplaces/extra"]
    setup.add(
        {f"{folder}/file": "abc" for folder in [*kept, *LEFTOVERS[:3], "plugins/cache/a/b/c"]}
    )
    setup.add(dict.fromkeys([*LEFTOVERS[3:], ".claude.json.backup", "rules/a.pre-commit.md"], "a"))
    entry = {"installPath": str(setup.folder / INSTALLED)}
    setup.add(
        {
            REGISTRY: {"version": 2, "plugins": {"kept@market": [entry]}},
            "plugins/known_marketplaces.json": {"market": {}},
            "settings.json": {
                "statusLine": {"command": "~/.claude/plugins/cache/a/b/c/file"},
                "enabledPlugins": {"enabled@market": True},
                "extraKnownMarketplaces": {"extra": {}},
            },
        }
    )
    return setup


def previewed():
    return [line.split()[-1] for line in audit("clean").output.splitlines()[:-1]]


def test_leftovers_are_reported_and_stay_where_they_are(littered):
    before = littered.contents()
    findings = open_findings()
    assert findings["disk:orphans"]["evidence"] == [f"{name} (3 B)" for name in LEFTOVERS[:3]]
    assert findings["disk:backups"]["evidence"] == [f"{name} (1 B)" for name in LEFTOVERS[3:]]
    assert sum(report()["disk"].values()) == sum(map(len, before.values()))
    assert previewed() == LEFTOVERS
    assert littered.contents() == before


@pytest.mark.parametrize(
    "entry",
    [
        {"installPath": INSTALLED},
        [{"installPath": INSTALLED.removeprefix("plugins/")}],
        [{"installPath": f"/another/home/.claude/{INSTALLED}"}],
    ],
)
def test_the_installed_cache_is_no_orphan_in_any_registry(littered, entry):
    littered.add({REGISTRY: {"plugins": {"kept@market": entry}}})
    age(littered.folder / INSTALLED, 100)
    assert previewed() == LEFTOVERS


@pytest.mark.parametrize(
    "registry", ["{", "[]", "", {"plugins": {"a@b": [{}]}}, {"version": 3, "plugins": {}}]
)
def test_an_unreadable_registry_means_unknown(littered, registry):
    littered.add({REGISTRY: registry})
    assert list(open_findings()) == ["disk:registry", "disk:backups"]
    assert previewed() == LEFTOVERS[3:]


def test_a_replaced_version_is_left_to_running_sessions_for_a_while(littered):
    littered.add({"plugins/cache/market/kept/1.0/file": "abc"})
    assert previewed() == LEFTOVERS
    age(littered.folder / INSTALLED, 15)
    assert set(previewed()) == {*LEFTOVERS, "plugins/cache/market/kept/1.0"}


def test_a_clean_up_can_be_undone(littered):
    before = littered.contents()
    audit("clean", "--apply")
    assert {name.removesuffix("/file") for name in before - littered.contents().keys()} == {
        *LEFTOVERS
    }
    assert open_findings() == {}
    audit("undo")
    assert littered.contents() == before
    assert "no change to undo" in audit("undo", code=FAILED).output


def test_a_clean_up_takes_named_leftovers_only(littered):
    assert "is no leftover" in audit("clean", "--apply", INSTALLED, code=FAILED).output
    audit("clean", "--apply", f"{LEFTOVERS[0]}/", littered.folder / LEFTOVERS[1])
    assert previewed() == LEFTOVERS[2:]


def test_an_undo_does_not_bury_a_folder_that_came_back(littered):
    audit("clean", "--apply")
    littered.add({f"{LEFTOVERS[0]}/new": "new"})
    assert f"{LEFTOVERS[0]} has changed since" in audit("undo", code=FAILED).output


def test_an_undo_says_when_the_copy_is_gone(littered):
    audit("clean", "--apply")
    shutil.rmtree(littered.state.folder / "changes")
    assert "cannot be undone" in audit("undo", code=FAILED).output


@pytest.mark.posix("a limit on the size of files")
def test_nothing_moves_unless_its_way_back_is_on_the_disk(setup):
    setup.add({f"rules/{number}.md.bak": "a" for number in range(40)})
    before = setup.contents()
    with files_of_at_most(1024):
        output = audit("clean", "--apply", code=FAILED).output
    assert "changes.jsonl: File too large" in output
    assert setup.contents() == before
    audit("clean", "--apply")
    audit("undo")
    assert setup.contents() == before
