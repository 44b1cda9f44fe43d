"""A session's thought graph: its entries as nodes, and the links between them with their basis."""

from collections.abc import Iterator
from typing import Literal

import msgspec

from thoughtgraph.core.times import format_time
from thoughtgraph.decisions import tables
from thoughtgraph.decisions.records import Decision
from thoughtgraph.explain.answers import short
from thoughtgraph.explain.query_context import QueryContext
from thoughtgraph.explain.reliance import ENDED, fate_of, review_flags
from thoughtgraph.explain.timeline import basis_of, entry_ids, files_of, is_of_a_vault
from thoughtgraph.ledger import Basis, Database
from thoughtgraph.text.plural import pluralize
from thoughtgraph.timeline.access_index import last_name
from thoughtgraph.timeline.facts import (
    ContextFileFacts,
    InputFacts,
    RetrievalFacts,
    StepFacts,
    TraceFacts,
    VaultFacts,
)
from thoughtgraph.timeline.rows import Entry, Session

# Nodes to a page.
WINDOW = 200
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
_OUTCOME_TONES = {"success": "good", "partial": "warn", "failure": "bad", "abandoned": "bad"}


class FileNode(msgspec.Struct):
    name: str
    action: str
    basis: Basis


class Node(msgspec.Struct, omit_defaults=True):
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


class Link(msgspec.Struct):
    # None for a node that is not on this page.
    source: int | None
    target: int
    kind: Literal["asked", "deliberation"]
    basis: Basis


class Graph(msgspec.Struct):
    nodes: list[Node]
    links: list[Link]
    offset: int
    total: int


def graph_of(
    context: QueryContext,
    session: Session,
    offset: int = 0,
    around: int | None = None,
    only: str = "",
) -> Graph:
    """The page that has the node `around`, or else the one at `offset`."""
    db = context.db
    numbers = entry_ids(db, session.id, only, context.viewer)
    if around is not None and around in numbers:
        offset = _start_of_page(numbers.index(around))
    elif offset >= len(numbers):
        offset = _start_of_page(max(len(numbers) - 1, 0))
    entries = list(context.by_ids(numbers[offset : offset + WINDOW]).values())
    nodes = {entry.id: _node(db, entry, session.project) for entry in entries}
    decisions = tables.by_seq(db, [entry.id for entry in entries if entry.kind == "decision"])
    for number, made in decisions.items():
        _mark_outcome(db, nodes[number], made)
    links = [*_askings(entries), *_deliberations(entries, decisions)]
    return Graph(list(nodes.values()), links, offset, len(numbers))


def _start_of_page(index: int) -> int:
    return index - index % WINDOW


def _node(db: Database, entry: Entry, project: str | None) -> Node:
    facts = entry.facts
    node = Node(
        entry.id,
        entry.kind,
        format_time(entry.at),
        label=entry.kind.capitalize(),
        text=short(entry.text, 200),
        basis=basis_of(entry),
        tone="bad" if entry.status == "failed" or entry.kind == "prohibited" else None,
        subagent=entry.subagent,
    )
    match facts:
        case StepFacts():
            node.label = entry.tool or "unknown"
            node.basis = "observed"
            node.spawned = entry.spawned
            node.files = _files(entry)
            if project:
                node.text = node.text.replace(f"{project}/", "")
        case TraceFacts():
            verb = "given" if facts.loaded else "selected"
            node.label = f"{facts.selected:,} of {facts.selected + facts.skipped:,} {verb}"
            node.text = _selected(entry)
        case VaultFacts():
            records = facts.records[:_RECORDS]
            node.label = facts.label
            node.text = ", ".join(each.title for each in records) or "nothing"
            fates = (fate_of(db, facts.vault, r.id, str(r.revision)) for r in records)
            if entry.kind == "read" and any(fate in ENDED for fate in fates):
                node.tone = "warn"
        case InputFacts():
            node.label = _INPUTS[facts.type]
            node.text = node.text.removeprefix("Queried ").removeprefix("Checked ")
        case ContextFileFacts():
            node.text = last_name(entry.text)
        case RetrievalFacts():
            node.label = f"{len(facts.documents):,} returned"
        case _ if entry.kind == "subagent":
            node.label = "Sub-agent"
    return node


def _selected(trace: Entry) -> str:
    units = trace.facts_as(TraceFacts).units
    if not units:
        return "nothing was selected"
    if is_of_a_vault(trace):  # The ids of records mean nothing to a reader.
        return f"{pluralize(len(units), 'record')} of the vault"
    return ", ".join(units[:_UNITS])


def _files(step: Entry) -> list[FileNode]:
    """Those written come first. One that a tool plainly read is in the step's own text."""
    files = [each for each in files_of(step) if each.action == "wrote" or each.basis == "inferred"]
    files.sort(key=lambda each: each.action != "wrote")
    return [FileNode(last_name(each.path), each.action, each.basis) for each in files[:_FILES]]


def _mark_outcome(db: Database, node: Node, made: Decision) -> None:
    node.label = f"Decision · {made.outcome or 'not reviewed'}"
    if made.outcome:
        node.tone = _OUTCOME_TONES[made.outcome]
    elif made.blocks or review_flags(db, made):
        node.tone = "warn"


def _askings(entries: list[Entry]) -> Iterator[Link]:
    steps = {entry.ref: entry.id for entry in entries if entry.kind == "step" and entry.ref}
    for entry in entries:
        guessed = entry.facts.inferred_call
        if (call := guessed or entry.asked_by) in steps:
            yield Link(steps[call], entry.id, "asked", "inferred" if guessed else "observed")


def _deliberations(entries: list[Entry], decisions: dict[int, Decision]) -> Iterator[Link]:
    # An input's id is a letter, a dash, and the start of its entry's.
    inputs = {e.ref[:8]: e.id for e in entries if e.ref and e.kind in ("trace", "read", "input")}
    for number, made in decisions.items():
        for each in made.tracked_inputs:
            yield Link(inputs.get(each["id"][2:]), number, "deliberation", each["basis"])
