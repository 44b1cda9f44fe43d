"""`why`: what an agent had been asked, given and refused before it did something."""

from collections.abc import Container
from typing import NamedTuple

from thoughtgraph.explain.answers import Answer, Fact, Section, short
from thoughtgraph.explain.conversation import Conversation
from thoughtgraph.explain.query_context import UNLIMITED, QueryContext, Use, ambiguous, one_record
from thoughtgraph.explain.reasons import Reasons
from thoughtgraph.explain.reliance import Version, reliances
from thoughtgraph.explain.timeline import READ_A_FILE, touches_by
from thoughtgraph.explain.why_line import (
    Written,
    edit_fact,
    is_gone,
    lines_named,
    origin_sentence,
    other_writers,
    who_wrote,
    written_by_nobody,
)
from thoughtgraph.explain.withheld import withheld_in
from thoughtgraph.explain.wording import describe, describe_in, entry_fact, review_notes, use_fact
from thoughtgraph.text.plural import pluralize
from thoughtgraph.text.redact import storable
from thoughtgraph.timeline.access_index import Touch
from thoughtgraph.timeline.rows import Entry

# How far it looks back, unless everything is asked for.
_READS = 400
_TRACES = 5
_CHANGES = 200
# How many it lists.
_MOST = 25
_MOST_BESIDE_SOURCES = 5
_MOST_WITHHELD = 10
_MOST_CHANGES = 5
_GONE = (
    "This is the last recorded edit, but the file here lacks its lines. The edit may be on another"
    " branch, or have been undone. `blame` shows who wrote today's lines."
)
_EARLIER = (
    "e.session = ? AND (e.rank < ? OR (e.rank = ? AND e.id < ?))"
    " ORDER BY e.rank DESC, e.id DESC LIMIT ?"
)


class _Subject(NamedTuple):
    entry: Entry
    # For a file or a record: what to call it, and its other changes.
    label: str = ""
    other_changes: tuple[Entry, ...] = ()
    path: str | None = None


class Account(NamedTuple):
    """What led up to a decision or a step, apart from documents."""

    checks: list[Fact]
    reported: list[Fact]


def why(context: QueryContext, name: str, *, everything: bool = False) -> Answer:
    """`name` is a decision, a step, a changed file or record, some lines, or commits."""
    name = storable(name)
    if (lines := lines_named(name)) and not context.by_ref(name, "step"):
        return why_lines(context, who_wrote(context, lines), everything=everything)
    subject = _subject(context, name, UNLIMITED if everything else _CHANGES)
    if subject is None:
        from thoughtgraph.explain.why_commit import names_commits, why_commits

        if names_commits(context, name):
            return why_commits(context, name, everything=everything)
        raise context.unknown(name, "decision, step, commit or changed file")
    entry, label, others, path = subject
    answer = why_entry(context, entry, label, everything=everything)
    if path and is_gone(context, entry, path):
        answer.summary = f"{_GONE} {answer.summary}"
    for title, entries in (
        ("Later edits whose result is not known", [each for each in others if each.at > entry.at]),
        ("Earlier changes", [each for each in others if each.at <= entry.at]),
    ):
        changes = [
            context.fact(each, f"{describe_in(context, each)} in session {context.name_of(each)}")
            for each in entries[: None if everything else _MOST_CHANGES]
        ]
        if changes:
            answer.sections.append(Section(title, changes, len(entries) - len(changes)))
    return answer


def why_entry(
    context: QueryContext, entry: Entry, label: str = "", *, everything: bool = False
) -> Answer:
    reasons = Reasons(context, entry, everything=everything)
    known, withheld = _had_before(context, entry, reasons, everything)
    account = _account_before(context, entry, UNLIMITED if everything else _READS)
    sections = reasons.sections()
    most = None if everything else _MOST
    # Where the sources are known, the rest of what it read matters less.
    most_known = most and (_MOST_BESIDE_SOURCES if reasons.has_sources else most)
    return Answer(
        f"Why {label or short(describe_in(context, entry), 70)}",
        f"{_whereabouts(context, entry)}. Before it, {pluralize(len(known), 'document')} had been"
        f" given or read, and {len(withheld.facts) + withheld.more:,} withheld."
        " That is what it had, not proof of what it used.",
        [
            Section("What happened", [entry_fact(context, entry), *reasons.asked()]),
            *sections,
            Section.of("Given or read before it", known, most_known),
            withheld,
            Section.of("Queries and checks", account.checks, most),
            Section.of("What the agent reported", account.reported, most),
        ],
    )


