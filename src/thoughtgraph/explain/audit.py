"""`audit`: sets what agents said against what they did, and finds what went round a rule."""

import json
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from hashlib import sha256
from typing import Any, NamedTuple

from thoughtgraph.core.settings import Requirement
from thoughtgraph.core.times import format_time, parse_time
from thoughtgraph.explain.answers import Answer, Fact, Section
from thoughtgraph.explain.direct_reads import direct_reads
from thoughtgraph.explain.query_context import QueryContext
from thoughtgraph.explain.rules import governance
from thoughtgraph.explain.rules.bypassed_check import bypassed_checks
from thoughtgraph.explain.rules.dismissals import dismissed
from thoughtgraph.explain.rules.sensitive_read import sensitive_reads
from thoughtgraph.explain.rules.session import AuditedSession, Checked, Finding
from thoughtgraph.explain.rules.unread_guide import Guide, unread_guides
from thoughtgraph.explain.rules.unsupported_claim import unsupported_claims
from thoughtgraph.explain.rules.untested_commit import untested_commits
from thoughtgraph.explain.rules.weakened_test import weakened_tests
from thoughtgraph.explain.scope import WHOLE_HISTORY, Scope, short_name
from thoughtgraph.text.plural import pluralize
from thoughtgraph.timeline.rows import Session

# The title of each rule's findings. One of these always sets the exit status.
GOVERNANCE_RULES = {
    "withheld-read": "Read although a gate withheld it",
    "stale-knowledge": "Used knowledge that has since been withdrawn or corrected",
    "blocked-decision": "Decided against a block",
    "prohibited-attempt": "Prohibited attempts",
    "skipped-workflow": "Skipped the required workflow",
}
# The title of each rule's findings, and the things that the rule looks at.
HISTORY_RULES = {
    "unsupported-claim": ("Said that a check passed, without support", "claim"),
    "weakened-test": ("Weakened a failing test", "failed test run"),
    "bypassed-check": ("Bypassed a check", "rejection or Git command"),
    "sensitive-read": ("Read a file of secrets", "file read"),
    "unread-guide": ("Changed a file without reading its guide", "governed edit"),
    "untested-commit": ("Committed without a passing check", "commit"),
}
RULES = (*GOVERNANCE_RULES, *HISTORY_RULES)

# The ids that tell a finding from any other, in every copy of the ledger.
_IDENTITY = ("session", "step", "trace", "decision", "record", "unit", "file", "check", "how")


class _Result(NamedTuple):
    """What one rule made of one session: when it looked, and its findings with their times."""

    times: list[int]
    findings: list[tuple[int, Fact]]


# By a session's id and a rule: the state of the session that the result holds for, and the result.
AuditCache = dict[tuple[int, str], tuple[object, _Result]]


@dataclass(frozen=True)
class AuditOptions:
    """Which rules run, over what, and how their findings count."""

    scope: Scope = WHOLE_HISTORY
    rules: Collection[str] = RULES
    guides: tuple[Guide, ...] = ()
    # Whether a finding of a history rule makes the answer not `ok`.
    strict: bool = False
    # Whether to list the dismissed findings as well.
    with_dismissed: bool = False


def audit(
    context: QueryContext,
    workflow: Sequence[Requirement],
    session: int | None = None,
    most: int | None = None,
    options: AuditOptions = AuditOptions(),
    cache: AuditCache | None = None,
) -> Answer:
    """`most` limits each section. With a `cache`, only sessions that changed are read again."""
    sessions = [each for each in options.scope.sessions_of(context) if session in (None, each.id)]
    found = _by_governance_rules(context, workflow, session, options)
    checked = dict.fromkeys((rule for rule in HISTORY_RULES if rule in options.rules), 0)
    dated: dict[str, list[tuple[int, Fact]]] = {rule: [] for rule in checked}
    for name, rule, result in _results(context, sessions, options, {} if cache is None else cache):
        checked[rule] += sum(options.scope.includes(name, at) for at in result.times)
        dated[rule] += [pair for pair in result.findings if options.scope.includes(name, pair[0])]
    for rule, pairs in dated.items():
        found[rule] = [fact for _, fact in sorted(pairs, key=lambda pair: -pair[0])]

    reasons = dismissed(context.db)
    set_aside = [f for facts in found.values() for f in facts if f.about["finding"] in reasons]
    for facts in found.values():
        facts[:] = [fact for fact in facts if fact.about["finding"] not in reasons]
    titles = GOVERNANCE_RULES | {rule: title for rule, (title, _) in HISTORY_RULES.items()}
    sections = [Section.of(titles[rule], facts, most) for rule, facts in found.items()]
    if options.with_dismissed:
        sections.append(Section("Dismissed", [_as_dismissed(f, reasons) for f in set_aside]))
    counts = {rule: len(facts) for rule, facts in found.items()}
    figures: dict[str, Any] = {
        "findings": sum(counts.values()),
        "by_rule": counts,
        "checked": checked,
        "sessions": len(sessions),
        "dismissed": len(set_aside),
        "off": [rule for rule in RULES if rule not in options.rules],
    }
    failing = [rule for rule in counts if options.strict or rule in GOVERNANCE_RULES]
    summary = _summary(context, figures, sessions, options)
    return Answer("Audit", summary, sections, not any(map(counts.get, failing)), figures)


