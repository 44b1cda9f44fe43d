"""`why`: what an agent had been asked, given and refused before it did something."""

from collections.abc import Container
from typing import NamedTuple

from thoughtgraph.explain.answers import Answer, Fact, Section, short
from thoughtgraph.explain.decisions import decision_at
from thoughtgraph.explain.query_context import UNLIMITED, Inquiry, Use, ambiguous, one_record
from thoughtgraph.explain.reliance import Version, reliances
from thoughtgraph.explain.timeline import READ_A_FILE, touches_by
from thoughtgraph.explain.withheld import withheld_in
from thoughtgraph.explain.wording import describe, entry_fact, review_notes, use_fact
from thoughtgraph.text.plural import counted
from thoughtgraph.text.redact import storable
from thoughtgraph.timeline.access_index import Touch
from thoughtgraph.timeline.rows import Entry

# How far it looks back, unless everything is asked for.
_READS = 400
_TRACES = 5
_CHANGES = 200
# How many it lists.
_MOST = 25
_MOST_WITHHELD = 10
_MOST_CHANGES = 5
_EARLIER = (
    "e.session = ? AND (e.rank < ? OR (e.rank = ? AND e.id < ?))"
    " ORDER BY e.rank DESC, e.id DESC LIMIT ?"
)


class _Subject(NamedTuple):
    entry: Entry
    # For a file or a record: what to call it, and the changes to it before this one.
    label: str = ""
    earlier_changes: tuple[Entry, ...] = ()


class Account(NamedTuple):
    """What led up to a decision or a step, apart from documents."""

    checks: list[Fact]
    reported: list[Fact]


def why(inquiry: Inquiry, name: str, *, everything: bool = False) -> Answer:
    entry, label, earlier = _subject(inquiry, storable(name), UNLIMITED if everything else _CHANGES)
    answer = why_entry(inquiry, entry, label, everything=everything)
    changes = [
        inquiry.fact(each, f"{describe(each)} in session {inquiry.name_of(each)}")
        for each in earlier[: None if everything else _MOST_CHANGES]
    ]
    if changes:
        answer.sections.append(Section("Earlier changes", changes, len(earlier) - len(changes)))
    return answer


def why_entry(
    inquiry: Inquiry, entry: Entry, label: str = "", *, everything: bool = False
) -> Answer:
    reach = UNLIMITED if everything else _READS
    # The main thread hears what its sub-agents found. They hear nothing of each other.
    before = _before_in_thread if entry.subagent else _before
    # Apart, so that a long run of steps cannot crowd out what was given at the start.
    steps = before(inquiry, entry, READ_A_FILE, reach)
    given = before(inquiry, entry, "e.kind IN ('trace', 'read', 'given', 'compaction')", reach)
    known = _known(inquiry, entry, given + steps)
    traces = [each for each in given if each.kind == "trace"]
    if everything:
        withheld = withheld_in(inquiry, traces, None)
    else:
        withheld = withheld_in(inquiry, traces[:_TRACES], _MOST_WITHHELD)
    happened = [entry_fact(inquiry, entry)] + [
        inquiry.fact(prompt, f"The prompt was: {prompt.text}")
        for prompt in _before_in_thread(inquiry, entry, "e.kind = 'prompt'", 1)
    ]
    account = _account_before(inquiry, entry, reach)
    most = None if everything else _MOST
    return Answer(
        f"Why {label or short(describe(entry), 70)}",
        f"{_whereabouts(inquiry, entry)}. Before it, {counted(len(known), 'document')} had been"
        f" given or read, and {len(withheld.facts) + withheld.more:,} withheld."
        " That is what it had, not proof of what it used.",
        [
            Section("What happened", happened),
            Section.of("Given or read before it", known, most),
            withheld,
            Section.of("Queries and checks", account.checks, most),
            Section.of("What the agent reported", account.reported, most),
        ],
    )


def account_of(inquiry: Inquiry, decision: Entry) -> Account:
    made = decision_at(inquiry.db, decision.id, inquiry.viewer)
    notes = [f"Recorded against the block {each['guardrailId']}." for each in made.blocks]
    notes += review_notes(inquiry, made)
    state = f"confidence {made.confidence:g}, {made.outcome or 'not reviewed'}"
    itself = inquiry.fact(
        decision, f"{describe(decision)} ({state})", tone="warn" if notes else None, notes=notes
    )
    checks, said = [], []
    for each in made.deliberation.inputs if made.deliberation else ():
        if each["text"] and each["type"] not in ("trace", "read", "reasoning"):
            fired = [f"{rule['guardrailId']}: {rule['message']}" for rule in each.get("fired", ())]
            tone = "bad" if each.get("allowed") is False else None
            checks.append(Fact(each["text"], each["basis"], None, tone, fired, itself.about))
    for step in made.deliberation.steps if made.deliberation else ():
        if step["thought"] and step["basis"] == "reported":
            lead = "Thought afterwards" if step.get("after_decision") else "Thought"
            said.append(f"{lead}: {step['thought']}")
    said += [f"Reason ({reason.type}): {reason.text}" for reason in made.reasons]
    reported = [Fact(short(text, 400), "reported", about=itself.about) for text in said]
    return Account(checks, [itself, *reported])


