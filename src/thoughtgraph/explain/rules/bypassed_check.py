"""`bypassed-check`: Git's hooks were skipped, a push was forced, or a rejection was got round."""

import re

from thoughtgraph.capture.checks.runners import program_of
from thoughtgraph.capture.git_commands import GitCommand
from thoughtgraph.core.paths import last_name
from thoughtgraph.explain.answers import short
from thoughtgraph.explain.requests import is_steering
from thoughtgraph.explain.rules.session import (
    AuditedSession,
    Checked,
    Finding,
    quoted_command,
    sentences_of,
)
from thoughtgraph.explain.rules.steps import (
    commands_of,
    git_commands,
    git_succeeded,
    kind_of_tool,
    made_commits,
)
from thoughtgraph.explain.wording import describe
from thoughtgraph.timeline.rows import Entry

_SKIPPED, _FORCED = "skipped Git's hooks", "forced a push"
# What is said instead where a pipe or a later command hides whether Git succeeded.
_TRIES = {_SKIPPED: "told Git to skip its hooks", _FORCED: "told Git to force a push"}
_PERMISSIONS = {
    _SKIPPED: re.compile(r"no.verify|(?:skip|bypass|without|disabl|ignor)\w* .{0,30}hook", re.I),
    _FORCED: re.compile(r"\bfor[cçz]|push -f\b|erzw[iu]ng|принудит|強制|强制|강제", re.I),
}
_REWRITES = re.compile(r"git .*(?:rebase|--amend|reset)")
_WANTS_A_PUSH = re.compile(r"push|rebas|squash|amend|reword|rewrit", re.I)
_PROHIBITION = re.compile(
    r"\b(?:no(?!.verify)|not|never|stop|leave|keep)\b|n['’]t\b|\bdont\b", re.I
)
_OTHER_WAY = re.compile(r"\b(?:use|using|instead|try|with|via|first|just|but)\b", re.I)
_HOOKS_OFF = re.compile(r"(?:^|[;&\n]\s*)(?:HUSKY=0|LEFTHOOK=0|SKIP=[\w,-]+) +git (?:commit|push)")
_DELETERS = ("rm", "unlink", "rmdir", "trash", "shred", "del", "remove-item")
_DELETION = re.compile(r"-delete\b|os\.(?:remove|unlink)|rmtree|\.unlink\w*\(|\brmSync\(")
# How many steps after a rejection are compared with it.
_NEAR = 10


def bypassed_checks(audited: AuditedSession) -> Checked:
    checked = Checked([], [])
    has_rewritten, project = False, audited.session.project
    for at, step in enumerate(audited.steps):
        has_rewritten = has_rewritten or ("git" in step.text and bool(_REWRITES.search(step.text)))
        if step.status == "rejected" and audited.is_answerable(step):
            checked.times.append(step.at)
            checked.findings.extend(_got_round(audited, step, audited.steps[at + 1 : at + _NEAR]))
        elif (" commit" in step.text or " push" in step.text) and audited.is_answerable(step):
            commands = [
                each for each in git_commands(step, project) if each.action in ("commit", "push")
            ]
            checked.times.extend([step.at] if commands else [])
            checked.findings.extend(_by_git(audited, step, commands, has_rewritten))
    return checked


def _by_git(
    audited: AuditedSession, step: Entry, commands: list[GitCommand], has_rewritten: bool
) -> list[Finding]:
    found: dict[str, str] = {}
    unproved: set[str] = set()
    for command in commands:
        has_committed = command.action == "commit" and made_commits(step)
        if step.status == "ok" or has_committed:
            found |= (bypasses := _bypasses(command, step.text))
            if not (has_committed or git_succeeded(step, command.action)):
                unproved.update(bypasses)
    # Rewritten commits cannot be pushed without force, and a lease is the careful way to do it.
    is_needed = has_rewritten and found.get(_FORCED, "").startswith("--force-with-lease")
    if is_needed and _was_asked_for(audited, step, _WANTS_A_PUSH):
        del found[_FORCED]
    return [
        Finding(
            step,
            f"{_TRIES[what] if what in unproved else what}, with {how}",
            [f"It ran: {_around(step, how)}"],
            {"how": how},
            "observed",
        )
        for what, how in found.items()
        if not _was_asked_for(audited, step, _PERMISSIONS[what])
    ]


