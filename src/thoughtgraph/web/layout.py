"""Where a graph's nodes and links go. Time runs down; steps, knowledge and decisions run across."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field

from thoughtgraph.explain.graph import FileNode, Graph, Link, Node

# In pixels, as in graph.css.
ROW, LANE, GAP = 36, 16, 60
_MOST_LANES, _TRACKS = 5, 7
_ON_A_LANE = ("step", "prompt", "compaction", "subagent")


@dataclass
class Row:
    key: str
    # On the lane, if anything is. Else the row hangs from the step above, or from the lane itself.
    step: Node | None = None
    node: Node | None = None
    file: FileNode | None = None
    # The node that the file belongs to, or that the row hangs from.
    parent: Node | None = None
    basis: str = "observed"
    subagent: str | None = None
    lane: int = 0
    y: int = 0

    @property
    def height(self) -> int:
        return 2 * ROW if self.node and self.node.kind == "decision" else ROW


@dataclass
class Picture:
    rows: list[Row]
    height: int = 0
    lanes: int = 1
    # Each as its path, and its lane or its link.
    rails: list[tuple[str, int]] = field(default_factory=list)
    arcs: list[tuple[str, Link]] = field(default_factory=list)

    @property
    def is_bare(self) -> bool:
        return not any(row.node or row.file for row in self.rows)

    @property
    def has_decisions(self) -> bool:
        return any(row.node and row.node.kind == "decision" for row in self.rows)


def lay_out(graph: Graph) -> Picture:
    picture = Picture(_rows(graph))
    for row in picture.rows:
        row.y = picture.height + row.height // 2
        picture.height += row.height
    _add_rails(picture)
    places = {row.node.id: row.y for row in picture.rows if row.node}
    taken: Counter[int] = Counter()
    for link in reversed(graph.links):
        if link.kind == "deliberation":
            start, end = places.get(link.source or 0, -ROW), places[link.target]
            picture.arcs.append((_arc(start, end, taken[link.target]), link))
            taken[link.target] += 1
    return picture


def _lane_x(lane: int) -> int:
    return 10 + LANE * lane


def _arc(start: int, end: int, track: int) -> str:
    """Earlier inputs take the outer tracks, so that no two cross."""
    track, turn = min(track, _TRACKS - 1), 6 if end > start else -6
    x, end = 12 + 6 * track, end - 5 - 4 * track
    return (
        f"M0 {start}H{x - 6}Q{x} {start} {x} {start + turn}V{end - turn}Q{x} {end} {x + 6}"
        f" {end}H{GAP}"
    )


def _rows(graph: Graph) -> list[Row]:
    nodes = {node.id: node for node in graph.nodes}
    asked = {link.target: link for link in graph.links if link.kind == "asked"}
    children: dict[int | None, list[Node]] = defaultdict(list)
    for link in asked.values():
        children[link.source].append(nodes[link.target])
    rows = []
    for node in graph.nodes:
        if node.kind in _ON_A_LANE:
            own = [Row(f"f{node.id}-{n}", file=f, basis=f.basis) for n, f in enumerate(node.files)]
            own += [Row(f"n{c.id}", node=c, basis=asked[c.id].basis) for c in children[node.id]]
            own = own or [Row("")]
            for row in own:
                row.parent, row.subagent = node, node.subagent
            own[0].key, own[0].step = f"n{node.id}", node
            rows += own
        elif node.id not in asked:
            basis = "inferred" if node.basis == "inferred" else "observed"
            rows.append(Row(f"n{node.id}", node=node, basis=basis, subagent=node.subagent))
    return rows


def _add_rails(picture: Picture) -> None:
    """Each sub-agent takes the nearest lane that is free, from the step that started it."""
    rows = picture.rows
    by_agent: dict[str, list[Row]] = defaultdict(list)
    for row in rows:
        if row.subagent:
            by_agent[row.subagent].append(row)
    spawns = {row.step.spawned: row for row in rows if row.step and row.step.spawned}
    busy_until = [0] * _MOST_LANES
    for name, own in by_agent.items():
        origin = spawns.get(name)
        top = origin.y if origin and origin.y < own[0].y else own[0].y - ROW
        lane = min(range(1, _MOST_LANES), key=lambda n: (max(busy_until[n] - top, 0), n))
        busy_until[lane], picture.lanes = own[-1].y + 1, max(picture.lanes, lane + 1)
        for row in own:
            row.lane = lane
        start, x = _lane_x(origin.lane if origin else 0), _lane_x(lane)
        bend = f"C{start} {top + 22} {x} {top + 12} {x} {top + ROW}"
        picture.rails.append((f"M{start} {top}{bend}V{own[-1].y}", lane))
    if rows:
        picture.rails.insert(0, (f"M{_lane_x(0)} {rows[0].y}V{rows[-1].y}", 0))
