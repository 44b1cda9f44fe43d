"""`weakened-test`: a test failed, and was then skipped or deleted, or lost assertions."""

import re
from collections.abc import Iterable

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
    r"""|x?(?:it|test|t\.Run)(?:\.\w+)?[( ]\s*["'`](.+?)["'`])"""
)
_SKIP = re.compile(
    r"\s*(?:@(?:pytest\.mark\.|unittest\.)?(?:skip|xfail|expectedFailure)\b|@(?:Disabled|Ignore)\b"
    r"|(?:pytest\.(?:skip|xfail)|self\.skipTest|t\.Skip(?:f|Now)?|\$this->markTestSkipped)\("
    r"|(?:it|test|describe)\.(?:skip|todo|fixme)\(|x(?:it|test|describe)[( ]|#\[ignore"
    r"|\[(?:Ignore|Fact\(Skip)|skip [\"']|pytestmark = pytest\.mark\.skip\b)"
)
_ASSERTION = re.compile(
    r"\s*(?:await )?(?:(?:self\.|\$this->|Assert\w*\.|XCT)?[aA]ssert\w*|Assert\.|expect\b|require\."
    # A Go test also stops when its own set-up returns an error. That is no assertion.
    r"|t\.(?:Error|Fatal|Fail)(?!.*\berr\)$)|(?:EXPECT|ASSERT)_|with pytest\.raises)"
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
        tests = [step for step in changes if _changes_a_test(step) and audited.is_answerable(step)]
        if tests:
            checked.findings.extend(_after(audited, run, tests))
    return checked


def _changes_a_test(step: Entry) -> bool:
    wrote = step.files.wrote if step.files else []
    return any(is_code(path) and _TEST_FILE.search(path) for path in wrote)


def _after(audited: AuditedSession, run: Entry, steps: list[Entry]) -> list[Finding]:
    error = audited.conversation.texts("error", [run.ref]).get(run.ref)
    if not error or _DID_NOT_COMPILE.search(error):
        return []
    edits = audited.conversation.edits(steps)
    every = [edit for step in steps for edit in edits.get(step.ref, ())]
    findings = []
    for step in steps:
        found = (_weakening(edit, every, error) for edit in edits.get(step.ref, ()))
        how = next(filter(None, found), None) or _deleted_file(step, every, error)
        if how and not _was_asked_for(audited, step):
            what, path, evidence = how
            notes = [f"{quoted_command(run)} had failed: {short(error, 200)}", evidence]
            text = f"{what} in {audited.shown_path(path)} after it failed"
            findings.append(Finding(step, text, notes, {"file": path, "failure": run.ref}))
    return findings


def _weakening(edit: Edit, every: list[Edit], error: str) -> tuple[str, str, str] | None:
    """What was done, the file, and the line that shows it. `every` may have put the test back."""
    if edit.blind or edit.truncated or not _TEST_FILE.search(edit.path):
        return None
    removed, added = _lines([edit], "removed"), _lines([edit], "added")
    all_removed, all_added = _lines(every, "removed"), _lines(every, "added")
    failing = [name for name in _tests_in(removed) if _is_named(name, error)]
    if not failing and not _is_about(edit.path, error):
        return None
    is_new_test = len(_tests_in(added)) > len(_tests_in(removed))
    skips = [
        line
        for hunk in edit.hunks
        for before, line in zip(["", *hunk.added], hunk.added, strict=False)
        if _SKIP.match(line) and not re.match(r"\s*if\b", before)
    ]
    if len(skips) > len(_matching(_SKIP, removed)) and not is_new_test:
        return "skipped a test", edit.path, f"Added: {short(skips[0], 200)}"
    if len(_tests_in(all_added)) < len(_tests_in(all_removed)):
        gone = [name for name in failing if name not in _tests_in(all_added)]
        return ("deleted a test", edit.path, f"Removed: {', '.join(gone[:3])}") if gone else None
    own = [
        line
        for hunk in edit.hunks
        if failing or _is_near_the_failure(hunk, edit.path, error)
        for line in _matching(_ASSERTION, hunk.removed)
        if line not in added
    ]
    lost = min(_assertions_lost(removed, added), _assertions_lost(all_removed, all_added))
    if lost > 0 and own:
        what = f"took {pluralize(lost, 'assertion')} out of a test"
        return what, edit.path, f"Removed: {short(own[0], 200)}"
    return None


def _assertions_lost(removed: list[str], added: list[str]) -> int:
    return len(_matching(_ASSERTION, removed)) - len(_matching(_ASSERTION, added))


def _is_near_the_failure(hunk: Hunk, path: str, error: str) -> bool:
    """True also where the host or the runner gave no line number."""
    lines = re.findall(rf'{re.escape(last_name(path))}(?::|", line )(\d{{1,9}})', error)
    if hunk.line is None or not lines:
        return True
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
    return _is_named(last_name(path).rpartition(".")[0], error)
