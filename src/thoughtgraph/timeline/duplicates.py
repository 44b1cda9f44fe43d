"""Finds the entry that another source has already made for the same call, prompt or file."""

from thoughtgraph.timeline.facts import SpanFacts
from thoughtgraph.timeline.row_cache import RowCache
from thoughtgraph.timeline.rows import Entry, Session, from_host
from thoughtgraph.timeline.span_sessions import SpanSessions

# Hooks report these without the id that a transcript gives them.
_PAIRED_BY_TEXT = ("prompt", "compaction", "given")


def find_duplicate(
    rows: RowCache, spans: SpanSessions, session: Session, entry: Entry
) -> Entry | None:
    """The stored entry that `entry` is another report of, by its id or else by its text."""
    return _by_id(rows, spans, session, entry) or _by_text(rows, session, entry)


def _by_id(rows: RowCache, spans: SpanSessions, session: Session, entry: Entry) -> Entry | None:
    known = None if entry.ref is None else rows.entry(session, entry.ref)
    if known is not None and _reuses_id(spans, known, entry):
        entry.facts.call_id, entry.ref = entry.ref, f"{entry.ref}@{entry.id}"
        return None
    return known


def _reuses_id(spans: SpanSessions, known: Entry, entry: Entry) -> bool:
    """Some models number their calls afresh in each turn. Two spans of one call overlap."""
    if entry.sources != "otlp" or "otlp" not in known.sources or from_host(known.sources):
        return False
    first, second = sorted((known, entry), key=lambda each: each.at)
    took = first.facts.duration_ms if isinstance(first.facts, SpanFacts) else None
    if second.at <= first.at + 1000 * (took or 0):
        return False
    traces = [spans.trace_of_call(each.id) for each in (known, entry)]
    differ = bool(known.text and entry.text and known.text != entry.text)
    return all(traces) and (differ or traces[0] != traces[1])


def _by_text(rows: RowCache, session: Session, entry: Entry) -> Entry | None:
    """The other report of something that at least one of the two gave no id."""
    same = "WHERE session = ? AND kind = ? AND text = ? AND coalesce(subagent, '') = ?"
    parameters = session.id, entry.kind, entry.text, entry.subagent or ""
    if entry.sources == "hook" and entry.ref is None and entry.status in ("ok", "failed"):
        # The end of a call or of a compaction: the latest that began is the one that ended.
        begun = "ref IS NULL AND status = 'unknown' AND coalesce(tool, '') = ?"
        latest = f"{same} AND {begun} ORDER BY rank DESC, id DESC LIMIT 1"
        if found := rows.load(latest, *parameters, entry.tool or ""):
            return found[0]
    if entry.kind == "step" and "kcp" in session.sources and session.sources != entry.sources:
        # KCP's index keeps commands without their call ids or sub-agents.
        others = rows.load("WHERE session = ? AND kind = ? AND text = ?", *parameters[:3])
        fitting = [
            other
            for other in others
            if ("kcp" not in other.sources if entry.sources == "kcp" else other.sources == "kcp")
        ]
        return min(fitting, key=lambda other: abs(other.at - entry.at), default=None)
    if entry.kind not in _PAIRED_BY_TEXT or session.sources == entry.sources:
        return None
    unpaired = [
        other
        for other in rows.load(f"{same} ORDER BY id", *parameters)
        if (other.ref is None) != (entry.ref is None) and entry.sources not in other.sources
    ]
    return min(unpaired, key=lambda other: abs(other.at - entry.at), default=None)
