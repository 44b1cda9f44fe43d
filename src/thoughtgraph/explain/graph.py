"""A session's thought graph: its entries as nodes, and the links between them with their basis."""

from typing import Literal

import msgspec

from thoughtgraph.capture.entries import Entry, Session
from thoughtgraph.capture.touches import last_name
from thoughtgraph.decisions import tables
from thoughtgraph.explain.answers import short
from thoughtgraph.explain.decisions import fate_of, review_flags
from thoughtgraph.explain.inquiry import Inquiry
from thoughtgraph.explain.timeline import basis_of, entry_ids
from thoughtgraph.ledger import Basis, Database
from thoughtgraph.times import format_time

# Nodes to a page.
WINDOW = 200
_FILES = 3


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
    # None for a node on an earlier page.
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
    inquiry: Inquiry, session: Session, offset: int = 0, around: int | None = None, only: str = ""
) -> Graph:
    """The page that has the node `around`, or else the one at `offset`."""
    numbers = entry_ids(inquiry.db, session.id, only)
    if around in numbers:
        offset = numbers.index(around or 0) // WINDOW * WINDOW
    elif offset >= len(numbers):
        offset = max(len(numbers) - 1, 0) // WINDOW * WINDOW
    window = numbers[offset : offset + WINDOW]
    found = inquiry.by_ids(window)
    entries = [found[number] for number in window if number in found]
    nodes = {entry.id: _node(inquiry.db, entry, session.project) for entry in entries}
    links = _askings(entries) + _deliberations(inquiry.db, entries, nodes)
    return Graph(list(nodes.values()), links, offset, len(numbers))


def _node(db: Database, entry: Entry, project: str | None) -> Node:
    facts, text = entry.facts, short(entry.text, 200)
    label = entry.kind.capitalize()
    node = Node(entry.id, entry.kind, format_time(entry.at), label, text, basis_of(entry))
    node.subagent, node.tone = entry.subagent, "bad" if entry.status == "failed" else None
    match entry.kind:
        case "step":
            node.label, node.basis, node.spawned = (
                entry.tool or "unknown",
                "observed",
                entry.spawned,
            )
            node.text = text.replace(f"{project}/", "") if project else text
            node.files = _files(entry)
        case "trace":
            node.label = f"{facts['selected']:,} of {facts['selected'] + facts['skipped']:,}"
            node.text = ", ".join(facts["units"][:8]) or "nothing was selected"
            node.label += " given" if facts.get("loaded") else " selected"
        case "read" | "write":
            records = facts["records"]
            node.label = facts["label"]
            node.text = ", ".join(each["title"] for each in records[:5]) or "nothing"
            fates = {fate_of(db, facts["vault"], r["id"], str(r["revision"])) for r in records[:5]}
            node.tone = "warn" if entry.kind == "read" and fates & _ENDED else None
        case "input":
            node.label = _INPUTS[facts["type"]]
            node.text = text.removeprefix("Queried ").removeprefix("Checked ")
        case "given":
            node.text = last_name(entry.text)
        case "retrieval":
            node.label = f"{len(facts.get('documents', ())):,} returned"
        case "prohibited":
            node.tone = "bad"
        case "subagent":
            node.label = "Sub-agent"
    return node


_ENDED = {"withdrawn", "corrected"}
_INPUTS = {
    "query": "Query",
    "guardrail": "Check",
    "lookup": "Lookup",
    "stats": "Figures",
    "reasoning": "Thought",
}


def _files(step: Entry) -> list[FileNode]:
    """A file that a tool plainly read is in the step's own text."""
    files = step.facts.get("files")
    if not files or (step.status == "failed" and not files["inferred"]):
        return []
    actions = ("wrote", "read") if files["inferred"] else ("wrote",)
    found = [
        FileNode(last_name(p), action, basis_of(step)) for action in actions for p in files[action]
    ]
    return found[:_FILES]


def _askings(entries: list[Entry]) -> list[Link]:
    steps = {entry.ref: entry.id for entry in entries if entry.kind == "step" and entry.ref}
    return [
        Link(steps[call], entry.id, "asked", "inferred" if guessed else "observed")
        for entry in entries
        for guessed in [entry.facts.get("inferred_call")]
        if (call := guessed or entry.asked_by) in steps
    ]


def _deliberations(db: Database, entries: list[Entry], nodes: dict[int, Node]) -> list[Link]:
    """Also marks each decision with how it turned out."""
    # An input's id is a letter, a dash, and the start of its entry's.
    inputs = {e.ref[:8]: e.id for e in entries if e.ref and e.kind in ("trace", "read", "input")}
    decisions = tables.by_seq(db, [entry.id for entry in entries if entry.kind == "decision"])
    links = []
    for number, made in decisions.items():
        doubtful = made.blocks or review_flags(db, made)
        tones = {"success": "good", "failure": "bad", "abandoned": "bad", "partial": "warn"}
        nodes[number].tone = tones.get(made.outcome or "", "warn" if doubtful else None)
        nodes[number].label = f"Decision · {made.outcome or 'not reviewed'}"
        links += [
            Link(inputs.get(each["id"][2:]), number, "deliberation", each["basis"])
            for each in (made.deliberation.inputs if made.deliberation else ())
            if "link" in each
        ]
    return links
