"""Search hits as lines."""

from collections.abc import Iterator, Sequence

from thoughtgraph.explain.search import Hit
from thoughtgraph.terminal.text import Line, cut, local


def hit_lines(hits: Sequence[Hit]) -> Iterator[Line]:
    for hit in hits:
        place = [hit.session, hit.turn and f"turn {hit.turn}", hit.call_id, local(hit.at)]
        yield [(f"{hit.kind:<9}", "cyan"), *excerpt_line(hit)]
        if hit.title:
            yield [(" " * 9, ""), (f"in: {cut(hit.title, 70)}", "dim")]
        yield [(" " * 9, ""), (" · ".join(str(part) for part in place if part), "dim")]


def excerpt_line(hit: Hit) -> Line:
    line, done = [], 0
    for start, end in hit.marks:
        line += [(hit.excerpt[done:start], ""), (hit.excerpt[start:end], "bold yellow")]
        done = end
    return [*line, (hit.excerpt[done:], "")]
