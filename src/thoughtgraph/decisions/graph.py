"""The links between decisions."""

from thoughtgraph.decisions import tables
from thoughtgraph.decisions.cstp import params
from thoughtgraph.decisions.records import Json, day_of, present, stamp
from thoughtgraph.ledger import Database

_COLUMNS = "source, target, type, weight, at, agent, context"
_MOST_NODES = 1000


def edges_of(
    db: Database, node: str, direction: str = "both", types: list[str] | None = None
) -> list[Json]:
    """The links of one decision, the heaviest first."""
    sides = {"outgoing": ["source"], "incoming": ["target"]}.get(direction, ["source", "target"])
    rows = [
        row
        for side in sides
        for row in db.rows(f"SELECT {_COLUMNS} FROM decision_links WHERE {side} = ?", node)
    ]
    edges = [_edge(*row) for row in sorted(rows, key=lambda row: (-row[3], row[:3]))]
    return [edge for edge in edges if not types or edge["edgeType"] in types]


def graph(db: Database, given: params.Graph) -> Json:
    depth = params.clamped(given.depth, 1, 5)
    result = {"centerId": given.node_id, "depth": depth, "nodes": [], "edges": []}
    if tables.seq_of(db, given.node_id) is None:
        return result | {"error": f"Node not found: {given.node_id}"}
    frontier = [tables.find(db, given.node_id).id]
    nodes, edges = dict.fromkeys(frontier), {}
    for _ in range(depth):
        reached = []
        for node in frontier:
            for edge in edges_of(db, node, given.direction, list(given.edge_types)):
                if len(nodes) < _MOST_NODES:
                    ends = [edge["sourceId"], edge["targetId"]]
                    reached += [end for end in ends if end not in nodes]
                    nodes |= dict.fromkeys(ends)
                    edges[*ends, edge["edgeType"]] = edge
        frontier = reached
    return result | {"nodes": [_node(db, name) for name in nodes], "edges": list(edges.values())}


def neighbors(db: Database, given: params.Graph) -> Json:
    result = {"nodeId": given.node_id, "neighbors": [], "total": 0}
    if tables.seq_of(db, given.node_id) is None:
        return result | {"error": f"Node not found: {given.node_id}"}
    name = tables.find(db, given.node_id).id
    edges = edges_of(db, name, given.direction, params.listed(given.edge_type))
    found = [
        {
            "node": _node(db, edge["targetId" if edge["sourceId"] == name else "sourceId"]),
            "edge": edge,
        }
        for edge in edges[: params.clamped(given.limit, 1, 100)]
    ]
    return result | {"neighbors": found, "total": len(found)}


def _edge(
    source: str, target: str, kind: str, weight: float, at: int, agent: str, context: str | None
) -> Json:
    edge = {
        "sourceId": source,
        "targetId": target,
        "edgeType": kind,
        "weight": weight,
        "createdAt": stamp(at),
        "createdBy": agent,
    }
    return edge | present(context=context)


def _node(db: Database, name: str) -> Json:
    made = tables.find(db, name)
    return {
        "id": name,
        "category": made.category,
        "stakes": made.stakes,
        "date": day_of(made.created),
        "inDegree": db.value("SELECT count(*) FROM decision_links WHERE target = ?", name),
        "outDegree": db.value("SELECT count(*) FROM decision_links WHERE source = ?", name),
        "summary": made.decision[:120],
        "confidence": made.confidence,
    } | present(
        outcome=made.outcome, tags=made.tags, pattern=made.pattern, blocked=bool(made.blocks)
    )
