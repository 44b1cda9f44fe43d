"""A session's thought graph: its entries as nodes, and the links between them with their basis."""

import re
from collections.abc import Sequence
from itertools import chain

import msgspec

from thoughtgraph.core.paths import last_name
from thoughtgraph.core.times import format_time
from thoughtgraph.decisions import tables
from thoughtgraph.decisions.records import Decision
from thoughtgraph.explain.answers import short
from thoughtgraph.explain.graph_links import Link, askings, deliberations, step_links
from thoughtgraph.explain.reliance import ENDED, fate_of, review_flags, title_of
from thoughtgraph.explain.session_reader import Change, SessionReader
from thoughtgraph.explain.step_kinds import kind_of, readable, tool_name
from thoughtgraph.explain.timeline import (
    CheckView,
    basis_of,
    entry_ids,
    files_of,
    is_of_a_vault,
    touches_by,
)
from thoughtgraph.ledger import Basis, Database
from thoughtgraph.timeline.facts import (
    ChoiceFacts,
    ContextFileFacts,
    InputFacts,
    RetrievalFacts,
    StepFacts,
    TraceFacts,
    VaultFacts,
)
from thoughtgraph.timeline.rows import Entry

# Nodes to a page.
WINDOW = 500
_FILES = 3
_RECORDS = 5
_UNITS = 8
_INPUTS = {
    "query": "Query",
    "guardrail": "Check",
    "lookup": "Lookup",
    "stats": "Figures",
    "reasoning": "Thought",
}
_CHOICES = {"question": "The person chose", "plan": "Plan approved", "rejection": "The person said"}
_LABELS = {"subagent": "Sub-agent", "interruption": "Interrupted", "rewind": "Rewound"}
_OUTCOME_TONES = {"success": "good", "partial": "warn", "failure": "bad", "abandoned": "bad"}


class FileNode(msgspec.Struct):
    """A file that a step wrote, or that a command seems to have read."""

    name: str
    action: str
    basis: Basis


class Node(msgspec.Struct, omit_defaults=True):
    """One entry of a session, in a line."""

    id: int
    kind: str
    at: str
    # What it is, in a word or two, and then what it is about.
    label: str
    text: str
    basis: Basis
    tone: str | None = None
    subagent: str | None = None
    # The sub-agent that a step started.
    spawned: str | None = None
    files: list[FileNode] = []
    turn: int = 0
    # For a step: its tool's short name, its kind from `step_kinds.kind_of`, and what came of it.
    name: str | None = None
    does: str | None = None
    status: str | None = None
    changes: list[Change] = []
    checks: list[CheckView] = []
    # The first line that an edit added or else removed, and the first line of a step's error.
    preview: str | None = None
    error: str | None = None
    # "withdrawn" or "corrected", if a record that the node gave has since been so.
    fate: str | None = None


class Graph(msgspec.Struct):
    """One page of a session's nodes, with their links."""

    nodes: list[Node]
    links: list[Link]
    offset: int
    total: int


