import random

import pytest

from rework.logs import shell
from rework.logs.plain_script import plain_commands

PROGRAMS = "cat rm cd git tee sed ./x.sh time eval sh -c export if in do-it A=1 2 . pytest".split()  # noqa: SIM905
WORDS = [
    *"a.py -n -i 2 - -5 0x1f = == =~ a=b --x=y * ~/b % @ + , : reset --hard -- fi $x a\\ b".split(),  # noqa: SIM905
    *("'a b'", "''", '""', '" "', '"a\\"b"', '"a\\|b"', '"a; rm b"', "'\"'", '"\'"', '"é"', "'$x'"),
    *('"$x"', "2>&1", "2>/dev/null", ">/dev/null", ">b", "#c", "&", "(", "'"),
]


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("cd a&&cat b 2>&1 | head -5; ls", [["cd", "a"], ["cat", "b"], ["head", "-5"], ["ls"]]),
        ('grep --include="*.py" "a\\"b\\|c"', [["grep", "--include=*.py", 'a"b\\|c']]),
        ("echo '; rm a'", [["echo", "; rm a"]]),
        ("cat a > b", None),
        ('cat "$a"', None),
        ("A=1 cat a", None),
        ("export A; cat a", None),
        ("cat a\ncat b", None),
        ("cat 'a", None),
        ("cat a &&", None),
    ],
)
def test_only_plain_scripts_are_split(script, expected):
    assert plain_commands(script) == expected


def scripts(count):
    draw = random.Random(0)

    def command():
        words = draw.choices(WORDS, k=draw.randrange(4))
        gaps = draw.choices([" ", "  ", ""], [8, 1, 2], k=len(words))
        return draw.choice(PROGRAMS) + "".join(map(str.__add__, gaps, words))

    for _ in range(count):
        more = (
            draw.choice([" && ", " | ", "; ", "||"]) + command() for _ in range(draw.randrange(4))
        )
        yield command() + "".join(more)


def test_splitting_gives_what_the_grammar_gives(monkeypatch):
    plain = list(filter(plain_commands, scripts(20_000)))
    parse = shell.parse_command.__wrapped__
    split = {script: parse(script) for script in plain}
    monkeypatch.setattr(shell, "plain_commands", lambda _: None)
    assert sum(bool(effects.targets) for effects in split.values()) > 300
    assert [script for script, effects in split.items() if parse(script) != effects] == []
