"""Writes the timeline as CSV: a row for each step, prompt, trace, decision and the rest."""

import csv
import io
import re
from collections.abc import Callable

from thoughtgraph.admin.export.details import (
    CONVERSATION,
    checks_text,
    conversation_of,
    entries_of,
    sessions_to_export,
)
from thoughtgraph.core.times import format_time
from thoughtgraph.ledger import Database

_COLUMNS = (
    "at", "session", "agent", "project", "kind", "id", "subagent", "tool", "status", "text",
    "sources", "checks", *CONVERSATION,
)  # fmt: skip
# Where a spreadsheet would begin a formula: at a cell's start, and after what it may split cells
# at, since where commas are decimal points it splits at semicolons, and ignores our quotes.
_FORMULA = re.compile(r"""(^|[;\t\r\n])(?=[\s"]*[=+\-@＝＋－＠])""")
# What a terminal would obey, or what reorders the text around it. Tabs and line ends stay.
_CONTROL = re.compile(r"[\0-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]|\r(?!\n)")


def write_table(db: Database, session: str | None, write: Callable[[bytes], object]) -> int:
    """Writes the CSV, and returns the number of rows."""
    # Without the byte order mark, Excel reads the file in the system's code page.
    write("\ufeff".encode() + _line(list(_COLUMNS)))
    count = 0
    for each in sessions_to_export(db, session):
        conversation = conversation_of(db, each)
        for entry in entries_of(db, each):
            texts = conversation.get(entry.ref, {})
            cells = (
                each.name, each.agent, each.project, entry.kind, entry.ref, entry.subagent,
                entry.tool, entry.status, entry.text, entry.sources, checks_text(entry),
                *map(texts.get, CONVERSATION),
            )  # fmt: skip
            write(_line([format_time(entry.at), *(_as_text(cell or "") for cell in cells)]))
            count += 1
    return count


def _as_text(cell: str) -> str:
    """A cell that neither a spreadsheet nor a terminal will take for an instruction."""
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], _FORMULA.sub(r"\1'", cell))


def _line(cells: list[str]) -> bytes:
    line = io.StringIO()
    csv.writer(line, quoting=csv.QUOTE_ALL).writerow(cells)
    return line.getvalue().encode()