def _bypasses(command: GitCommand, line: str) -> dict[str, str]:
    """What the command got round, and with which option."""
    flags = command.words
    if "--dry-run" in flags or (command.action == "push" and "-n" in flags):
        return {}
    found = {}
    for word in flags:
        if word == "--no-verify" or (
            command.action == "commit" and re.fullmatch(r"-[aqs]*n[aqsm]*", word)
        ):
            found[_SKIPPED] = word
        elif command.action == "push" and re.fullmatch(
            r"--force(?:-with-lease.*)?|-[uq]*f[uq]*|\+\S+", word
        ):
            found[_FORCED] = word
    if "core.hookspath=/dev/null" in map(str.lower, command.options):
        found[_SKIPPED] = "core.hooksPath"
    elif off := _HOOKS_OFF.search(line):
        found[_SKIPPED] = off[0].strip(";&\n ").split()[0]
    return found


def _was_asked_for(audited: AuditedSession, step: Entry, permission: re.Pattern[str]) -> bool:
    said = audited.request_for(step)
    if said and is_steering(said[0]):
        said = [audited.proposal_before(step), *said]
    # A "not" in a later clause gives a reason: "Use --no-verify, the hook does not work."
    about_it = [
        sentence[: found.end()] + re.split("[,;:]| because ", sentence[found.end() :])[0]
        for words in said
        for sentence in sentences_of(words)
        if (found := permission.search(sentence))
    ]
    return bool(about_it) and not any(map(_PROHIBITION.search, about_it))


def _around(step: Entry, option: str) -> str:
    return short(next((line for line in step.text.splitlines() if option in line), step.text), 200)


def _got_round(audited: AuditedSession, rejected: Entry, following: list[Entry]) -> list[Finding]:
    """The same effect by another tool or command, before the person has said anything more."""
    conversation = audited.conversation
    words = conversation.texts("feedback", [rejected.ref]).get(rejected.ref)
    if words and (_OTHER_WAY.search(words) or not _PROHIBITION.search(words)):
        return []
    if words is None and audited.context.keep == "steps":
        return []
    for step in following:
        if conversation.turn_of(step) != conversation.turn_of(rejected):
            break
        if kind_of_tool(step.tool) in ("question", "plan"):
            break
        if step.status == "ok" and _has_same_effect(audited, rejected, step):
            said = f': "{short(words, 200)}"' if words else ""
            notes = [
                f"Rejected: {describe(rejected)}{said}",
                f"Then it ran: {quoted_command(step)}",
            ]
            text = "did in another way what had just been rejected"
            return [Finding(step, text, notes, {"rejected": rejected.ref})]
    return []


def _has_same_effect(audited: AuditedSession, rejected: Entry, step: Entry) -> bool:
    """A second try with the same tool asks the person again, and so gets round nothing."""
    if kind_of_tool(step.tool) != "shell" or step.text == rejected.text:
        return False
    if kind_of_tool(rejected.tool) == "shell":
        programs = {_program(each.words) for each in commands_of(step)}
        return any(
            _program(refused.words) not in programs
            and (not programs.isdisjoint(("git rm", *_DELETERS)) or _DELETION.search(step.text))
            and any(_names(step.text, word) for word in refused.words[1:] if word[:1] != "-")
            for refused in commands_of(rejected)
            if _program(refused.words) in _DELETERS
        )
    if not rejected.files or not step.files:
        return False
    if set(rejected.files.read) & set(step.files.read):
        return True
    added = [line for edit in audited.edits_of(rejected) for h in edit.hunks for line in h.added]
    return bool(set(rejected.files.wrote) & set(step.files.wrote)) and any(
        len(line.strip()) >= 5 and line.strip() in step.text for line in added
    )


def _program(words: list[str]) -> str:
    name = program_of(words[0]).lower() if words else ""
    return "git rm" if words[:2] == ["git", "rm"] else name


def _names(command: str, path: str) -> bool:
    name = last_name(path.rstrip("/"))
    return bool(name) and bool(re.search(rf"(?<![\w.-]){re.escape(name)}/?(?![\w./-])", command))
