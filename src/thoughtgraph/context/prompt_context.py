"""Documents as the text that a prompt hook adds to an agent's context."""

from collections.abc import Callable
from html import escape

from thoughtgraph.context.delivery import account_of
from thoughtgraph.context.loader import Loader
from thoughtgraph.context.policy import MAX_TASK, Wishes
from thoughtgraph.context.traces import Planned, caveats
from thoughtgraph.gates import Unit
from thoughtgraph.manifest.documents import Document

_OPENING = "These documents were selected for this prompt from the project's knowledge manifest.\n"
_RESERVED = 600


def briefing(
    loader: Loader, prompt: str, limit: int, size_of: Callable[[str], int]
) -> tuple[str, list[Planned]]:
    """Text within the limit, and the plans to record once it has been handed over."""
    plans, _, room = loader.gather(
        Wishes(task=prompt[:MAX_TASK]),
        limit - size_of(_OPENING) - _RESERVED,
        lambda *each: size_of(_section(*each)),
    )
    sections = [
        _section(planned, planned.trace.run.manifest.by_id[name], document)
        for planned in plans
        for name, document in planned.given.items()
    ]
    withheld = [f"{unit.id} ({unit.gate})" for unit in account_of(plans, 4000).units]
    while withheld and size_of(", ".join(withheld)) > room + _RESERVED - 60:
        withheld.pop()
    closing = f"\nRelevant, but withheld by a gate: {', '.join(withheld)}\n" if withheld else ""
    return ((_OPENING if sections else "") + "".join(sections) + closing).strip(), plans


def _section(planned: Planned, unit: Unit, document: Document) -> str:
    marks = {"id": unit.id, "path": unit.path, "caveat": "; ".join(caveats(planned.trace, unit))}
    attributes = " ".join(f'{name}="{escape(value)}"' for name, value in marks.items() if value)
    return f"\n<document {attributes}>\n{document.text}\n</document>\n"
