"""Tells what a person wrote in a prompt from what they pasted into it."""

import re

# Where every alternative opens with a literal, `re` skips ahead to it.
_FENCE = re.compile(r"(```++|~~~++|\"\"\").*?(?:\1|\Z)", re.DOTALL)
_ELEMENT = re.compile(
    r"<(pasted[\w-]{0,20}|system[_-]\w{1,20}|ide_\w{1,20}|summary|details|logs?|output|error"
    r"|(?:bash|local-command)-\w{1,10}|diff|code|pre|blockquote)(?: [^<>\n]{0,200})?>"
    r".*?(?:</\1[^<>\n]{0,200}>|\Z)",
    re.DOTALL,
)
_INLINE = re.compile(
    r"`[^`\n]{1,300}`|https?://[!-~]+|\"(?<!\w\")[^\"\n]{1,300}\"|“[^“”\n]{1,300}”"
    r"|「[^「」\n]{1,300}」|『[^『』\n]{1,300}』|'(?<![!-~]')[^'\n]{1,300}'(?!\w)"
)
_DIFF_START = re.compile(r"diff --git |@@ [-+\d, ]{0,40}@@|--- (?:a/|/dev/null)|\+\+\+ \S")
_DIFF_LINE = re.compile(r"[-+ @\\]|index \w|(?:new|deleted) file|$")
_OUTPUT_LINE = re.compile(
    r"""\s*+(?:
        [>$❯➜⏺⎿●│┃║╭╰├└┌✗✘✖×✓✔⨯|]                         # Quotes, shells, terminal drawing.
      | \+\D | -(?:\s{2}|\t) | \d+\s*(?:[|→│\t]|[-+]\s{2})         # Diffs and numbered listings.
      | \[?\d{4}[-/]\d\d[-/]\d\d[T\ ]\d | \[?\d\d:\d\d:\d\d       # Log lines.
      | \[(?![Ii]mage|[Pp]asted)[\w:./ -]{2,30}\](?!\()
      | (?:ERR(?:OR)?|WARN(?:ING)?|INFO|DEBUG|TRACE|FATAL|(?:FAIL|PASS)(?:ED)?)[:\]\ ]
      | (?:npm|pnpm|yarn)\ (?:ERR|WARN|error|warn) | E\ {3} | (?:---|===+)\ [A-Z]{3}
      | (?:Uncaught\ (?:\(in\ promise\)\ )?)?[\w.]{0,80}(?:Error|Exception|Warning)(?:\[\w+\])?:
      | (?:error|warning|fatal|panic|hint|remote)(?:\[\w+\]|\ [A-Z]+\d+)?:
      | Traceback\ \( | File\ "[^"]{1,300}",\ line | Caused\ by: | at\ .{1,300}:\d+\)?\s*$
      | [\w./\\@-]{1,200}\.\w{1,5}(?::\d+:|:\d+\ {2}|\(\d+,\d+\))    # Compilers and grep.
      | [\w.-]{1,40}@[\w.-]{1,40}[:\ ].{0,100}[$%\#]\ | PS\ [A-Z]:
      | [{}] | "[^"]{1,80}":\ | </?[a-zA-Z][^<>]{0,300}> | //\ | /\*  # Data and code.
      | (?:const|let|var)\ \w+\ = | (?:def|fn|func|function)\ \w+\(
    )""",
    re.VERBOSE,
)


def own_words(text: str) -> str:
    """A prompt with code, diffs, quotations, logs and stack traces turned into spaces.

    The length stays, so a span in the result is the same span in the prompt.
    """
    text = _ELEMENT.sub(_blank, _FENCE.sub(_blank, text))
    lines = []
    in_diff = in_output = False
    for line in text.split("\n"):
        in_diff = bool(_DIFF_START.match(line) or (in_diff and _DIFF_LINE.match(line)))
        in_output = bool(
            _OUTPUT_LINE.match(line)
            or (in_output and line.startswith((" ", "\t")))
            or line.rstrip().endswith((" {", ");", "};"))
        )
        lines.append(" " * len(line) if in_diff or in_output else line)
    return _INLINE.sub(_blank, "\n".join(lines))


def _blank(match: re.Match[str]) -> str:
    return "\n".join(" " * len(line) for line in match[0].split("\n"))
