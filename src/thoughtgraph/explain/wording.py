"""The sentences that several answers share."""

from typing import Any

from msgspec.structs import replace

from thoughtgraph.decisions.records import Decision
from thoughtgraph.explain.answers import Fact, short
from thoughtgraph.explain.query_context import QueryContext, Use
from thoughtgraph.explain.reliance import ENDED, fate_of, reason_of, review_flags, title_of
from thoughtgraph.explain.timeline import basis_of
from thoughtgraph.timeline.facts import DecisionFacts
from thoughtgraph.timeline.rows import Entry

_VERBS = {
    "given": "was given",
    "planned": "had in its plan",
    "read": "read",
    "found": "was shown",
    "listed": "was listed",
    "wrote": "wrote",
    "deliberated": "had in its deliberation",
}


def describe(entry: Entry) -> str:
    text = short(entry.text, 200)
    if entry.kind == "decision":
        return f"Decision {entry.facts_as(DecisionFacts).decision}: {text}"
    if entry.kind == "step":
        return f"{entry.tool or 'unknown'} {text} ({entry.status or 'unknown'})"
    return text or entry.kind.capitalize()


def describe_in(context: QueryContext, entry: Entry) -> str:
    """Like `describe`, with a file tool's path written as `shown_path` writes it."""
    named = [*entry.files.read, *entry.files.wrote] if entry.files else []
    if named == [entry.text] and not (entry.files and entry.files.inferred):
        entry = replace(entry, text=context.shown_path(entry.text, entry))
    return describe(entry)


def entry_fact(context: QueryContext, entry: Entry, lead: str = "") -> Fact:
    # Which files a step touched may be a guess, but the step itself was seen.
    basis = "observed" if entry.kind == "step" else basis_of(entry)
    return context.fact(entry, lead + describe_in(context, entry), basis)


def verdict(gate: str | None) -> str:
    return f"skipped at {gate}" if gate else "selected"


def review_notes(context: QueryContext, made: Decision) -> list[str]:
    return [f"Needs review: {flag}." for flag in review_flags(context.db, made)]


def session_use_fact(context: QueryContext, use: Use) -> Fact:
    return use_fact(context, use, f"Session {context.name_of(use.entry)}")


def use_fact(context: QueryContext, use: Use, who: str = "It") -> Fact:
    touch, entry = use
    about: dict[str, Any] = {touch.kind: touch.place if touch.kind == "file" else touch.name}
    fate = None
    if touch.kind == "record":
        thing = f"record {touch.name}" + _at(touch.version)
        if title := title_of(context.db, touch.place, touch.name, touch.version):
            thing += f' "{short(title, 60)}"'
        about |= {"revision": int(touch.version or 0), "vault": touch.place}
        fate = fate_of(context.db, touch.place, touch.name, touch.version)
    else:
        is_unit = touch.kind == "unit"
        thing = f"unit {touch.name}" if is_unit else context.shown_path(touch.place, entry)
        thing += _at(touch.version[:12])
        about["sha256"] = touch.version
    fact = context.fact(entry, f"{who} {_VERBS[touch.action]} {thing}{_how(entry)}", **about)
    if fate:
        fact.notes.append(f"It has since been {fate}.")
        # The reason is the vault's own text, which a limited viewer may not be entitled to.
        if fate in ENDED and not context.viewer.is_limited:
            reason = reason_of(context.db, touch.place, touch.name)
            fact.notes += [f"The reason given: {short(reason, 200)}"] if reason else []
        fact.tone = None if fate == "edited" else "warn"
    if entry.status == "failed":
        fact.notes.append("The command failed, perhaps before that.")
    return fact


def _at(version: str) -> str:
    return f"@{version}" if version else ""


def _how(entry: Entry) -> str:
    if entry.kind == "given":
        return " without a gate"
    if entry.kind == "step" and basis_of(entry) == "inferred":
        return f", by {short(entry.text, 60)}"
    return ""
