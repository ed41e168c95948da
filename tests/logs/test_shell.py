import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rework.logs import shell
from rework.logs.shell import parse_command
from rework.logs.shell_plain import plain_commands

PROGRAMS = st.sampled_from(["cat ", "sed -i ", "cd ", "time git ", "export ", "A=1 rm ", "if "])
PIECES = st.sampled_from(
    [
        *"./=:@*-$#(>\\'\"\n",
        "a.py",
        "2",
        "'b c'",
        '"d\\|e"',
        " 2>&1",
        " | tee ",
        "; rm ",
        " && cat ",
    ]
    + [" "] * 9
)


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("cat a.py", "read a.py"),
        ("cat -n a.py 'b c.py' d\\ e.py | head -5", "read a.py, read b c.py, read d e.py"),
        ("head -n 20 a.py", "read a.py"),
        ("sed -n '1,9p' a.py", "read a.py"),
        ("sed -i 's/a/b/' a.py", "edit a.py"),
        ("sed -i '' -e 's/a/b/' a.py b.py", "edit a.py, edit b.py"),
        ("sed -i .bak 's/a/b/' a.py", "edit a.py"),
        ("tail --lines 5 a.py", "read a.py"),
        ("cp -t out a.py b.py", "edit out"),
        ("perl -pi -e 's/a/b/' a.py", "edit a.py"),
        ("echo hi > a.txt 2>&1", "edit a.txt"),
        ("make 2>/dev/null | tee -a make.log", "edit make.log"),
        ("cat > a.py <<'END'\ncat b.py > c.py\nEND", "edit a.py"),
        ("cat <<END >> a.py\ntext\nEND", "edit a.py"),
        ("cp -r a.py b.py && rm -f c.py", "edit b.py, edit c.py"),
        ("cd src && cat a.py", "read src/a.py"),
        ("(cd src; cat a.py); cat b.py", "read src/a.py, read b.py"),
        ("time sudo -u me cat a.py", "read a.py"),
        ("bash -lc 'cat a.py'", "read a.py"),
        ('echo "$(cat a.py)"', "read a.py"),
        ("cat C:\\shop\\a.py", "read C:\\shop\\a.py"),
        ("a 2>&1 | b | tail -2\necho x\necho y && c 2>/dev/null", ""),
        ("echo 'cat a.py > b.py'  # > c.py", ""),
        ('cat "$FILE" *.py; cd $DIR && cat a.py', ""),
        ("grep -r cart src", ""),
    ],
)
def test_files(command, expected):
    targets = parse_command(command).targets
    assert ", ".join(f"{target.action} {target.path}" for target in targets) == expected


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("git revert HEAD", "revert"),
        ("make && git -C shop reset --hard HEAD~1", "reset"),
        ("git checkout -- a.py", "checkout"),
        ("git checkout .", "checkout"),
        ("git checkout HEAD~1 a.py", "checkout"),
        ("git restore a.py", "restore"),
        ("git restore --staged --worktree a.py", "restore"),
        ("git stash && git stash drop", "stash_drop"),
        ("git restore --staged a.py", None),
        ("git revert --abort", None),
        ("git reset HEAD~1", None),
        ("git checkout main 2>&1", None),
        ("git checkout -b cart main", None),
        ("echo 'git reset --hard'", None),
        ('git commit -m "$(cat <<END\ngit reset --hard\nEND\n)"', None),
    ],
)
def test_reverts(command, expected):
    assert parse_command(command).revert == expected


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("CI=1 uv run pytest -q", {"test"}),
        ("python -m pytest", {"test"}),
        ("pnpm --filter web run test:unit", {"test"}),
        ("go vet ./... && go build", {"lint", "build"}),
        ("timeout 60 npx tsc --noEmit", {"lint"}),
        ("npm install test-helper", {"install"}),
        ("./serve.sh & curl localhost", {"run", "http"}),
        ("git add . && git commit -m 'run the tests'", {"vcs", "commit"}),
        ("echo pytest", set()),
    ],
)
def test_classes(command, expected):
    assert parse_command(command).classes == expected


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("ls -l 2>&1 | head -3", [["ls", "-l"], ["head", "-3"]]),
        ("""grep --include="*.py" 'a | b' .""", [["grep", "--include=*.py", "a | b", "."]]),
        ("cat $FILE", None),
        ("ls > a.txt", None),
        ("ls &&", None),
        ("if true; then ls; fi", None),
    ],
)
def test_only_plain_lines_skip_the_grammar(command, expected):
    assert plain_commands(command) == expected


@settings(max_examples=150)
@given(PROGRAMS, st.lists(PIECES, max_size=8))
def test_plain_lines_read_as_the_grammar_reads_them(program, pieces):
    command, parse = program + "".join(pieces), parse_command.__wrapped__
    effects = parse(command)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(shell, "plain_commands", lambda script: None)
        assert parse(command) == effects
