import pytest

from rework.logs.invented import InventedLog
from rework.logs.paths import Project, file_class
from rework.logs.planned_paths import planned_paths
from rework.scope import declared_scope


@pytest.mark.parametrize(
    ("folder", "path", "place", "file"),
    [
        ("/w/shop", "/w/shop/src/../a.py", "project", "a.py"),
        ("/w/shop", "src/a.py", "project", "src/a.py"),
        ("/w/shop", "/w/shop2/a.py", "outside", "/w/shop2/a.py"),
        ("/w/shop", "/w/shop/.claude/worktrees/x/a.py", "project", "a.py"),
        ("/w/shop/.worktrees/feat/x", "/w/shop/a.py", "project", "a.py"),
        ("/w/shop", "/w/.claude/plans/p.md", "agent", "/w/.claude/plans/p.md"),
        ("/w/shop", "/tmp/a.py", "agent", "/tmp/a.py"),
        ("/tmp/shop", "/tmp/shop/a.py", "project", "a.py"),
        ("/w/shop", "/w/shop/REDACTED.py", "unknown", None),
        ("C:\\Work\\Shop", "c:\\work\\shop\\Src\\A.py", "project", "src/a.py"),
        ("C:\\Work\\Shop", "/c/Work/Shop/a.py", "project", "a.py"),
        ("C:\\Work\\Shop", "D:\\a.py", "outside", "d:/a.py"),
        ("\\\\host\\shop", "src\\a.py", "project", "src/a.py"),
    ],
)
def test_where_a_file_lies(folder, path, place, file):
    assert Project(folder).locate(path) == (place, file)


def test_a_worktree_that_the_session_makes_is_the_project(log, read):
    log.shell("git worktree add -b cart ../cart").edit("/invented/cart/a.py")
    assert read(log).touches[0].file == "a.py"


@pytest.mark.parametrize(
    ("file", "expected"),
    [
        ("tests/cart.py", "test"),
        ("cart.spec.tsx", "test"),
        ("latest.py", "source"),
        ("Cart.tsx", "ui"),
        ("README.md", "doc"),
        ("vite.config.ts", "config"),
        ("logo.png", "other"),
    ],
)
def test_file_classes(file, expected):
    assert file_class(file) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Fix src/cart.py:12, then @README.md.", "src/cart.py README.md"),
        ("See **cart.py** and (Makefile)", "cart.py Makefile"),
        ("In `web/shop`, docs/ and tests/**/*.py", "web/shop/ docs/ tests/"),
        ("/w/shop/app/[id]/page.tsx but not /etc/x.conf", "app/[id]/page.tsx"),
        ("src/cart.py를 고쳐줘, 修改a.py文件", "src/cart.py a.py"),
        ("Node.js and/or v1.2, e.g. 3/4 of https://example.com/a.js", ""),
        ("To go on, read the full transcript at: /w/shop/old.jsonl", ""),
    ],
)
def test_planned_paths(text, expected):
    paths = planned_paths(text, Project("/w/shop"))
    assert " ".join(path + "/" * is_folder for path, is_folder in paths.items()) == expected


def test_the_plan_is_the_opening_prompt_and_approved_plans(log, read):
    log.prompt("<command-name>/model</command-name><command-args>big</command-args>")
    log.prompt("Fix a.py").prompt("Also b.py")
    log.call("ExitPlanMode", {"plan": "c.py"}, "The user doesn't want to proceed", is_error=True)
    log.approved_plan("Change a.py and d.py")
    assert [(p.path, p.line) for p in read(log).planned_paths] == [("a.py", 2), ("d.py", 7)]


def test_a_handoff_names_its_session(log, read):
    log.prompt("Implement the following plan:\nread the full transcript at: /p/earlier-1.jsonl")
    assert read(log).handoff_from == "earlier-1"


@pytest.mark.parametrize(
    ("prompt", "expected"),
    [
        ("Fix it\nScope: src/auth/**, tests/auth/**", ["src/auth/**", "tests/auth/**"]),
        ("scope: `my docs/*.md` ./a.py\r\n", ["my docs/*.md", "a.py"]),
        ("Scope: src/**, docs", ["src/**", "docs"]),
        ("Scope: only the login and/or signup page", []),
        ("```\nScope: src/**\n```", []),
    ],
)
def test_declared_scope(prompt, expected):
    assert declared_scope(prompt) == expected


@pytest.mark.parametrize("cwd", ["/invented/shop", "C:\\Shop"])
def test_a_declared_scope_holds_from_its_line(read, cwd):
    log = (
        InventedLog(cwd=cwd).edit("Src/a.py").prompt("Scope: Src/**").edit("Src/a.py").edit("b.py")
    )
    assert [touch.in_declared_scope for touch in read(log).touches] == [None, True, False]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("**Change src/a.py**", ["src/a.py"]),
        ("See **src/a.py**.", ["src/a.py"]),
        ("**/w/shop/a.py** and src/b/** and **/c.py", ["a.py", "src/b"]),
        ("修改src/a.py和src/b.py中的foo函数", ["src/a.py", "src/b.py"]),
        ("见https://a.example/?f=x.py，再改./a.py", ["a.py"]),
        ("docs/设计.md índice.md", ["docs/设计.md", "índice.md"]),
        ("好。" * 2000 + "改a.py", ["a.py"]),
    ],
    ids=["bold-words", "bold-stop", "bold-or-glob", "glued", "glued-url", "own-letters", "long"],
)
def test_marks_and_words_that_touch_a_planned_path(text, expected):
    assert list(planned_paths(text, Project("/w/shop"))) == expected


def test_a_planned_path_with_a_drive():
    assert list(planned_paths("修改C:\\Shop\\a.py", Project("C:\\Shop"))) == ["a.py"]
