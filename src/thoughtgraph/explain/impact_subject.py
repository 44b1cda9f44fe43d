"""Finds what the name in `impact NAME` means, and each time that an agent received it."""

import os
import re
from typing import NamedTuple

from thoughtgraph.errors import NotFoundError
from thoughtgraph.explain.answers import short
from thoughtgraph.explain.decisions import decision_at
from thoughtgraph.explain.file_revisions import is_instruction_file
from thoughtgraph.explain.query_context import (
    RECEIVED,
    QueryContext,
    RecordNow,
    Use,
    ambiguous,
    one_record,
)
from thoughtgraph.explain.reliance import reliances
from thoughtgraph.text.redact import identifier
from thoughtgraph.timeline.access_index import Touch
from thoughtgraph.timeline.facts import TraceFacts
from thoughtgraph.timeline.rows import Entry

_MOST_OLDER_TRACES = 3000


class Subject(NamedTuple):
    """A unit, a record, a file or a web page, with its uses."""

    label: str
    uses: list[Use]
    record: RecordNow | None = None
    # The whole path, for a file.
    path: str | None = None


def find_subject(
    context: QueryContext, name: str, manifest: str | None, vault: str, reach: int
) -> Subject:
    """A unit, else a record by its id, else a file, else a record by another name."""
    if vault and (copies := [each for each in context.records(name) if each.vault == vault]):
        return _record(context, name, copies, reach)
    if name.startswith(("http://", "https://")):
        return _page(context, name, reach)
    given = context.uses("unit", name, manifest, RECEIVED, reach)
    if given := given + _only_in_deliberations(context, name, manifest, given):
        files = {
            path
            for use in given
            if use.entry.kind == "trace" and (path := _file_of(name, use.entry))
        }
        reads = [use for path in files for use in context.file_uses(path, ["read"], reach)]
        return Subject(f"unit {name}", given + reads)
    records = context.records(name)
    if exact := [record for record in records if record.id == name]:
        return _record(context, name, exact, reach)
    path = context.file_named(name, (*RECEIVED, "wrote"))
    if path and all(record.path != path for record in records):
        return Subject(
            context.shown_path(path), context.file_uses(path, RECEIVED, reach), path=path
        )
    if records:
        return _record(context, name, records, reach)
    here = os.path.join(context.cwd or "", name)
    if is_instruction_file(name) and context.repository and os.path.isfile(here):
        return Subject(name, [], path=here)
    return _unit_never_given(context, name, reach)


def _page(context: QueryContext, address: str, reach: int) -> Subject:
    """The steps that fetched a web page, with or without a fragment or a last slash."""
    bare = address.partition("#")[0].rstrip("/")
    fetching = "e.kind = 'step' AND e.status = 'ok' AND e.origin IS NULL AND e.text LIKE ?"
    steps = context.entries(f"{fetching} ORDER BY e.at DESC LIMIT ?", f"%{bare[:1000]}%", reach)
    whole = re.compile(re.escape(bare) + r"/?(?:[#\s'\"]|$)")
    uses = [
        Use(Touch(bare, "file", bare, step.id, "read", ""), step)
        for step in steps
        if whole.search(step.text) and re.match(r"https?://|\{|.*\b(?:curl|wget)\b", step.text)
    ]
    if not uses:
        raise NotFoundError("explain.not-found", f"no recorded step fetched {identifier(bare)!r}")
    return Subject(bare, uses)


def _only_in_deliberations(
    context: QueryContext, unit: str, manifest: str | None, given: list[Use]
) -> list[Use]:
    """A decision keeps the units that it had, also once their traces are pruned."""
    if not context.db.value("SELECT 1 FROM forgotten LIMIT 1"):
        return []
    naming = "e.id IN (SELECT seq FROM decision_records WHERE record LIKE ?)"
    known = {use.entry.session for use in given}
    return [
        Use(Touch(unit, "unit", had.place, entry.id, "deliberated", had.version), entry)
        for entry in context.entries(naming, f'%"{unit[:200]}"%')
        if entry.session not in known
        for had, _ in reliances(decision_at(context.db, entry.id, context.viewer))
        if (had.kind, had.name) == ("unit", unit) and manifest in (None, had.place)
    ]


def _file_of(unit: str, trace: Entry) -> str | None:
    files = dict(
        zip(trace.facts_as(TraceFacts).units, trace.facts_as(TraceFacts).paths, strict=True)
    )
    return files.get(unit)


def _record(context: QueryContext, name: str, copies: list[RecordNow], reach: int) -> Subject:
    record, uses = one_record(name, copies), []
    for copy in copies:
        uses += context.uses("record", copy.id, copy.vault, RECEIVED, reach)
        uses += context.file_uses(copy.path, ["read"], reach)
    title = f"“{short(record.title, 80)}”, " if record.title else ""
    return Subject(f"{title}record {record.id}", uses, record)


def _unit_never_given(context: QueryContext, name: str, reach: int) -> Subject:
    """A unit that every trace withheld can still have been read. Its id may be shortened."""
    files: dict[str, str | None] = {}
    for trace in context.latest_traces():
        files = context.traces.unit_paths(context.db, trace) | files
        if name in files:
            break
    else:  # The unit may have left its manifest since.
        older = context.newest_traces(_MOST_OLDER_TRACES)
        every = (context.traces.unit_paths(context.db, trace) for trace in older)
        files = next((paths for paths in every if name in paths), files)
    fitting = [name] if name in files else [unit for unit in files if unit.startswith(name)]
    if len(fitting) > 1:
        raise ambiguous(name, fitting)
    if not fitting:
        return _record_of_an_export(context, name, files, reach)
    (unit,) = fitting
    uses = context.uses("unit", unit, None, RECEIVED, reach)
    if path := files[unit]:
        uses += context.file_uses(path, ["read"], reach)
    return Subject(f"unit {unit}", uses)


def _record_of_an_export(
    context: QueryContext, name: str, units: dict[str, str | None], reach: int
) -> Subject:
    """An export has the uses of a record, and not its vault."""
    if uses := context.uses("record", name, None, RECEIVED, reach):
        return Subject(f"record {name}", uses)
    raise context.unknown(name, "unit, record or file", units)
