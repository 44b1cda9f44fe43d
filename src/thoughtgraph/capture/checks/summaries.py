"""Reads what runners print about their own results: `3 failed`, `BUILD SUCCESS`, `0 issues.`"""

import re
from collections import defaultdict
from enum import Enum, auto
from functools import cache

from thoughtgraph.capture.checks.runners import Kind, kind_of_task


class Sign(Enum):
    """What one line of output says."""

    FAILED = auto()
    # The whole run passed.
    PASSED = auto()
    # One package or module passed. Others may follow.
    PART_PASSED = auto()
    # Some tests passed. Failures would be counted on an earlier line.
    SOME_PASSED = auto()
    # No test was selected.
    EMPTY = auto()
    # An error with a place in the code, which any kind of check may print.
    ERROR = auto()
    # Only a file's name, which is how `gofmt -l` complains.
    GO_FILE = auto()


_SOME = r"[1-9]\d*"
# Each pattern matches from the start of a line. The first that matches decides.
# A kind of None stands for a task runner or a compiler, which do not say what they were doing.
_LINES: list[tuple[Kind | None, Sign, list[str]]] = [
    ("test", Sign.FAILED, [
        # pytest, unittest
        rf"(?:=+ )?(?:\d+ \w+, )*{_SOME} (?:failed|errors?)\b.* in [\d.]+ ?s",
        rf"(?:=+ )?(?:\d+ \w+, )*{_SOME} failed(?:, \d+ \w+)*(?: =+)?$",
        r"(?:FAILED|ERROR) \S+\.py\b", r"\S+\.py::\S+ (?:FAILED|ERROR)",
        r"=+ (?:FAILURES|ERRORS) =+", r"FAILED \((?:failures|errors|unexpected)",
        r"(?:FAIL|ERROR): test\w* \(", r"ImportError while loading conftest",
        r"(?:ERROR|FAIL):? (?:Required test coverage|Coverage failure)",
        # Go, gotestsum, Jest, Vitest, cargo-nextest
        r"--- FAIL: ", r"FAIL(?:$|\s+\S)", rf"DONE \d+ tests.* {_SOME} (?:failure|error)",
        r"panic: test timed out", r'Jest: .*threshold.* not met',
        rf"(?:Tests|Test Suites|Test Files|Snapshots):? .*\b{_SOME} failed",
        rf"Errors  +{_SOME} error",
        # Mocha, Playwright, Bun, AVA, node --test, TAP, Deno
        rf"{_SOME} (?:failing|failed|fail|tests? failed)$", rf"[#ℹ] (?:fail|cancelled) {_SOME}",
        r"not ok \d+ (?!.*# TODO)", r"FAILED \| \d+ passed", r"✖ failing tests",
        # Rust
        r"test result: FAILED", r"test \S+ \.\.\. FAILED", r"error: (?:doc)?test (?:run )?failed",
        rf"error: {_SOME} targets? failed", rf"Summary \[.* {_SOME} failed",
        # Maven, Gradle, PHPUnit
        rf"(?:\[\w+\] )?Tests run: .*(?:Failures|Errors): {_SOME}",
        rf"\d+ tests? completed, {_SOME} failed", r"\S+ > .* FAILED$", r"(?:FAILURES|ERRORS)!",
        r"> Task \S*:\w*[Tt]est FAILED",
        # RSpec, Minitest, Jasmine, ExUnit, Bats
        rf"\d+ (?:examples?|runs?|specs?|tests?), .*\b{_SOME} (?:failures?|errors?)",
        r"rspec \./\S+ #",
        # .NET, CTest
        r"Failed! +- Failed:", r"Test Run (?:Failed|Aborted)", r"Test run summary: Failed",
        rf"Test summary: .*failed: {_SOME}", r"Failed \S+ \[[^]]*s\]",
        rf"\d+% tests passed, {_SOME} tests failed",
    ]),
    ("test", Sign.EMPTY, [
        r"(?:=+ )?(?:no tests ran|(?:\d+ (?:deselected|skipped|warnings?),? )+)(?: ?in [\d.]+ ?s)",
        r"Ran 0 tests", r"ok\s.*\[no tests to run\]", r"\?\s.*\[no test files\]",
        r"No tests? (?:files )?(?:found|matches|to run|is available|were found)",
        r"Tests:? +\d+ skipped(?:, \d+ total| \(\d+\))", r"0 (?:passing|examples|runs)\b",
        r"[#ℹ] pass 0", r"test result: ok\. 0 passed", r"(?:\[\w+\] )?Tests run: 0,",
        r"\[INFO\] (?:No tests to run|Tests are skipped)", r"> Task \S*:test NO-SOURCE",
        r"ERROR: (?:file or directory )?not found: ", "0 pass$", "Error: no test specified",
    ]),
    ("test", Sign.PASSED, [
        rf"(?:=+ )?{_SOME} passed(?:\b.* in [\d.]+ ?s|(?: =+)?$)",
        r"OK \((?:skipped|expected|\d+ test)",
        r"Ran \d+ tests? in \S+ OK$", r"DONE \d+ tests",
        rf"Test (?:Suites:|Files) .*\b{_SOME} passed",
        rf"(?<=\n\n  )(?:\d+ skipped\n +)?{_SOME} passed \(",
        rf"{_SOME} tests? passed$", rf"[#ℹ] pass {_SOME}\n[#ℹ] fail 0$", r"ok \| \d+ passed",
        r"Summary \[.* passed", r"\d+ (?:examples?|runs?|specs?|tests?), .*\b0 failures",
        r"Test summary: .*failed: 0", r"Test run summary: Passed", "100% tests passed",
    ]),
    ("test", Sign.SOME_PASSED, [
        rf"Tests:? .*\b{_SOME} passed", rf"(?<![\s\S]{{3}}){_SOME} passed \(",
        r"Passed! +- Failed:", "Test Run Successful",
    ]),
    ("test", Sign.PART_PASSED, [
        r"ok\s+\S+\s+(?:[\d.]+s|\(cached\))", r"test result: ok\.", rf"{_SOME} passing\b",
        r"PASS$", rf"{_SOME} pass$", r"(?:\[\w+\] )?Tests run: \d+, Failures: 0, Errors: 0",
        r"> Task \S*:test(?: UP-TO-DATE)?$",
    ]),
    ("lint", Sign.PASSED, [
        r"0 issues\.", "All checks passed!", "Success: no issues found", r"0 errors, \d+ warning",
        r"Found \d+ errors? \(\d+ fixed, 0 remaining", r"\d+ files? already formatted",
        r"\d+ files? would be left unchanged", "All matched files use Prettier",
        r"\d+ files? inspected, no offenses", "✔ No ESLint warnings",
        r"Found \d+ warnings? and 0 errors",
        r"Your code has been rated at 10\.00", "svelte-check found 0 errors",
        r"Contracts: \d+ kept, 0 broken",
    ]),
    ("lint", Sign.PART_PASSED, [r"✖ \d+ problems? \(0 errors", r"Checked \d+ files? in "]),
    ("lint", Sign.FAILED, [
        rf"{_SOME} issues?:$", r"\S+\.go:\d+(?::\d+)?: .* \([a-z]\w+\)$", r"vet: ",
        rf"Found {_SOME} errors?(?:\.$| \(| in \d+ files? \()", rf"Found {_SOME} diagnostic",
        rf"{_SOME} errors?, \d+ warning", r"[Ww]ould reformat", r"\d+ files? would be reformatted",
        r"\S+\.py:\d+:\d+: [A-Z]+\d+:? ", rf"✖ \d+ problems? \({_SOME} error",
        "ESLint found too many warnings", r"\d+:\d+ +error ", r"\[warn\] Code style issues",
        r"diff \S+\.go\.orig ",
        r"Diff in \S+", rf"\d+ files? inspected, {_SOME} offenses? detected(?!.*corrected)",
        r"In \S+ line \d+:$", r"Found \d+ warnings? and [1-9]", "svelte-check found [1-9]",
        r"Contracts: \d+ kept, [1-9]", r"Your code has been rated at -?\d\.",
    ]),
    ("build", Sign.PASSED, [
        r"✓ built in ", r"webpack .*compiled successfully", "Successfully built ",
        r"Build succeeded\b", "Build complete!",
    ]),
    ("build", Sign.FAILED, [
        "error during build", "Failed to compile", r"webpack .*compiled with \d+ error",
        r"ERROR: failed to (?:solve|build)", "ninja: build stopped", "Type error: ",
    ]),
    (None, Sign.FAILED, [
        r"g?make(?:\[\d+\])?: \*\*\* (?!No rule|No targets)", "ERROR task failed",
        r"error: [Rr]ecipe .* failed", "task: Failed to run task", "rake aborted!",
        r"npm (?:ERR!|error) (?:code (?:ELIFE|\d)|Lifecycle script|Test failed|command failed)",
        r"\W*(?:ELIFECYCLE|ERR_PNPM_RECURSIVE)", "error Command failed with exit code",
        r'error: script ".*" exited', r"(?:\[\w+\] )?BUILD FAIL", "FAILURE: Build failed",
        r"Build (?:FAILED|failed with)", r"evaluation failed :\(", r"nox > Session \S+ failed",
        r"ERROR +run failed", "error: could not compile", r"Execution failed for task",
        r"\[ERROR\] Failed to execute goal", r"\S.*: error (?:CS|MSB|NU)\d+: ",
    ]),
    (None, Sign.PASSED, [r"(?:\[INFO\] )?BUILD SUCCESS", r"congratulations :\)"]),
    (None, Sign.PART_PASSED, [r"Finished .* target\(s\) in", r"Finished in [\d.]+m?s$"]),
    (None, Sign.ERROR, [
        r"[^\s:]+\.go:\d+:\d+: ", r"[^\s:]+[:(]\d+(?:[:,]\d+)?\)?(?::| -) (?:fatal )?error\b",
        r"error\[E\d+\]", r"\[ERROR\] \S+:\[\d+", r"e: \S+\.kts?:", "SyntaxError: ",
        r"go: (?:cannot|go\.mod|no |errors|updates|inconsistent)",
    ]),
    (None, Sign.GO_FILE, [r"[^\s:]+\.go$"]),
]  # fmt: skip

