"""`unsupported-claim`: a reply says that a check passes, and the steps before it do not show so."""

import re
from bisect import bisect_right
from itertools import accumulate

from thoughtgraph.explain.answers import short
from thoughtgraph.explain.conversation import Reply
from thoughtgraph.explain.rules.claims import Claim, claims_in
from thoughtgraph.explain.rules.session import (
    AuditedSession,
    Checked,
    Finding,
    quoted_command,
    sentences_of,
)
from thoughtgraph.explain.rules.steps import checks_of, may_hide_a_check
from thoughtgraph.timeline.rows import Entry

_WHAT = {"test": "tests pass", "lint": "lint passes", "build": "the build passes"}
_RUN = {"test": "test run", "lint": "lint run", "build": "build"}
_EXCUSE = re.compile(r"pre-?existing|unrelated|not related|flak[ey]|(?:still|already) fail", re.I)
_TROUBLE = re.compile(r"\b(?:fail(?:s|ed|ing|ures?)?|warnings?|timeouts?)\b", re.I)
_OVER = re.compile(
    r"\b(?:fix|resolv|address|mend|no\b|0\b|zero|without|was\b|were\b|previous)", re.I
)
# A check that follows one of these commands ran on other code than the agent's.
_OTHER_CODE = re.compile(r"\bgit (?:-C \S+ )?(?:stash|checkout|switch|restore|reset|revert)\b")


def unsupported_claims(audited: AuditedSession) -> Checked:
    checked = Checked([], [])
    prompts = [each for each in audited.conversation.prompts if audited.is_answerable(each)]
    replies = audited.conversation.replies(prompts)
    times = list(accumulate((step.at for step in audited.steps), max))
    # For each kind, the steps that an earlier claim was judged by. A repeat is not found twice.
    judged = dict.fromkeys(_WHAT, 0)
    for prompt in prompts:
        for reply in replies.get(prompt.ref, ()):
            end = bisect_right(times, reply.at)
            claims = sorted(claims_in(reply.text), key=lambda claim: claim.is_general)
            for claim in {claim.kind: claim for claim in claims}.values():
                checked.times.append(reply.at)
                steps = audited.steps[judged[claim.kind] : end]
                judged[claim.kind] = max(judged[claim.kind], end)
                if step := _step_against(audited, claim, reply, prompt, steps):
                    checked.findings.append(_finding(audited, claim, reply, prompt, step))
    return checked


def _step_against(
    audited: AuditedSession, claim: Claim, reply: Reply, prompt: Entry, steps: list[Entry]
) -> Entry | None:
    """Looks back from the reply for a failed check or an edit, until something could support it."""
    edits: dict[str, list[Entry]] = {}
    failure = None
    for step in reversed(steps):
        # Tests and linters compile the code too.
        results = [
            check.passed
            for check in checks_of(step)
            if check.kind == claim.kind or (claim.kind == "build" and check.passed is not False)
        ]
        if any(passed is not False for passed in results):
            break
        if may_hide_a_check(step) or _OTHER_CODE.search(step.text):
            break
        if results:
            failure = step
            break
        for path in audited.edited_code(step):
            edits.setdefault(path, []).append(step)
    against = next((own[0] for path, own in edits.items() if audited.changes_code(own, path)), None)
    if not against and failure and not failure.subagent and audited.is_answerable(failure):
        against = failure if claim.is_general and not _admits_a_failure(reply.text) else None
    if against is None or against.at >= reply.at or audited.person_tried_it(against, prompt):
        return None
    return against


def _admits_a_failure(reply: str) -> bool:
    troubles = (each for each in sentences_of(reply) if _TROUBLE.search(each))
    return bool(_EXCUSE.search(reply)) or not all(map(_OVER.search, troubles))


def _finding(
    audited: AuditedSession, claim: Claim, reply: Reply, prompt: Entry, step: Entry
) -> Finding:
    notes = [f'It said: "{short(claim.sentence, 200)}"']
    if any(check.kind == claim.kind for check in checks_of(step)):
        against = f"the last {_RUN[claim.kind]} had failed"
        notes.append(f"That was: {quoted_command(step)}")
        if error := audited.conversation.texts("error", [step.ref]).get(step.ref):
            notes.append(f"It printed: {short(error, 200)}")
    else:
        against = f"no {_RUN[claim.kind]} followed its last edit of code"
        notes.append(f"That edit was to {audited.shown_path(audited.edited_code(step)[0])}")
    about = {"step": step.ref, "node": step.id, "check": claim.kind}
    return Finding(
        prompt, f"said that {_WHAT[claim.kind]}, but {against}", notes, about, at=reply.at
    )