def why_lines(context: QueryContext, written: Written, *, everything: bool = False) -> Answer:
    """Fits one screen: what the agent had read but did not draw on is left to `--all`."""
    if (step := written.step) is None:
        return written_by_nobody(context, written)
    text = "\n".join(line.text for line in written.own)
    reasons = Reasons(context, step, written.own[0].path, text, everything=everything)
    known, withheld = _had_before(context, step, reasons, everything)
    account = _account_before(context, step, UNLIMITED if everything else _READS)
    summary = origin_sentence(context, written, reasons.conversation.turn_of(step))
    if known and not everything:
        summary += f" The agent had seen {pluralize(len(known), 'document')} (listed by --all)."
    most = None if everything else _MOST_BESIDE_SOURCES
    return Answer(
        f"Why {written.label}",
        summary,
        [
            Section("Asked", reasons.asked_with_background()),
            *reasons.sections(),
            Section.of("What the agent reported", account.reported, most),
            withheld,
            Section("The edit", [edit_fact(context, written)]),
            Section.of("The other lines", other_writers(context, written), most),
            Section("Given or read before it", known if everything else []),
            Section("Queries and checks", account.checks if everything else []),
        ],
    )


def _had_before(
    context: QueryContext, entry: Entry, reasons: Reasons, everything: bool
) -> tuple[list[Fact], Section]:
    """What the agent had been given or had read, and what the gates had withheld."""
    reach = UNLIMITED if everything else _READS
    # The main thread hears what its sub-agents found. They hear nothing of each other.
    before = _before_in_thread if entry.subagent else _before
    # Apart, so that a long run of steps cannot crowd out what was given at the start.
    steps = before(context, entry, READ_A_FILE, reach)
    given = before(context, entry, "e.kind IN ('trace', 'read', 'given', 'compaction')", reach)
    known = _known(context, entry, given + steps, reasons.conversation)
    if found := reasons.revisions.unrecorded_instructions(reasons.conversation.session):
        text = f"It was probably given {found.path}, which its host loads without recording that"
        about = {"file": found.path, "blob": found.blob, "commit": found.commit}
        known.append(Fact(text, "inferred", notes=[found.note()], about=about))
    traces = [each for each in given if each.kind == "trace"]
    if everything:
        return known, withheld_in(context, traces, None)
    return known, withheld_in(context, traces[:_TRACES], _MOST_WITHHELD)


