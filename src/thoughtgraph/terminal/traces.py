"""A trace: the task, the selected units, the funnel, and why the others were skipped."""

from collections.abc import Iterator

from thoughtgraph.explain.traces import GateView, TraceView, UnitView
from thoughtgraph.gates import GATE_MEANINGS
from thoughtgraph.terminal.text import Line, bar, fields, local, padded, plain
from thoughtgraph.text.plural import pluralize

# How many of the units that one gate skipped are listed, unless all are asked for.
UNITS_PER_GATE = 20
IRRELEVANT_UNITS = 5


def trace_lines(trace: TraceView, *, everything: bool = False) -> Iterator[Line]:
    yield [(trace.task or "(no task)", "bold"), ("   ", ""), *counts(trace)]
    yield plain(f"  {origin(trace)}", "dim")
    for unit in trace.units:
        if unit.gate is None:
            yield verdict(unit)
            yield from notes(unit)
    yield []
    yield from funnel_lines(trace.funnel, bar_width=22)
    for group in (group for group in by_gate(trace) if group[0].gate):
        most = IRRELEVANT_UNITS if group[0].gate == "relevance" else UNITS_PER_GATE
        listed = group if everything else group[:most]
        for unit in listed:
            yield verdict(unit)
            yield from notes(unit)
        if len(listed) < len(group):
            more = pluralize(len(group) - len(listed), "more unit")
            yield plain(f"  … {more} skipped at {group[0].gate} (--all lists them)", "dim")
    for other in trace.references:
        yield plain(f"  → {other['id']} {other['url']} (not followed; {other['reason']})", "dim")
    if trace.signature:
        yield plain(
            f"  signature {trace.signature}",
            "dim" if trace.signature.startswith("verified") else "yellow",
        )
    for warning in trace.warnings:
        yield plain(f"  ! {warning}", "yellow")


def counts(trace: TraceView) -> Line:
    return [
        (f"{trace.selected} selected", "green"),
        (" / ", "dim"),
        (f"{trace.skipped} skipped", "red" if trace.skipped else "dim"),
    ]


def origin(trace: TraceView) -> str:
    parts = [
        f"trace {trace.id}",
        trace.at and local(trace.at),
        trace.as_of and f"as of {trace.as_of}",
        trace.basis == "inferred" and "session inferred",
        trace.manifest,
    ]
    return " · ".join(part for part in parts if part)


def funnel_lines(funnel: list[GateView], bar_width: int) -> Iterator[Line]:
    name_width = min(max((len(row.gate) for row in funnel), default=0), 24)
    for row in funnel:
        style = "" if row.passed < row.reached else "dim"
        yield [
            (f"  {padded(row.gate, name_width)}  ", style),
            *bar(row.passed, row.reached, bar_width),
            (f"  {row.passed}/{row.reached}", style),
        ]


def by_gate(trace: TraceView) -> list[list[UnitView]]:
    """The selected units, then those of each gate. The near misses of a gate come first."""
    groups: dict[str | None, list[UnitView]] = {None: [], **{row.gate: [] for row in trace.funnel}}
    for unit in trace.units:
        groups.setdefault(unit.gate, []).append(unit)
    # The relevance gate comes last: it usually skips most units, and surprises least.
    groups["relevance"] = groups.pop("relevance", [])
    return [
        sorted(group, key=lambda unit: -(unit.score or 0)) for group in groups.values() if group
    ]


def verdict(unit: UnitView) -> Line:
    name = f"{unit.title} [{unit.id}]" if unit.title else unit.id
    if unit.gate is not None:
        return [("  ✗ ", "red"), (name, ""), (" — skipped at ", "dim"), (unit.gate, "red")]
    score = "" if unit.score is None else f" ({unit.score:.2f})"
    return [("  ✓ ", "green"), (name, ""), (score, "dim")]


def notes(unit: UnitView) -> Iterator[Line]:
    if unit.gate is not None:
        yield plain(f"      {unit.detail}", "dim")
    for section in unit.sections:
        place = f"{unit.path}:{section.first_line}-{section.last_line}"
        words = f"  ({', '.join(section.words)})" if section.words else ""
        yield [(f"      {place}  ", "dim"), (section.heading, ""), (words, "dim")]
    for caveat in unit.caveats:
        yield plain(f"      caveat: {caveat}", "yellow")
    if unit.deny:
        denied = "; ".join(f"{kind} {', '.join(names)}" for kind, names in unit.deny.items())
        yield plain(f"      ⛔ deny {denied}", "yellow")


def unit_detail(trace: TraceView, unit: UnitView) -> list[Line]:
    meaning = GATE_MEANINGS.get(unit.gate or "")
    return [
        verdict(unit),
        [],
        *fields(
            ("reason", unit.detail),
            ("gate", meaning and f"{unit.gate} stops a unit that {meaning}"),
            ("score", None if unit.score is None else f"{unit.score:.2f}"),
            ("path", unit.path),
            ("sha256", unit.sha256),
            ("revision", unit.revision),
            ("task", trace.task),
            ("manifest", trace.manifest),
        ),
    ]


def trace_detail(trace: TraceView) -> list[Line]:
    ask = [
        (name.replace("_", " "), ", ".join(value) if isinstance(value, list | tuple) else value)
        for name, value in (trace.ask or {"as_of": trace.as_of}).items()
        if name not in ("task", "section") and value is not False and not isinstance(value, dict)
    ]
    return [
        plain(trace.task, "bold"),
        counts(trace),
        [],
        *funnel_lines(trace.funnel, bar_width=22),
        [],
        *fields(
            ("trace", trace.id),
            ("time", trace.at and local(trace.at, "%Y-%m-%d %H:%M:%S")),
            ("source", trace.source),
            ("asked by", trace.call_id),
            (
                "joined by",
                trace.joined_by and f"{trace.joined_by.replace('_', ' ')} ({trace.basis})",
            ),
            ("handed over", "yes" if trace.loaded else "no: a plan only"),
            ("signature", trace.signature),
            ("manifest", trace.manifest),
            ("sha256", trace.manifest_sha256),
            ("profile", trace.profile),
            *ask,
        ),
        *(plain(f"! {warning}", "yellow") for warning in trace.warnings),
    ]
