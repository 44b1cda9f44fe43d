"""Arranges a session's graph for reading: rows under turns, with minor steps folded away.

Time runs down the page, so nodes need no placing. `static/session_links.js` draws the links.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby

from thoughtgraph.core.paths import last_name
from thoughtgraph.explain.chapters import Chapter
from thoughtgraph.explain.graph import Graph, Node
from thoughtgraph.explain.graph_links import chain_of
from thoughtgraph.explain.step_kinds import LOOKING
from thoughtgraph.web.diffs import diff_lines as diff_lines

_DEEPEST = 4
_NOUNS = {
    "read": ("read", "reads"),
    "search": ("search", "searches"),
    "web": ("web request", "web requests"),
    "look": ("look in the shell", "looks in the shell"),
    "todo": ("to-do update", "to-do updates"),
    "given": ("file given", "files given"),
}


@dataclass
class Row:
    """A node, with what it asked for and the sub-agent that it started."""

    node: Node
    # What the agent said before it.
    said: str | None = None
    # Each with the basis of its link to the step.
    results: list[tuple[Node, str]] = field(default_factory=list)
    thread: "Fold | None" = None

    @property
    def minor_kind(self) -> str | None:
        """The kind under which the row may be folded away, or None if it must stay in view."""
        node = self.node
        kind = node.does or node.kind
        is_minor = kind in (*LOOKING, "given") and not (node.tone or self.results or self.thread)
        return kind if is_minor else None


@dataclass
class Fold:
    """A run of minor steps, or all that a sub-agent did."""

    items: list["Row | Fold"]
    # The id of its first node.
    first: int
    title: str
    about: str
    subagent: str | None = None
    is_open: bool = False


@dataclass
class Part:
    """As much of a chapter as is on this page."""

    chapter: Chapter
    items: list[Row | Fold]
    has_start: bool
    has_end: bool


def lay_out(graph: Graph, chapters: Sequence[Chapter], *, folded: bool = True) -> list[Part]:
    rows = {node.id: Row(node) for node in graph.nodes}
    on_page = set(rows)
    for link in graph.links:
        if link.kind == "asked" and link.source is not None:
            rows[link.source].results.append((rows.pop(link.target).node, link.basis))
    threads: dict[int, dict[str | None, list[Row]]] = defaultdict(lambda: defaultdict(list))
    prompts = {chapter.turn.node for chapter in chapters if chapter.turn}
    said = {step: text for chapter in chapters for step, text in chapter.said.items()}
    for row in rows.values():
        if row.node.id not in prompts:
            row.said = said.get(row.node.id)
            threads[row.node.turn][row.node.subagent].append(row)
    return [
        Part(
            chapter,
            _turn(threads[chapter.number], folded),
            has_start=chapter.turn is None or chapter.turn.node in on_page,
            has_end=chapter.last in on_page,
        )
        for chapter in chapters
    ]


def lit_by(node: int | None, graph: Graph) -> set[int]:
    """The nodes to light when one is chosen. A prompt lights its whole turn."""
    chosen = next((each for each in graph.nodes if each.id == node), None)
    if chosen is None:
        return set()
    is_turn = chosen.kind == "prompt" and not chosen.subagent
    own = {each.id for each in graph.nodes if is_turn and each.turn == chosen.turn}
    chain = chain_of(chosen.id, graph.links)
    # The person's words belong to the step that they rejected or answered.
    choices = {each.id for each in graph.nodes if each.kind == "choice"}
    asked = (link for link in graph.links if link.kind == "asked" and link.source in chain)
    return own | chain | {link.target for link in asked if link.target in choices}


def drawn(graph: Graph) -> list[tuple[int, int, str, str]]:
    """The links that are drawn as lines. A step's results stand beneath it, and need none."""
    links = (link for link in graph.links if link.kind != "asked")
    return [(link.source, link.target, link.kind, link.basis) for link in links if link.source]


def opening(text: str, most: int, lines: int) -> str:
    """The start of a long text, cut at the end of a line where one is near."""
    whole = text.strip()
    start = "\n".join(whole[:most].split("\n")[:lines])
    if start == whole or whole[len(start)] == "\n":
        return start.rstrip()
    end = start.rfind("\n")
    return start[:end].rstrip() if end > most // 2 else start.rsplit(" ", 1)[0] + "…"


def _turn(threads: dict[str | None, list[Row]], folded: bool) -> list[Row | Fold]:
    """A sub-agent stands under the step that started it, or alone if no step is known to have."""
    main = threads.pop(None, [])
    _nest(main, threads, folded, depth=1)
    items: list[Row | Fold] = _with_folds(main) if folded else list(main)
    while threads:
        fold = _thread(str(next(iter(threads))), threads, folded, depth=1)
        fold.title = f"Sub-agent {fold.subagent}: {fold.title}"
        start = next(_rows_in(fold.items)).node.at
        earlier = sum(next(_rows_in([item])).node.at <= start for item in items)
        items.insert(earlier, fold)
    return items


def _nest(rows: list[Row], threads: dict[str | None, list[Row]], folded: bool, depth: int) -> None:
    for row in rows:
        if row.node.spawned and row.node.spawned in threads and depth <= _DEEPEST:
            row.thread = _thread(row.node.spawned, threads, folded, depth)
            row.thread.title = f"Sub-agent: {row.thread.title}"


def _thread(name: str, threads: dict[str | None, list[Row]], folded: bool, depth: int) -> Fold:
    rows = threads.pop(name)
    _nest(rows, threads, folded, depth + 1)
    steps = [row.node for row in _rows_in(rows) if row.node.kind == "step"]
    changed = dict.fromkeys(last_name(each.path) for step in steps for each in step.changes)
    failed = sum(step.tone == "bad" for step in steps)
    title = f"{len(steps):,} step{'s' * (len(steps) != 1)}" + f", {failed} failed" * bool(failed)
    is_short = len(rows) <= 3
    return Fold(
        _with_folds(rows) if folded and changed else list(rows),
        rows[0].node.id,
        title,
        f"changed {', '.join(changed)}" if changed else _files_read(rows),
        subagent=name,
        is_open=not folded or is_short or bool(changed) or any(row.results for row in rows),
    )


def _with_folds(rows: list[Row]) -> list[Row | Fold]:
    items: list[Row | Fold] = []
    # The last step may still be running, and then stays in view.
    waiting = rows[-1] if rows and rows[-1].node.status == "unknown" else None
    for is_minor, group in groupby(rows, lambda row: bool(row.minor_kind) and row is not waiting):
        run = list(group)
        if is_minor and len(run) > 1:
            counts = Counter(str(row.minor_kind) for row in run).most_common()
            title = ", ".join(f"{count} {_NOUNS[kind][count > 1]}" for kind, count in counts)
            items.append(Fold(list(run), run[0].node.id, title, _files_read(run)))
        else:
            items += run
    return items


def _files_read(rows: list[Row]) -> str:
    nodes = [row.node for row in rows]
    read = [last_name(node.text) for node in nodes if node.does == "read" or node.kind == "given"]
    read += [file.name for node in nodes for file in node.files]
    searched = [node.text for node in nodes if node.does != "todo"]
    return ", ".join(list(dict.fromkeys(read or searched))[:8])


def _rows_in(items: Sequence[Row | Fold]) -> Iterator[Row]:
    for item in items:
        if isinstance(item, Fold):
            yield from _rows_in(item.items)
        else:
            yield item
            yield from _rows_in([item.thread] if item.thread else [])