def account_of(context: QueryContext, decision: Entry) -> Account:
    from thoughtgraph.explain.decisions import decision_at

    made = decision_at(context.db, decision.id, context.viewer)
    notes = [f"Recorded against the block {each['guardrailId']}." for each in made.blocks]
    notes += review_notes(context, made)
    state = f"confidence {made.confidence:g}, {made.outcome or 'not reviewed'}"
    itself = context.fact(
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


def _subject(context: QueryContext, name: str, reach: int) -> _Subject | None:
    """A whole id comes first, then a file, then the start of an id, and then a record."""
    found = _decisions_named(context, name) + context.by_ref(name, "step")
    found += context.by_ref(f"choice:{name}", "choice")
    exact = [each for each in found if each.ref in (name, f"decision:{name}", f"choice:{name}")]
    path = None if exact else context.file_named(name, ["wrote"])
    if path and (changes := context.file_uses(path, ["wrote"], reach)):
        return _last_change(context.shown_path(path), changes)._replace(path=path)
    found = exact or found
    if len(found) > 1:
        raise ambiguous(name, [f"{each.ref} (session {context.name_of(each)})" for each in found])
    if found:
        return _Subject(found[0])
    if records := context.records(name):
        record = one_record(name, records)
        if changes := context.uses("record", record.id, record.vault, ["wrote"], reach):
            return _last_change(f"record {record.id}", changes)
    if found := context.by_ref(name, "notice") or _by_hook_id(context, name):
        return _Subject(found[0])
    return None


def _by_hook_id(context: QueryContext, name: str) -> list[Entry]:
    """A step that a hook reported, and that has since taken its transcript's id."""
    found = context.entries("e.kind = 'step' AND e.facts LIKE ? LIMIT 50", f'%"hook_id":"{name}"%')
    return [entry for entry in found if entry.facts.hook_id == name]


def _decisions_named(context: QueryContext, name: str) -> list[Entry]:
    """CSTP's guides write `dec_` before an id, and an imported id may really have it."""
    found = context.by_ref(f"decision:{name}", "decision")
    if not found and name.startswith("dec_"):
        found = context.by_ref(f"decision:{name.removeprefix('dec_')}", "decision")
    return found


def _last_change(thing: str, changes: list[Use]) -> _Subject:
    """An edit whose result is not known may have changed nothing, so a confirmed one goes first."""
    entries = [use.entry for use in changes]
    last = next((each for each in entries if each.status != "unknown"), entries[0])
    return _Subject(last, f"{thing} was changed", tuple(e for e in entries if e is not last))


def _whereabouts(context: QueryContext, entry: Entry) -> str:
    session = context.session(entry.session)
    agent = (session and session.agent) or "An unnamed agent"
    project = f", in {session.project}" if session and session.project else ""
    return f"{agent}, in session {context.name_of(entry)}{project}"


def _before(context: QueryContext, entry: Entry, which: str, most: int) -> list[Entry]:
    """The earlier entries of the entry's session that meet a condition, the latest first."""
    place = (entry.session, entry.rank, entry.rank, entry.id)
    return context.entries(f"{which} AND {_EARLIER}", *place, most)


def _before_in_thread(context: QueryContext, entry: Entry, which: str, most: int) -> list[Entry]:
    """Like `_before`, but only in the main thread and in the entry's own sub-agent."""
    thread = "(e.subagent IS NULL OR e.subagent = ?)"
    place = (entry.subagent or "", entry.session, entry.rank, entry.rank, entry.id)
    return context.entries(f"{which} AND {thread} AND {_EARLIER}", *place, most)


def _known(
    context: QueryContext, entry: Entry, earlier: list[Entry], conversation: Conversation
) -> list[Fact]:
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
            fact = facts[key] = use_fact(context, Use(touch, each))
            if conversation.is_rewound(each, entry):
                fact.notes.append(
                    "That was in a turn which the person rewound, so it had left the context."
                )
            elif each.subagent in compacted:
                fact.notes.append("That was before a compaction.")
            if each.subagent != entry.subagent:
                thread = f"the sub-agent {each.subagent}" if each.subagent else "the main thread"
                fact.notes.append(f"That was in {thread}.")
    if entry.kind == "decision":
        facts |= _only_in_deliberation(context, entry, facts)
    return sorted(facts.values(), key=lambda fact: "step" in fact.about)


def _only_in_deliberation(
    context: QueryContext, decision: Entry, known: Container[Version]
) -> dict[Version, Fact]:
    """A decision keeps its inputs when their traces are pruned, or are in yesterday's session."""
    from thoughtgraph.explain.decisions import decision_at

    facts = {}
    for had, link in reliances(decision_at(context.db, decision.id, context.viewer)):
        if had not in known:
            touch = Touch(had.name, had.kind, had.place, decision.id, "deliberated", had.version)
            facts[had] = use_fact(context, Use(touch, decision))
            facts[had].basis = link
    return facts


def _account_before(context: QueryContext, entry: Entry, reach: int) -> Account:
    """What led up to a decision.

    For a step, the last decision's account and all consulted since.
    """
    if entry.kind == "decision":
        return account_of(context, entry)
    since = Account([], [])
    for each in _before_in_thread(context, entry, "e.kind IN ('input', 'decision')", reach):
        if each.kind == "decision":
            own = account_of(context, each)
            return Account(since.checks + own.checks, own.reported + since.reported)
        if each.input_type == "reasoning":
            since.reported.append(context.fact(each, f"Thought: {short(each.text, 400)}"))
        else:
            tone = "bad" if each.status == "failed" else None
            since.checks.append(context.fact(each, each.text, tone=tone))
    return since
