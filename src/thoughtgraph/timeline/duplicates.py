"""Finds the entry that another source has already made for the same call, prompt or file."""

from thoughtgraph.core.times import LATEST
from thoughtgraph.timeline.facts import SpanFacts
from thoughtgraph.timeline.row_cache import RowCache
from thoughtgraph.timeline.rows import Entry, Session, from_host
from thoughtgraph.timeline.span_sessions import SpanSessions

# Hooks report these without the id that a transcript gives them.
_PAIRED_BY_TEXT = ("prompt", "compaction", "given")
# With a plain `ref IS NULL`, SQLite would go through all of a session's entries that have no ref.
_NO_REF = "coalesce(ref, '') = ''"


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
    """Whether a span is a new call that reuses the id of a known call.

    Some models number their calls afresh in each turn. Two spans of one call overlap in time.
    """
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
    """Finds the duplicate by its text, for when at least one of the two reports has no id."""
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
    """The call or compaction that `end` finishes: the latest with that text that is still open."""
    found = rows.load(
        # The first two conditions are those of the partial index `entries_begun`.
        f"WHERE {_NO_REF} AND status = 'unknown' AND session = ? AND kind = ? AND text = ?"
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
        which = "sources = 'hook'" + ("" if "#" in (step.ref or "") else f" AND {_NO_REF}")
    elif step.sources == "hook" and step.ref is None:
        # The end of a call may also belong to a step whose start a hook has reported.
        which = "sources = 'transcript'" if step.status == "unknown" else "ref IS NOT NULL"
    elif step.sources == "hook":
        which = "ref LIKE '%#%' AND sources LIKE '%transcript%'"
    else:
        return None
    found = _with_text(rows, session, step, which)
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
    """Pairs a step with KCP's record of its command, which has no call id or sub-agent."""
    source = "sources NOT LIKE '%kcp%'" if step.sources == "kcp" else "sources = 'kcp'"
    return _nearest(rows, session, step, source)


def _nearest_unpaired(rows: RowCache, session: Session, entry: Entry) -> Entry | None:
    """Another source's report that has an id where this entry has none, or the reverse."""
    other_ref = f"NOT {_NO_REF}" if entry.ref is None else _NO_REF
    unpaired = f"{other_ref} AND coalesce(subagent, '') = ? AND sources NOT LIKE ?"
    return _nearest(rows, session, entry, unpaired, entry.subagent or "", f"%{entry.sources}%")


def _nearest(
    rows: RowCache, session: Session, entry: Entry, condition: str, *values: object
) -> Entry | None:
    """The entry nearest in time that has the same text and meets the condition."""

    def first(order: str, start: int, end: int) -> list[Entry]:
        sql = f"{condition} AND at BETWEEN ? AND ? ORDER BY {order}, id LIMIT 1"
        return _with_text(rows, session, entry, sql, *values, start, end)

    later = first("at", entry.at, LATEST)
    earlier = first("at DESC", 2 * entry.at - later[0].at if later else 0, entry.at)
    return min(earlier + later, key=lambda each: (abs(each.at - entry.at), each.id), default=None)


def _with_text(
    rows: RowCache, session: Session, entry: Entry, condition: str, *values: object
) -> list[Entry]:
    """Entries of the same kind and text. The index `entries_by_text` has each text's end."""
    return rows.load(
        "WHERE session = ? AND substr(text, length(text) - 11) = substr(?, length(?) - 11)"
        # Given a plain `text = ?`, SQLite would rewrite the line above, and miss the index.
        f" AND text || '' = ? AND kind = ? AND {condition}",
        *(session.id, entry.text, entry.text, entry.text, entry.kind, *values),
    )
