"""Documents as the text that a hook adds to an agent's context."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from html import escape

from thoughtgraph.context.delivery import WHOLE, account_of, given_in
from thoughtgraph.context.excerpts import Excerpt
from thoughtgraph.context.loader import Loader
from thoughtgraph.context.policy import MAX_TASK, LoadWishes
from thoughtgraph.context.traces import Planned, caveats
from thoughtgraph.gates import Unit
from thoughtgraph.recorder.tool_calls import resolve_document_path

_FOR_A_PROMPT = (
    "These documents were selected for this prompt from the project's knowledge manifest.\n"
)
_FOR_A_FILE = (
    "These documents govern the file that you are changing. Make the change follow them.\n"
)
# The room that is kept for the line that names what was withheld.
_RESERVED = 600


@dataclass
class Briefing:
    """One reply of the hook, within the host's limit."""

    loader: Loader
    room: int
    size_of: Callable[[str], int]
    # What the session already has, which is not sent again.
    held: dict[str, set[int]]
    # The plans to record once the text has been handed over.
    plans: list[Planned] = field(default_factory=list)
    # The section numbers that the text holds, by the document's hash.
    given: dict[str, list[int]] = field(default_factory=dict)

    def for_prompt(self, prompt: str) -> str:
        return self._text(_FOR_A_PROMPT, [LoadWishes(task=prompt[:MAX_TASK])])

    def for_files(self, files: Sequence[str]) -> str:
        requests = [LoadWishes(task=f"change {os.path.basename(f)}", changing=f) for f in files]
        return self._text(_FOR_A_FILE, requests)

    def _text(self, opening: str, requests: list[LoadWishes]) -> str:
        self.room -= self.size_of(opening) + _RESERVED
        documents = "".join(map(self._documents, requests))
        # What was withheld was named when the session got the rest.
        if not documents and any(planned.repeated for planned in self.plans):
            return ""
        units = account_of(self.plans, 4000).units
        withheld = list(dict.fromkeys(f"{unit.id} ({unit.gate})" for unit in units))
        while withheld and self.size_of(", ".join(withheld)) > self.room + _RESERVED - 60:
            withheld.pop()
        closing = f"\nRelevant, but withheld by a gate: {', '.join(withheld)}" if withheld else ""
        return ((opening if documents else "") + documents + closing).strip()

    def _documents(self, wishes: LoadWishes) -> str:
        plans, _, self.room = self.loader.gather(
            wishes, self.room, lambda *each: self.size_of(_tagged(*each)), self.held
        )
        self.plans += plans
        given = given_in(plans)
        for _, _, excerpt in given:
            numbers = [each.number for each in excerpt.sections] if excerpt.out_of else [WHOLE]
            self.given.setdefault(excerpt.document.sha256, []).extend(numbers)
            self.held.setdefault(excerpt.document.sha256, set()).update(numbers)
        return "".join(_tagged(*each) for each in given)


def _tagged(planned: Planned, unit: Unit, excerpt: Excerpt) -> str:
    marks = {"id": unit.id, "path": unit.path, "caveat": "; ".join(caveats(planned.trace, unit))}
    if excerpt.out_of:
        file = resolve_document_path(planned.file.label, unit.path)
        marks["part"] = f"{len(excerpt.sections)} of {excerpt.out_of} sections of {file}"
    attributes = " ".join(f'{name}="{escape(value)}"' for name, value in marks.items() if value)
    return f"\n<document {attributes}>\n{excerpt.text}\n</document>\n"