def _by_governance_rules(
    context: QueryContext,
    workflow: Sequence[Requirement],
    session: int | None,
    options: AuditOptions,
) -> dict[str, list[Fact]]:
    """The findings of the governance rules, in every repository unless the asker named one."""
    scope = options.scope
    if scope.is_implied:
        scope = Scope(None, scope.since, scope.until)
    searches: dict[str, Iterable[Fact]] = {
        "withheld-read": direct_reads(context, session),
        "stale-knowledge": governance.stale_uses(context, session),
        "blocked-decision": governance.blocked_decisions(context, session),
        "prohibited-attempt": governance.prohibited_attempts(context, session),
        "skipped-workflow": governance.skipped_workflow(context, workflow, session),
    }
    return {
        rule: [
            _marked(fact, rule, "bad")
            for fact in search
            if scope.includes(fact.about.get("session", ""), parse_time(fact.at) or 0)
        ]
        for rule, search in searches.items()
        if rule in options.rules
    }


def _results(
    context: QueryContext, sessions: list[Session], options: AuditOptions, cache: AuditCache
) -> Iterator[tuple[str, str, _Result]]:
    """Each session's name, with each rule and its result."""
    checks: dict[str, Callable[[AuditedSession], Checked]] = {
        "unsupported-claim": unsupported_claims,
        "weakened-test": weakened_tests,
        "bypassed-check": bypassed_checks,
        "sensitive-read": sensitive_reads,
        "unread-guide": partial(unread_guides, guides=options.guides),
        "untested-commit": untested_commits,
    }
    erased = context.db.value("SELECT max(seq) FROM forgotten")
    for session in sessions:
        audited = AuditedSession(context, session)
        last = context.db.value("SELECT max(seq) FROM events WHERE session = ?", session.name)
        state = (session, last, erased, context.viewer, context.keep, options.guides)
        for rule in (rule for rule in checks if rule in options.rules):
            known = cache.get((session.id, rule))
            if known is None or known[0] != state:
                times, findings = checks[rule](audited)
                facts = [(f.at or f.entry.at, _fact(audited, f, rule)) for f in findings]
                known = cache[session.id, rule] = state, _Result(times, facts)
            yield session.name, rule, known[1]


def _fact(audited: AuditedSession, finding: Finding, rule: str) -> Fact:
    turn = audited.conversation.turn_of(finding.entry)
    where = f"Session {short_name(audited.session.name)}" + (f", turn {turn}," if turn else "")
    fact = audited.context.fact(
        finding.entry,
        f"{where} {finding.text}",
        finding.basis,
        notes=finding.notes,
        turn=turn,
        **finding.about,
    )
    fact.at = format_time(finding.at or finding.entry.at)
    _marked(fact, rule, "warn")
    fact.notes.append(f"Finding {fact.about['finding']}, step {fact.about.get('step', 'unknown')}")
    return fact


def _marked(fact: Fact, rule: str, tone: str) -> Fact:
    identity = [rule, *map(fact.about.get, _IDENTITY)]
    if not {"step", "trace", "decision"} & fact.about.keys():
        identity += [fact.at, fact.text]
    fact.about["finding"] = sha256(json.dumps(identity).encode()).hexdigest()[:10]
    fact.rule, fact.tone = rule, tone
    return fact


def _as_dismissed(fact: Fact, reasons: dict[str, str]) -> Fact:
    reason = reasons[fact.about["finding"]]
    notes, about = [*fact.notes, f"Dismissed: {reason}"], fact.about | {"dismissed": reason}
    return Fact(fact.text, fact.basis, fact.at, None, notes, about, fact.rule)


def _summary(
    context: QueryContext, figures: dict[str, Any], sessions: list[Session], options: AuditOptions
) -> str:
    total, scope = figures["findings"], options.scope
    parts = [f"{pluralize(total, 'finding')}." if total else "Nothing was found."]
    looked_at = [
        pluralize(count, HISTORY_RULES[rule][1])
        for rule, count in figures["checked"].items()
        if count
    ]
    where = f" of {scope.repository}" if scope.repository else ""
    counted = f": {', '.join(looked_at)}" if looked_at else ""
    parts.append(f"Checked {pluralize(len(sessions), 'session')}{where}{counted}.")
    if unread := sum("transcript" not in session.sources for session in sessions):
        parts.append(
            f"Claims, commits and tests were not checked in {unread:,} with no transcript."
        )
    if context.keep == "steps":
        parts.append("Replies and edits are not kept. Run: thoughtgraph import --keep conversation")
    if figures["dismissed"]:
        parts.append(f"{figures['dismissed']:,} dismissed.")
    if figures["off"]:
        parts.append(f"Off: {', '.join(figures['off'])}.")
    return " ".join(parts)