def graph_of(
    reader: SessionReader, offset: int | None = 0, around: int | None = None, only: str = ""
) -> Graph:
    """The page at `offset`, or the latest if that is None, unless `around` is on another page."""
    entries, context = reader.entries, reader.context
    if only:
        matching = set(entry_ids(context.db, reader.session.id, only, context.viewer))
        entries = [entry for entry in entries if entry.id in matching]
    if offset is None or offset >= len(entries):
        offset = max(len(entries) - WINDOW, 0)
    place = next((index for index, entry in enumerate(entries) if entry.id == around), offset)
    if not offset <= place < offset + WINDOW:
        offset = max(min(place - WINDOW // 2, len(entries) - WINDOW), 0)
    graph = graph_of_entries(reader, entries[offset : offset + WINDOW])
    graph.offset, graph.total = offset, len(entries)
    return graph


def graph_of_entries(reader: SessionReader, entries: Sequence[Entry]) -> Graph:
    db = reader.context.db
    nodes = {entry.id: _node(reader, entry) for entry in entries}
    steps = [entry for entry in entries if entry.kind == "step"]
    for number, changes in reader.changes(steps).items():
        nodes[number].changes = changes
    editing = [step for step in steps if nodes[step.id].does == "edit"]
    for number, edits in reader.edits(editing).items():
        hunks = [hunk for edit in edits for hunk in edit.hunks]
        lines = chain(*(hunk.added for hunk in hunks), *(hunk.removed for hunk in hunks))
        nodes[number].preview = next((short(x) for x in lines if len(x.strip()) > 2), None)
    failed = [step for step in steps if nodes[step.id].tone == "bad"]
    errors = reader.conversation.texts("error", [step.ref for step in failed])
    for step in failed:
        error = re.sub("</?tool_use_error>", "", errors.get(step.ref, ""))
        first_line = error.strip().partition("\n")[0]
        nodes[step.id].error = short(reader.without_folder(first_line), 200) or None
    decisions = tables.by_seq(db, [entry.id for entry in entries if entry.kind == "decision"])
    for number, made in decisions.items():
        _mark_outcome(db, nodes[number], made)
    links = [*askings(entries), *deliberations(entries, decisions)]
    links += [link for own in step_links(reader, steps).values() for link in own]
    return Graph(list(nodes.values()), links, 0, len(entries))


def with_singulars(text: str) -> str:
    """The decision protocol's own wording has "1 results" and "1 violations"."""
    return re.sub(r"(?<=[( ]1 )(result|violation)s\b", r"\1", text)


def _node(reader: SessionReader, entry: Entry) -> Node:
    facts, db = entry.facts, reader.context.db
    node = Node(
        entry.id,
        entry.kind,
        format_time(entry.at),
        label=_LABELS.get(entry.kind, entry.kind.capitalize()),
        text=short(entry.text, 200),
        basis=basis_of(entry),
        tone="bad" if entry.status == "failed" or entry.kind == "prohibited" else None,
        subagent=entry.subagent,
        turn=reader.turns[entry.id],
    )
    match facts:
        case StepFacts():
            _describe_step(reader, node, entry, facts)
        case TraceFacts():
            verb = "given" if facts.loaded else "selected"
            node.label = f"{facts.selected:,} of {facts.selected + facts.skipped:,} {verb}"
            node.text = _selected(db, entry)
        case VaultFacts():
            node.label = facts.label
            node.text = ", ".join(each.title for each in facts.records[:_RECORDS]) or "nothing"
        case InputFacts():
            node.label = _INPUTS[facts.type]
            node.text = with_singulars(node.text.removeprefix("Queried ").removeprefix("Checked "))
        case ChoiceFacts():
            node.label = _CHOICES[facts.type]
            texts = {"plan": facts.question, "rejection": facts.answer}
            node.text = short(texts.get(facts.type, entry.text), 400)
        case ContextFileFacts():
            node.text = last_name(entry.text)
        case RetrievalFacts():
            node.label = f"{len(facts.documents):,} returned"
    if entry.kind in ("trace", "read"):
        records = [touch for touch in touches_by(entry) if touch.kind == "record"]
        fates = (fate_of(db, each.place, each.name, each.version) for each in records)
        node.fate = next((fate for fate in fates if fate in ENDED), None)
        node.tone = "warn" if node.fate else node.tone
    return node


def _describe_step(reader: SessionReader, node: Node, step: Entry, facts: StepFacts) -> None:
    node.label, node.basis = step.tool or "unknown", "observed"
    node.name, node.does, node.status = tool_name(node.label), kind_of(step), step.status
    node.spawned, node.files = step.spawned, _files(step)
    node.checks = [CheckView(each.kind, each.passed) for each in facts.checks or ()]
    node.text = short(reader.without_folder(readable(step.text)), 200)
    if node.does in ("read", "edit") and step.files:
        paths = step.files.wrote or step.files.read
        node.text = short(", ".join(map(reader.name_of, paths)), 200) or node.text
    if step.status == "rejected":
        node.tone = "warn"
    elif any(check.passed is False for check in node.checks):
        node.tone = "bad"


def _selected(db: Database, trace: Entry) -> str:
    names = trace.facts_as(TraceFacts).units[:_UNITS]
    if is_of_a_vault(trace):
        records = [touch for touch in touches_by(trace) if touch.kind == "record"][:_UNITS]
        names = [title_of(db, each.place, each.name, each.version) or each.name for each in records]
    return ", ".join(names) or "nothing was selected"


def _files(step: Entry) -> list[FileNode]:
    """The files to draw beside a step, written ones first.

    A file that a tool plainly read is left out, since the step's own text names it.
    """
    files = [each for each in files_of(step) if each.action == "wrote" or each.basis == "inferred"]
    files.sort(key=lambda each: each.action != "wrote")
    return [FileNode(last_name(each.path), each.action, each.basis) for each in files[:_FILES]]


def _mark_outcome(db: Database, node: Node, made: Decision) -> None:
    node.label = f"Decision · {made.outcome or 'not reviewed'}"
    if made.outcome:
        node.tone = _OUTCOME_TONES[made.outcome]
    elif made.blocks or review_flags(db, made):
        node.tone = "warn"