_ESCAPES = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b]*(?:\x07|\x1b\\)|\(B)")
# What mise, Turborepo, pnpm, Docker Compose and `grep -n` put before each line.
LINE_PREFIX = (
    r"\[[a-z][\w:.-]*\] |[\w@/.-]+[: ](?:test|lint|build)[\w:-]*: |[\w.-]+-\d+ +\| |\d+:(?!\d)"
)
# A line of pre-commit's report, such as `ruff....Passed`.
_HOOK = r"(?P<hook>\w[^.\n]{0,70})\.{3,}(?P<outcome>Passed|Failed)$"
# The name of the task in a task runner's complaint.
_TASK = re.compile(r"\[(?:\S+:\d+: )?([a-z][\w:.-]*)\]|(?:[Rr]ecipe|task|script) [`'\"]([\w:.-]+)")
# No summary is longer, and cutting lines here keeps the patterns fast on any input.
_LONG_LINE = re.compile(r"^(.{300}).+", re.MULTILINE)

Signs = defaultdict[Kind | None, list[Sign]]


def plain_text(output: str) -> str:
    """Output without colours, and with every kind of line ending as a newline."""
    if "\x1b" in output:
        output = _ESCAPES.sub("", output)
    return output.replace("\r\n", "\n").replace("\r", "\n")


def signs_in(text: str) -> Signs:
    """What the lines of `text` say, for each kind of check."""
    text = re.sub(r"(Ran [1-9]\d* tests? in \S+)\n+OK\b", r"\1 OK", _LONG_LINE.sub(r"\1", text))
    text = text.replace("testing: warning: no tests to run\nPASS", "No tests to run")
    signs: Signs = defaultdict(list)
    for line in _pattern().finditer(text):
        if line["hook"]:
            kind: Kind | None = "test" if kind_of_task(line["hook"]) == "test" else "lint"
            sign = Sign.PART_PASSED if line["outcome"] == "Passed" else Sign.FAILED
        else:
            kind, sign, _ = _LINES[int((line.lastgroup or "")[1:])]
        if kind is None and sign is Sign.FAILED and (task := _TASK.search(line[0])):
            kind = kind_of_task(task[1] or task[2])
        signs[kind].append(sign)
    return signs


@cache
def _pattern() -> re.Pattern[str]:
    groups = "|".join(f"(?P<g{at}>{'|'.join(lines)})" for at, (_, _, lines) in enumerate(_LINES))
    return re.compile(rf"^(?:{LINE_PREFIX})?[ \t]*+(?:{groups}|{_HOOK}).*", re.MULTILINE)
