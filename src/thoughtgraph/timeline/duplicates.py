"""Finds the entry that another source has already made for the same call, prompt or file."""

from thoughtgraph.core.times import LATEST, SECOND
from thoughtgraph.timeline.facts import SpanFacts
from thoughtgraph.timeline.row_cache import RowCache
from thoughtgraph.timeline.rows import Entry, Session, from_host
from thoughtgraph.timeline.span_sessions import SpanSessions

# Hooks report these without the id that a transcript gives them.
_PAIRED_BY_TEXT = ("prompt", "compaction", "given")
# How long after its transcript's time for a call a hook with another id may still report it.
_LATE_HOOK = 3600 * SECOND
# KCP's index and a host mostly date a command alike, so the whole session is searched last.
_USUAL_DELAY = 120 * SECOND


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
    ends = entry.sources == "hook" and entry.ref is None and entry.status in ("ok", "failed")
    if ends and (begun := _latest_begun(rows, session, entry)):
        return begun
    if session.sources == entry.sources:
        return None
    if entry.kind == "step" and (paired := _same_call(rows, session, entry)):
        return paired
    if entry.kind == "step" and "kcp" in session.sources:
        return _same_command(rows, session, entry)
    return _nearest_unpaired(rows, session, entry) if entry.kind in _PAIRED_BY_TEXT else None


def _latest_begun(rows: RowCache, session: Session, end: Entry) -> Entry | None:
    """For the end of a call or of a compaction: the latest that began is the one that ended."""
    found = rows.load(
        # The first two conditions are those of the partial index `entries_begun`.
        "WHERE ref IS NULL AND status = 'unknown' AND session = ? AND kind = ? AND text = ?"
        " AND coalesce(subagent, '') = ? AND coalesce(tool, '') = ?"
        " ORDER BY rank DESC, id DESC LIMIT 1",
        *(session.id, end.kind, end.text, end.subagent or "", end.tool or ""),
    )
    return found[0] if found else None


def _same_call(rows: RowCache, session: Session, step: Entry) -> Entry | None:
    """A hook's and a transcript's report of one call, where one of them lacks the call's id.

    A hook then gives no id, and a transcript's reader makes up one with a `#` in it.
    """
    if not ("hook" in session.sources and "transcript" in session.sources):
        return None
    if step.sources == "transcript" and step.tool:
        which = "sources = 'hook'" + ("" if "#" in (step.ref or "") else " AND ref IS NULL")
    elif step.sources == "hook" and step.ref is None:
        # The end of a call may also belong to a step whose start a hook has reported.
        which = "sources = 'transcript'" if step.status == "unknown" else "ref IS NOT NULL"
    elif step.sources == "hook":
        earliest = (step.at - _LATE_HOOK) * 1000
        which = f"rank > {earliest} AND ref LIKE '%#%' AND sources LIKE '%transcript%'"
    else:
        return None
    found = rows.load(
        f"WHERE session = ? AND {which} AND kind = 'step' AND text = ?", session.id, step.text
    )
    fitting = [other for other in found if _may_be_same(step, other)]
    return min(
        fitting,
        key=lambda other: (
            step.ref is None or step.ref != other.facts.hook_id,
            other.status != "unknown" and "hook" in other.sources and step.sources == "hook",
            abs(other.at - step.at),
            other.id,
        ),
        default=None,
    )


def _may_be_same(step: Entry, other: Entry) -> bool:
    if step.sources in other.sources:
        if step.ref:
            return step.ref == other.facts.hook_id
        return step.tool == other.tool and other.status in ("unknown", step.status)
    # A host's hooks and its transcript can have different names for one tool.
    writes = [bool(each.files and each.files.wrote) for each in (step, other)]
    return step.tool == other.tool or (bool(step.text) and writes[0] == writes[1])


def _same_command(rows: RowCache, session: Session, step: Entry) -> Entry | None:
    """KCP's index keeps commands without their call ids or sub-agents."""
    source = "sources NOT LIKE '%kcp%'" if step.sources == "kcp" else "sources = 'kcp'"
    same = (
        f"WHERE session = ? AND rank BETWEEN ? AND ? AND kind = 'step' AND text = ? AND {source}"
        " ORDER BY abs(at - ?), id LIMIT 1"
    )
    for first, last in ((step.at - _USUAL_DELAY, step.at + _USUAL_DELAY), (0, LATEST)):
        if found := rows.load(same, session.id, first * 1000, last * 1000, step.text, step.at):
            return found[0]
    return None


def _nearest_unpaired(rows: RowCache, session: Session, entry: Entry) -> Entry | None:
    """Of another source's reports with the same text, the nearest in time."""
    # `kind <> 'step'` and the length of the text let this use the index `entries_by_length`.
    same = (
        "WHERE kind <> 'step' AND session = ? AND kind = ? AND length(text) = length(?)"
        " AND text = ? AND coalesce(subagent, '') = ? AND sources NOT LIKE ?"
        f" AND ref IS {'NOT NULL' if entry.ref is None else 'NULL'} AND at BETWEEN ? AND ?"
    )
    text, source = entry.text, f"%{entry.sources}%"
    parameters = session.id, entry.kind, text, text, entry.subagent or "", source
    later = rows.load(f"{same} ORDER BY at, id LIMIT 1", *parameters, entry.at, LATEST)
    earliest = 2 * entry.at - later[0].at if later else 0
    earlier = rows.load(f"{same} ORDER BY at DESC, id LIMIT 1", *parameters, earliest, entry.at)
    return min(earlier + later, key=lambda each: (abs(each.at - entry.at), each.id), default=None)
