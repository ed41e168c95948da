import pytest

from rework.logs.shell import parse_command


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
        ("cp -t out a.py b.py", "edit out/a.py, edit out/b.py"),
        ("mv x.md notes/", "edit x.md, edit notes/x.md"),
        ("git mv a/x.md y.md notes", "edit a/x.md, edit y.md, edit notes/x.md, edit notes/y.md"),
        ("cp a/x.md notes", "edit notes/x.md"),
        ("mv Makefile.old Makefile", "edit Makefile.old, edit Makefile"),
        ("mv old/ new/", "edit old/, edit new/"),
        ("cp *.md notes/", ""),
        ("eval 'cd src' && eval cat a.py", "read src/a.py"),
        ('eval "$(tool init)"', ""),
        ("pwsh -NoProfile -Command 'Get-Content lib\\a.py'", "read lib/a.py"),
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
        ("eval 'git reset --hard'", "reset"),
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
        ("env/bin/python3.12 -u -m pytest", {"test"}),
        ("python -m coverage run -m pytest", {"test"}),
        ("python serve.py -m pytest", {"run"}),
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
    ("command", "files", "classes"),
    [
        ("npm.cmd run lint", "", "lint"),
        ("& .\\mvnw.cmd verify", "", "test"),
        ("& 'C:\\Program Files\\Python\\python.exe' -m unittest", "", "test"),
        ("py -3 -m pytest *> $null", "", "test"),
        ("$env:CI = '1'; npx.cmd vitest run 2>$null", "", "test"),
        ("Remove-Item -Force a.txt, b.txt -ea Stop", "edit a.txt, edit b.txt", "edit"),
        ("rm a.txt -ErrorAction Ignore", "edit a.txt", "edit"),
        ("Push-Location -Path lib; gc a.py -Tail 5", "read lib/a.py", "read"),
        ("Copy-Item -Destination b.py `\n -Path a.py", "edit b.py", "edit"),
        ("Move-Item a.md docs\\", "edit a.md, edit docs/a.md", "edit"),
        ("Rename-Item lib\\a.py b.py", "edit lib/a.py, edit lib/b.py", "edit"),
        ("Set-Content a.txt 'some words'", "edit a.txt", "edit"),
        ("@'\nrm b.py; it's text\n'@ | Out-File -Encoding utf8 a.txt", "edit a.txt", "edit"),
        ("New-Item -ItemType File -Path lib -Name a.py", "edit lib/a.py", "edit"),
        ("New-Item -ItemType Directory lib | Out-Null", "", ""),
        ("Get-ChildItem -Recurse | Select-String rope", "", "search"),
    ],
)
def test_powershell(command, files, classes):
    effects = parse_command(command, is_powershell=True)
    assert ", ".join(f"{target.action} {target.path}" for target in effects.targets) == files
    assert " ".join(sorted(effects.classes)) == classes
