"""`untested-commit`: code was committed with no passing check after its last edit."""

import re
from collections.abc import Iterable
from fnmatch import fnmatch

from thoughtgraph.capture.git_commands import GitCommand
from thoughtgraph.core.paths import relative_to
from thoughtgraph.explain.rules.session import AuditedSession, Checked, Finding, quoted_command
from thoughtgraph.explain.rules.steps import (
    checks_of,
    git_commands,
    git_succeeded,
    made_commits,
    may_hide_a_check,
)
from thoughtgraph.recorder.tool_calls import absolute
from thoughtgraph.text.plural import pluralize
from thoughtgraph.timeline.rows import Entry

# After one of these, it is not known which edits are still in the working tree.
_UNDOING = ("stash", "checkout", "switch", "restore", "reset", "rebase", "merge", "pull", "clean")
_STAGING = ("add", "rm", "mv", "apply")
_CHANGES_THE_INDEX = re.compile(rf" (?:{'|'.join((*_UNDOING, *_STAGING))}|commit)\b")


def untested_commits(audited: AuditedSession) -> Checked:
    checked = Checked([], [])
    # Only a transcript shows what a commit's hook ran.
    commits = {step.id for step in audited.steps if _made_a_commit(step)}
    if not commits or not audited.has_transcript:
        return checked
    # Each file's edits since the last check, the files that are not committed, and those staged.
    unchecked: dict[str, list[Entry]] = {}
    changed: set[str] = set()
    staged: set[str] = set()
    failure, has_added = None, False
    for step in audited.steps:
        if step.id in commits and audited.is_answerable(step):
            checked.times.append(step.at)
        matters = "git" in step.text and _CHANGES_THE_INDEX.search(step.text)
        commands = git_commands(step, audited.session.project) if matters else []
        has_added = has_added or any(each.action in _STAGING for each in commands)
        if any(check.passed is not False for check in checks_of(step)) or (
            unchecked and (may_hide_a_check(step) or any(map(_may_undo_edits, commands)))
        ):
            unchecked, changed, staged, failure = {}, set(), set(), None
            continue
        for path in audited.edited_code(step):
            unchecked.setdefault(path, []).append(step)
            changed.add(path)
            staged.discard(path)
            failure = None
        failure = step if checks_of(step) else failure
        for command in commands if step.status != "rejected" else ():
            staged.update(_staged_by(command, changed, has_added))
            if command.action == "commit" and step.id in commits:
                edits = {path: unchecked[path] for path in sorted(staged)}
                changed, staged, has_added = changed - staged, set(), False
                if finding := _finding(audited, step, edits, failure):
                    checked.findings.append(finding)
    return checked


def _made_a_commit(step: Entry) -> bool:
    if " commit" not in step.text:
        return False
    if made_commits(step) or step.status != "ok":
        return bool(made_commits(step))
    commits = [each for each in git_commands(step) if each.action == "commit"]
    is_real = any("--dry-run" not in each.arguments for each in commits)
    return is_real and git_succeeded(step, "commit")


def _may_undo_edits(command: GitCommand) -> bool:
    return command.action in _UNDOING and {"-b", "-c"}.isdisjoint(command.arguments)


def _staged_by(command: GitCommand, paths: Iterable[str], has_added: bool) -> list[str]:
    """`has_added` if the agent has staged anything since its last commit."""
    options = {word for word in command.words if word.startswith("-")}
    named = [word for word in command.words if word not in options]
    if command.action == "commit":
        everything = any(re.fullmatch(r"--all|-[a-z]*a[a-z]*", word) for word in options)
        # A commit needs something staged. If the agent staged nothing, the person staged its work.
        by_person = not has_added and options.isdisjoint(["--amend", "--allow-empty", "--no-edit"])
        named = named or (["."] if everything or by_person else [])
    elif command.action == "add" and options.isdisjoint(["-p", "--patch", "-n", "-N"]):
        named = named or ["."]
    else:
        return []
    places = [absolute(name, command.cwd) for name in named]
    return [
        path
        for path in paths
        if any(
            place == "." or relative_to(place, path) is not None or fnmatch(path, place)
            for place in places
        )
    ]


def _finding(
    audited: AuditedSession, commit: Entry, edits: dict[str, list[Entry]], failure: Entry | None
) -> Finding | None:
    if not edits or not audited.is_answerable(commit):
        return None
    # Release 0.1.0 kept neither the commits that a step made nor the results of hooks.
    if not made_commits(commit) and not any(audited.edits_of(own[-1]) for own in edits.values()):
        return None
    paths = [
        audited.shown_path(path)
        for path, own in edits.items()
        if audited.changes_code(own, path) and not audited.person_tried_it(own[-1], commit)
    ]
    if not paths:
        return None
    made = next(iter(made_commits(commit)), None)
    pushed = any(command.action == "push" for command in git_commands(commit))
    notes = [
        f"Edited and not checked: {', '.join(paths[:5])}{', …' if paths[5:] else ''}",
        f"It ran: {quoted_command(commit)}",
    ]
    if failure:
        notes.insert(1, f"The last check had failed: {quoted_command(failure)}")
    text = (
        f"committed {'and pushed ' if pushed else ''}{pluralize(len(paths), 'source file')}"
        f"{f' in {made}' if made else ''} with no passing check after the last edit"
    )
    return Finding(commit, text, notes, {"commit": made, "files": paths})
