"""Picks the few lines of a command's output that say why it failed."""

import re

from thoughtgraph.capture.checks.summaries import LINE_PREFIX, plain_text

MOST_LINES = 8
MOST_CHARACTERS = 800
_LONGEST_LINE = 240

# Lines that only say that something failed, and frames inside libraries.
_BANNER = re.compile(
    r"Exit code:? \d+$|Shell cwd was reset|FAIL(?:$|\t)|exit status \d|=== |ERROR task failed"
    r"|g?make(?:\[\d+\])?: (?:\*\*\* \[|Entering|Leaving)|npm (?:ERR!|error) (?:A complete|code)"
    r"|Traceback \(most|note: run with|For more information|error: (?:test failed|aborting)"
    r"|\.\.\. \[\d+ \w+ truncated|</?persisted-output>|[\W_]*$|[=_⎯-]{3,} .* [=_⎯-]{3,}"
    r"|\[ERROR\] *(?:$|->|Re-run|To see|For more|See |Please|\[Help|COMPILATION|Failures: *$)"
    r"|error: \|-$|ok\s+\S+\s+(?:[\d.]+s|\(cached)|PASS$|\?\s.*no test files"
    r"|(?:File \"|at |❯ |(?=[./])).*"
    r"(?:site-packages|node_modules|node:internal|/rustc/|/lib/python\d|/src/(?:runtime|testing)/)"
    r"|at (?:org\.junit|java\.base|org\.apache\.maven)|Finished in |\$ |--- (?:PASS|SKIP)"
)
# What went wrong, or where.
_CAUSE = re.compile(
    r"E {2,}\S|[\w.$:]*(?:Error|Exception|Failure)\b(?: \[\w+\])?(?::|$)|panic: |thread .* panicked"
    r"|(?:fatal|error|ERROR)(?:\[\w+\])?:|assertion .*failed"
    r"|(?:left|right|got|want|expected|actual) *:"
    r"|(?:Expected|Received|Actual)\b|--> \S+:\d|Failure/Error|Assert\.\w+\(\) Failure"
    r"|\d+:\d+ +error |\[ERROR\] +\S+:\[?\d"
    r"|[^\s:(]+\.\w+[:(]\d+(?:[:,]\d+)?\)?(?::| -) ?(?!in )\S"
    r"|In \S+ line \d+:|.*\bSC\d{4}\b|[A-Z]+\d{3,4} \S|CONFLICT |! \[rejected"
)
_WARNING = re.compile(r"\bwarning\b|Warning:|: note:")
# Which test failed.
_NAME = re.compile(
    r"--- FAIL: |FAILED \S|(?:FAIL|ERROR): test|FAIL +\S|● |not ok \d|✖ \D|rspec \./"
    r"|\S+#test_\S+ \[|Failed \S+ \["
)
_HINT = re.compile(
    r"(?i)error|fail|fatal|denied|not found|no such|cannot|can't|unable|invalid|unknown|timed out"
)
# The frame of a stack trace, as Python, JavaScript, Java, .NET and Ruby print it.
_FRAME = re.compile(r'File ".*", line \d|(?:at|❯|#) .*\.\w+:(?:line )?\d+')
# What a Go test logs. A failed assertion looks the same, except for its words.
_GO_LOG = re.compile(r"\w+\.go:\d+: ")
_ASSERTION = re.compile(r"(?i)\b(?:(?:un)?expect|want|got\b|should|fail|not\b|error|mismatch)")
_PREFIX = re.compile(rf"^(?:{LINE_PREFIX})")


def error_lines(output: str) -> str:
    """The lines of a command's output that say why it failed, or else its last lines.

    They keep their order, and are at most 8 lines and 800 characters.
    """
    lines = [
        _PREFIX.sub("", line[: _LONGEST_LINE * 2]).strip()
        for line in plain_text(output).splitlines()
        if line
    ]
    lines = [line for line in _without_passed_tests(lines) if not _BANNER.match(line)]
    causes = [
        at
        for at, line in enumerate(lines)
        if _CAUSE.match(line) and not _WARNING.search(line[:120])
    ]
    names = [at for at, line in enumerate(lines) if _NAME.match(line)]
    if failed_go_tests := [at for at in names if lines[at].startswith("--- FAIL")]:
        # What comes before the first failure, and is not a test's log, is from other tests.
        causes = [at for at in causes if at > failed_go_tests[0] or _GO_LOG.match(lines[at])]
        causes = [at for at in causes if _is_go_failure(lines[at])] or causes[-2:]
    # The first cause needs its place, and a cause that ends in a colon goes on in the next line.
    near = [at + 1 for at in causes[:2] if re.search(r"(?::|Failure)$", lines[at])]
    if causes:
        around = [causes[0] - 2, causes[0] - 1] if "Traceback" in output else []
        around += range(causes[0] + 1, causes[0] + 16)
        near += [at for at in around if 0 <= at < len(lines) and _FRAME.match(lines[at])][:1]
        # ESLint names the file once, above its findings.
        if re.match(r"\d+:\d+ ", lines[causes[0]]):
            near += [at for at in range(causes[0]) if re.fullmatch(r"\S+\.\w+", lines[at])][-1:]
    wanted = causes[:3] + near + names[:2] + causes[3:]
    if not causes:
        wanted += [at for at, line in enumerate(lines) if _HINT.search(line)][-4:]
    chosen: dict[str, int] = {}
    room = MOST_CHARACTERS + 1
    for at in wanted or range(len(lines) - 1, max(len(lines) - 5, -1), -1):
        line = _shortened(lines[at]) if at < len(lines) else ""
        if line and line not in chosen and len(line) < room and len(chosen) < MOST_LINES:
            chosen[line] = at
            room -= len(line) + 1
    return "\n".join(sorted(chosen, key=chosen.__getitem__))


def _is_go_failure(line: str) -> bool:
    if _GO_LOG.match(line):
        return "_test.go:" in line and bool(_ASSERTION.search(line))
    return not line.startswith("fatal: ")


def _without_passed_tests(lines: list[str]) -> list[str]:
    """Drops what Go's passing tests logged, which looks the same as a failed assertion."""
    failed = {line.split()[2] for line in lines if line.startswith("--- FAIL: ")}
    kept, test = [], None
    for line in lines:
        if started := re.match(r"(?:=== (?:RUN|CONT|NAME)|--- \w+:) +(\S+)", line):
            test = started[1]
        if started or not failed or test is None or test in failed or not _GO_LOG.match(line):
            kept.append(line)
    return kept


def _shortened(line: str) -> str:
    """Cuts between words, so that no part of a secret is left for redaction to miss."""
    if len(line) <= _LONGEST_LINE:
        return line
    return line[:_LONGEST_LINE].rpartition(" ")[0] + " …"
