"""Token totals as a table."""

from collections.abc import Iterator, Sequence

import msgspec

from thoughtgraph.explain.token_totals import TokenTotal
from thoughtgraph.terminal.text import Line, padded, plain, width_of

_HEADINGS = ("sessions", "input", "output", "cache read", "cache write")


def token_table(totals: Sequence[TokenTotal], by: str) -> Iterator[Line]:
    width = min(max(len(by), *(width_of(each.name) for each in totals)), 40)
    priced = any(each.cost is not None for each in totals)
    headings = "".join(f"{heading:>15}" for heading in (*_HEADINGS, *(["USD"] if priced else [])))
    yield plain(padded(by, width) + headings, "dim")
    for each in totals:
        counts = "".join(
            f"{count:>15,}" for count in (each.sessions, *msgspec.structs.astuple(each.tokens))
        )
        cost = "" if each.cost is None else f"{each.cost:>15,.2f}"
        yield plain(padded(each.name, width) + counts + cost)
