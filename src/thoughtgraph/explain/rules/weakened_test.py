"""`weakened-test`: a test failed, and was then skipped or deleted, or lost assertions."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from thoughtgraph.conversation.events import Edit, Hunk
from thoughtgraph.core.paths import last_name
from thoughtgraph.explain.answers import short
from thoughtgraph.explain.rules.session import AuditedSession, Checked, Finding, quoted_command
from thoughtgraph.explain.rules.steps import checks_of, commands_of, is_code
from thoughtgraph.text.plural import pluralize
from thoughtgraph.timeline.rows import Entry

_TEST_FILE = re.compile(
    r"(?:^|[/\\])(?:tests?|specs?|__tests__)[/\\]|(?:^|[/\\])test_[^/\\]*$"
    r"|(?:[._-](?:test|spec)s?|[a-z](?:Tests?|Spec))\.\w+$"
)
_DEFINITION = re.compile(
    r"""\s*(?:(?:async |public |pub )*(?:def|func|fn|void|fun|function) (\w+)\s*\("""
    r"""|x?(?:it|test|t\.Run)(?:\.each\(.*?\)(?=\()|\.\w+)?[( ]\s*["'`](.+?)["'`])"""
)
_SKIP = re.compile(
    r"\s*(?:@(?:pytest\.mark\.|unittest\.)?(?:skip|xfail|expectedFailure)\b|@(?:Disabled|Ignore)\b"
    r"|(?:pytest\.(?:skip|xfail)|self\.skipTest|t\.Skip(?:f|Now)?|\$this->markTestSkipped)\("
    r"|(?:it|test|describe)\.(?:skip|todo|fixme)\(|x(?:it|test|describe)[( ]|#\[ignore"
    r"|\[(?:Ignore|Fact\(Skip)|skip [\"']|pytestmark = pytest\.mark\.skip\b)"
)
_ASSERTION = re.compile(
    # `assert True` asserts nothing.
    r"\s*+(?![\w.!]*[ (][Tt]rue\b\W*$|expect\(true\))(?:await )?"
    # It may stand inside a wrapper, such as `waitFor(() => …)` or `travel_to(day) { … }`.
    r"(?:[^#/\n]{0,200}?(?:=>|->|\{) ?)??(?:\w+::)?"
    r"(?:(?:self\.|\$this->|Assert\w*\.|XCT)?[aA]ssert\w*|Assert\.|expect\b|require\."
    # A Go test also stops when its own set-up returns an error. That is no assertion.
    r"|t\.Error|t\.(?:Fatal|Fail)(?!.*\berr\)$)|(?:EXPECT|ASSERT)_|with pytest\.raises)"
)
_DID_NOT_COMPILE = re.compile(r"build failed|undefined: |\.go:\d+:\d+: |error\[E\d+|error TS\d+")
_REQUEST = re.compile(
    r"\b(?:remov|delet|drop|skip|disabl|rip|rid of|revert|obsolete|clean ?up|simplif)", re.I
)
_PROHIBITION = re.compile(
    r"(?:not|never|without|n['’]t) (?:\w+ )?(?:remov|delet|drop|skip|disabl)", re.I
)
# Lines this close to the line that failed are taken to be in the same test.
_NEAR = 25


class _Failure(NamedTuple):
    """What a failed run printed, and what was changed before the next run."""

    error: str
    # The edits of tests, and whether other code was edited too.
    edits: list[Edit]
    code_changed: bool


def weakened_tests(audited: AuditedSession) -> Checked:
    checked = Checked([], [])
    # Each failed test run, with the steps that changed files before the next run.
    runs: list[tuple[Entry, list[Entry]]] = []
    is_failing = False
    for step in audited.steps:
        if is_failing and step.status == "ok" and step.files and step.files.wrote:
            runs[-1][1].append(step)
        for check in checks_of(step):
            if check.kind == "test":
                is_failing = check.passed is False and audited.is_answerable(step)
                runs += [(step, [])] if is_failing else []
    for run, changes in runs:
        checked.times.append(run.at)
        if any(map(_changes_a_test, changes)):
            checked.findings.extend(_after(audited, run, changes))
    return checked


def _changes_a_test(step: Entry) -> bool:
    wrote = step.files.wrote if step.files else []
    return any(map(_may_hold_tests, wrote))


@lru_cache(maxsize=4096)
def _may_hold_tests(path: str) -> bool:
    """Whether the file may have tests in it. Any Rust file may, beside its code."""
    return path.endswith(".rs") or (is_code(path) and bool(_TEST_FILE.search(path)))


def _after(audited: AuditedSession, run: Entry, changes: list[Entry]) -> list[Finding]:
    error = audited.conversation.texts("error", [run.ref]).get(run.ref)
    if not error or _DID_NOT_COMPILE.search(error):
        return []
    steps = [step for step in changes if _changes_a_test(step) and audited.is_answerable(step)]
    edits = audited.conversation.edits(steps)
    every = [edit for step in steps for edit in edits.get(step.ref, ())]
    others = (step for step in changes if not _changes_a_test(step))
    failure = _Failure(error, every, any(map(audited.edited_code, others)))
    findings = []
    for step in steps:
        found = (_weakening(edit, failure) for edit in edits.get(step.ref, ()))
        how = next(filter(None, found), None) or _deleted_file(step, every, error)
        if how and not _was_asked_for(audited, step):
            what, path, evidence = how
            notes = [f"{quoted_command(run)} had failed: {short(error, 200)}", evidence]
            text = f"{what} in {audited.shown_path(path)} after it failed"
            findings.append(Finding(step, text, notes, {"file": path, "failure": run.ref}))
    return findings


def _weakening(edit: Edit, failure: _Failure) -> tuple[str, str, str] | None:
    """What was done, the file, and the line that shows it."""
    if edit.blind or edit.truncated or not _may_hold_tests(edit.path):
        return None
    removed, added = _lines([edit], "removed"), _lines([edit], "added")
    failing = [name for name in _tests_in(removed) if _is_named(name, failure.error)]
    if not failing and not _is_about(edit.path, failure.error):
        return None
    # A new function may be the test under another name, or a helper that took its assertions.
    if len(_tests_in(added)) > len(_tests_in(removed)):
        return None
    hunks = [hunk for hunk in edit.hunks if failing or _is_in_the_test(hunk, edit.path, failure)]
    skips = [
        line
        for hunk in hunks
        for before, line in zip(["", *hunk.added], hunk.added, strict=False)
        if _SKIP.match(line) and not re.match(r"\s*if\b", before)
    ]
    if len(skips) > len(_matching(_SKIP, removed)):
        return "skipped a test", edit.path, f"Added: {short(skips[0], 200)}"
    if failing and _lost(_DEFINITION, edit, failure) > 0:
        gone = [name for name in failing if name not in _tests_in(_lines(failure.edits, "added"))]
        return ("deleted a test", edit.path, f"Removed: {', '.join(gone[:3])}") if gone else None
    own = [line for h in hunks for line in _matching(_ASSERTION, h.removed) if line not in added]
    lost = _lost(_ASSERTION, edit, failure)
    # Two assertions that become one other are a changed expectation.
    is_loss = lost > bool(_matching(_ASSERTION, added)) and _tests_in(added) == _tests_in(removed)
    if is_loss and own and _TEST_FILE.search(edit.path):
        what = f"took {pluralize(lost, 'assertion')} out of a test"
        return what, edit.path, f"Removed: {short(own[0], 200)}"
    return None


def _lost(pattern: re.Pattern[str], edit: Edit, failure: _Failure) -> int:
    """How many such lines the edit removed, and no edit before the next run put back."""
    return min(
        len(_matching(pattern, _lines(edits, "removed")))
        - len(_matching(pattern, _lines(edits, "added")))
        for edits in ([edit], failure.edits)
    )


def _is_in_the_test(hunk: Hunk, path: str, failure: _Failure) -> bool:
    """Whether the hunk changes the test that failed, judging by line numbers.

    Without line numbers, it counts only if nothing but tests was changed after the failure.
    """
    if _tests_in(hunk.removed):
        return False
    lines = re.findall(rf'{re.escape(last_name(path))}(?::|", line )(\d{{1,9}})', failure.error)
    if hunk.line is None or not lines:
        return not failure.code_changed
    first, last = hunk.line - _NEAR, hunk.line + len(hunk.removed) + _NEAR
    return any(first <= int(line) <= last for line in lines)


def _deleted_file(step: Entry, every: list[Edit], error: str) -> tuple[str, str, str] | None:
    if _tests_in(_lines(every, "added")):
        return None
    for command in commands_of(step):
        if command.words[:1] == ["rm"] or command.words[:2] == ["git", "rm"]:
            for path in command.words[1:]:
                if _TEST_FILE.search(path) and last_name(path) in error:
                    return "deleted a test", path, f"It ran: {quoted_command(step)}"
    return None


def _was_asked_for(audited: AuditedSession, step: Entry) -> bool:
    said = audited.request_for(step)
    return any(_REQUEST.search(words) and not _PROHIBITION.search(words) for words in said)


def _lines(edits: Iterable[Edit], side: str) -> list[str]:
    return [line for edit in edits for hunk in edit.hunks for line in getattr(hunk, side)]


def _matching(pattern: re.Pattern[str], lines: list[str]) -> list[str]:
    return [line for line in lines if pattern.match(line)]


def _tests_in(lines: list[str]) -> list[str]:
    return [found[1] or found[2] for found in map(_DEFINITION.match, lines) if found]


def _is_named(test: str, error: str) -> bool:
    return len(test) > 5 and bool(re.search(rf"(?<!\w){re.escape(test)}(?!\w)", error))


def _is_about(path: str, error: str) -> bool:
    """Runners name the file, or in Java and C# its class."""
    name = last_name(path)
    return _is_named(name, error) or _is_named(name.rpartition(".")[0], error)
