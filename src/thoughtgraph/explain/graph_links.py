"""The links of a session's graph, and the chain of them that explains one node."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Literal, cast

import msgspec

from thoughtgraph.decisions.records import Decision
from thoughtgraph.explain.answers import short
from thoughtgraph.explain.conversation import StepLink
from thoughtgraph.explain.reliance import fate_of, title_of
from thoughtgraph.explain.session_reader import SessionReader
from thoughtgraph.explain.step_kinds import readable, tool_name
from thoughtgraph.explain.timeline import touches_by
from thoughtgraph.ledger import Basis
from thoughtgraph.timeline.rows import Entry

Kind = Literal["asked", "deliberation", "drew_on", "after_failure", "retries", "checked_by"]


class Link(msgspec.Struct, omit_defaults=True):
    """A relation from an earlier node to a later one."""

    # None for an input of a decision that is not on this page.
    source: int | None
    target: int
    kind: Kind
    basis: Basis
    # What the source is called. For `checked_by`, what the check is called.
    title: str = ""
    # How an inferred link was found, the line that shows it, and the names that both ends share.
    method: str = ""
    evidence: str = ""
    names: list[str] = []
    # The vault record that holds the evidence, and what has become of that record since.
    record: str | None = None
    fate: str | None = None


def askings(entries: Sequence[Entry]) -> Iterator[Link]:
    """Links from each step to the traces, reads and decisions that it asked for."""
    steps = {entry.ref: entry.id for entry in entries if entry.kind == "step" and entry.ref}
    for entry in entries:
        guessed = entry.facts.inferred_call
        if entry.kind != "step" and (call := guessed or entry.asked_by) in steps:
            yield Link(steps[call], entry.id, "asked", "inferred" if guessed else "observed")


def deliberations(entries: Sequence[Entry], decisions: dict[int, Decision]) -> Iterator[Link]:
    """Links to each decision from what the agent consulted before it."""
    # An input's id is a letter, a dash, and the start of its entry's.
    inputs = {e.ref[:8]: e.id for e in entries if e.ref and e.kind in ("trace", "read", "input")}
    for number, made in decisions.items():
        for each in made.tracked_inputs:
            yield Link(inputs.get(each["id"][2:]), number, "deliberation", each["basis"])


def step_links(reader: SessionReader, steps: Sequence[Entry]) -> dict[int, list[Link]]:
    """What each step drew on, followed, retried and was checked by. By the step's id."""
    requests = defaultdict(list)
    for entry in reader.entries:
        if entry.kind in ("trace", "read"):
            requests[entry.facts.inferred_call or entry.asked_by].append(entry)
    found = reader.conversation.links(steps)
    return {
        step.id: [_link(reader, step, each, requests[each.target.ref]) for each in found[step.id]]
        for step in steps
    }


def chain_of(node: int, links: Sequence[Link]) -> set[int]:
    """All that led to a node, what came directly of it, and the checks that followed."""
    causes, effects = defaultdict(list), defaultdict(list)
    for link in links:
        if link.source is not None:
            causes[link.target].append(link)
            effects[link.source].append(link)
    chain, waiting = {node}, [node]
    while waiting:
        current = waiting.pop()
        for link in causes[current]:
            # A failed check explains an edit. The many edits that it covered do not.
            if link.source not in chain and (link.kind != "checked_by" or current == node):
                chain.add(source := cast(int, link.source))
                waiting += [source] if link.kind != "checked_by" else []
    own = [node, *(link.target for link in effects[node] if link.kind == "asked")]
    return chain | {link.target for each in own for link in effects[each]}


def _link(reader: SessionReader, step: Entry, found: StepLink, requests: list[Entry]) -> Link:
    ends = (step.id, found.target.id) if found.kind == "checked_by" else (found.target.id, step.id)
    link = Link(*ends, cast(Kind, found.kind), "inferred", _title(reader, step, found))
    link.method, link.names = found.method, found.names
    link.evidence = reader.without_folder(found.evidence)
    # A document that came through the gates or from the vault is linked at that request.
    for request in requests if found.kind == "drew_on" else ():
        for touch in touches_by(request):
            if touch.kind != "file" and touch.name == found.source:
                link.source, link.title = request.id, touch.name
                if touch.kind == "record":
                    where = reader.context.db, touch.place, touch.name, touch.version
                    link.record, link.fate = touch.name, fate_of(*where)
                    link.title = title_of(*where) or touch.name
    return link


def _title(reader: SessionReader, step: Entry, link: StepLink) -> str:
    other = link.target
    if other.kind == "prompt":
        return f"the prompt of turn {reader.turns.get(other.id, 1)}"
    if other.kind == "given":
        return reader.name_of(other.text)
    if link.kind == "drew_on":
        read = other.files.read if other.files else []
        if other.status == "rejected":
            return "the person's correction"
        if path := link.source or (read[0] if len(read) == 1 else None):
            return path if "://" in path else reader.name_of(path)
        if other.spawned:
            part = "task" if other.spawned == step.subagent else "report"
            return f"the {part} of “{short(other.text, 60)}”"
    text = short(reader.without_folder(readable(other.text)), 80)
    return f"{tool_name(other.tool or other.kind)} {text}".strip()
