"""The timeline as CSV: a row for each step, prompt, trace, decision and the rest."""

import csv
import io
import re
from collections.abc import Callable

from thoughtgraph.core.times import format_time
from thoughtgraph.ledger import Database

_COLUMNS = {
    "at": "e.at", "session": "s.name", "agent": "s.agent", "project": "s.project", "kind": "e.kind",
    "id": "e.ref", "subagent": "e.subagent", "tool": "e.tool", "status": "e.status",
    "text": "e.text", "sources": "e.sources",
}  # fmt: skip
# Where a spreadsheet would begin a formula: at a cell's start, and after what it may split cells
# at, since where commas are decimal points it splits at semicolons, and ignores our quotes.
_FORMULA = re.compile(r"""(^|[;\t\r\n])(?=[\s"]*[=+\-@＝＋－＠])""")
# What a terminal would obey, or what reorders the text around it. Tabs and line ends stay.
_CONTROL = re.compile(r"[\0-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]|\r(?!\n)")


def write_table(db: Database, session: str | None, write: Callable[[bytes], object]) -> int:
    # Without the mark, Excel reads the file in the system's code page.
    write("\ufeff".encode() + _line(list(_COLUMNS)))
    count = 0
    for at, *cells in db.stream(
        f"SELECT {', '.join(_COLUMNS.values())} FROM entries e JOIN sessions s ON s.id = e.session"
        f"{' WHERE s.name = ?' if session else ''} ORDER BY e.session, e.rank, e.id",
        *filter(None, [session]),
    ):
        write(_line([format_time(at), *(_as_text(cell or "") for cell in cells)]))
        count += 1
    return count


def _as_text(cell: str) -> str:
    """A cell that neither a spreadsheet nor a terminal will take for an instruction."""
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], _FORMULA.sub(r"\1'", cell))


def _line(cells: list[str]) -> bytes:
    line = io.StringIO()
    csv.writer(line, quoting=csv.QUOTE_ALL).writerow(cells)
    return line.getvalue().encode()