def _subject(inquiry: Inquiry, name: str, reach: int) -> _Subject:
    """A whole id comes first, then a file, then the start of an id, and then a record."""
    found = _decisions_named(inquiry, name) + inquiry.by_ref(name, "step")
    exact = [each for each in found if each.ref in (name, f"decision:{name}")]
    path = None if exact else inquiry.file_named(name, ["wrote"])
    if path and (changes := inquiry.file_uses(path, ["wrote"], reach)):
        return _last_change(path, changes)
    found = exact or found
    if len(found) > 1:
        raise ambiguous(name, [f"{each.ref} (session {inquiry.name_of(each)})" for each in found])
    if found:
        return _Subject(found[0])
    if records := inquiry.records(name):
        record = one_record(name, records)
        if changes := inquiry.uses("record", record.id, record.vault, ["wrote"], reach):
            return _last_change(f"record {record.id}", changes)
    raise inquiry.unknown(name, "decision, step or changed file")


def _decisions_named(inquiry: Inquiry, name: str) -> list[Entry]:
    """CSTP's guides write `dec_` before an id, and an imported id may really have it."""
    found = inquiry.by_ref(f"decision:{name}", "decision")
    if not found and name.startswith("dec_"):
        found = inquiry.by_ref(f"decision:{name.removeprefix('dec_')}", "decision")
    return found


def _last_change(thing: str, changes: list[Use]) -> _Subject:
    last, *earlier = (use.entry for use in changes)
    return _Subject(last, f"{thing} was changed", tuple(earlier))


def _whereabouts(inquiry: Inquiry, entry: Entry) -> str:
    session = inquiry.session(entry.session)
    agent = (session and session.agent) or "An unnamed agent"
    project = f", in {session.project}" if session and session.project else ""
    return f"{agent}, in session {inquiry.name_of(entry)}{project}"


def _before(inquiry: Inquiry, entry: Entry, which: str, most: int) -> list[Entry]:
    """In its session, the latest first."""
    place = (entry.session, entry.rank, entry.rank, entry.id)
    return inquiry.entries(f"{which} AND {_EARLIER}", *place, most)


def _before_in_thread(inquiry: Inquiry, entry: Entry, which: str, most: int) -> list[Entry]:
    """In the main thread or its own."""
    thread = "(e.subagent IS NULL OR e.subagent = ?)"
    place = (entry.subagent or "", entry.session, entry.rank, entry.rank, entry.id)
    return inquiry.entries(f"{which} AND {thread} AND {_EARLIER}", *place, most)


def _known(inquiry: Inquiry, entry: Entry, earlier: list[Entry]) -> list[Fact]:
    """What came through the gates or the vault first, then files, each with the latest first."""
    facts: dict[Version, Fact] = {}
    actions: dict[Version, str] = {}
    compacted: set[str | None] = set()
    for each in sorted(earlier, key=lambda each: (each.rank, each.id), reverse=True):
        if each.kind == "compaction":
            compacted.add(each.subagent)
        for touch in touches_by(each):
            key = Version.of(touch)
            is_a_units_file = touch.kind == "file" and each.kind == "trace"
            if is_a_units_file or touch.action in ("wrote", "listed"):
                continue
            # A search shows only a snippet, so an earlier reading of the whole says more.
            if key in actions and (actions[key] != "found" or touch.action == "found"):
                continue
            actions[key] = touch.action
            fact = facts[key] = use_fact(inquiry, Use(touch, each))
            if each.subagent in compacted:
                fact.notes.append("That was before a compaction.")
            if each.subagent != entry.subagent:
                thread = f"the sub-agent {each.subagent}" if each.subagent else "the main thread"
                fact.notes.append(f"That was in {thread}.")
    if entry.kind == "decision":
        facts |= _only_in_deliberation(inquiry, entry, facts)
    return sorted(facts.values(), key=lambda fact: "step" in fact.about)


def _only_in_deliberation(
    inquiry: Inquiry, decision: Entry, known: Container[Version]
) -> dict[Version, Fact]:
    """A decision keeps its inputs when their traces are pruned, or are in yesterday's session."""
    facts = {}
    for had, link in reliances(decision_at(inquiry.db, decision.id, inquiry.viewer)):
        if had not in known:
            touch = Touch(had.name, had.kind, had.place, decision.id, "deliberated", had.version)
            facts[had] = use_fact(inquiry, Use(touch, decision))
            facts[had].basis = link
    return facts


def _account_before(inquiry: Inquiry, entry: Entry, reach: int) -> Account:
    """For a step: that of the last decision before it, and whatever was consulted since."""
    if entry.kind == "decision":
        return account_of(inquiry, entry)
    since = Account([], [])
    for each in _before_in_thread(inquiry, entry, "e.kind IN ('input', 'decision')", reach):
        if each.kind == "decision":
            own = account_of(inquiry, each)
            return Account(since.checks + own.checks, own.reported + since.reported)
        if each.facts["type"] == "reasoning":
            since.reported.append(inquiry.fact(each, f"Thought: {short(each.text, 400)}"))
        else:
            tone = "bad" if each.status == "failed" else None
            since.checks.append(inquiry.fact(each, each.text, tone=tone))
    return since
