"""A decision as another CSTP server stored it.

Such a store holds values that its server never checked, and they are kept. But one that cannot be
read raises ValueError: it is never replaced by a default.
"""

import re
from collections.abc import Callable
from typing import Any, TypeVar

import msgspec

from thoughtgraph.core.times import parse_time
from thoughtgraph.decisions import drafts
from thoughtgraph.decisions.cstp import params
from thoughtgraph.decisions.guardrails.rules import number
from thoughtgraph.decisions.records import WORTH, Decision, Deliberation, Json, Reason
from thoughtgraph.manifest import values

T = TypeVar("T")
# Among the details, these stay text even if they look like numbers.
_TEXT_KEYS = ("file", "commit", "thought", "output", "tags", "kpi_indicators")
_LITERAL = re.compile(r"true|false|-?(?:0|[1-9][0-9]{0,14})(?:\.[0-9]+)?")


class _Fields:
    """Reads the fields of a stored decision, whose names have changed over time.

    Each method takes the names that a field has had, and reads the first that is set.
    """

    def __init__(self, stored: Json) -> None:
        self._stored = {key.strip().lower(): value for key, value in stored.items()}

    def get(self, *names: str) -> Any:
        found = (self._stored.get(name) for name in names)
        return next((value for value in found if value not in (None, "")), None)

    def text(self, *names: str) -> str | None:
        return self.read(str, "text", *names)

    def keyword(self, name: str) -> str | None:
        return self.read(lambda value: values.keyword(str(value)), "a word", name)

    def number(self, name: str, default: float) -> float:
        amount = self.read(number, "a number such as 0.8", name)
        return default if amount is None else amount

    def time(self, *names: str) -> int | None:
        return self.read(parse_time, "a time such as 2026-03-04T09:00:00Z", *names)

    def items(self, name: str) -> list[Any]:
        found = self.get(name) or []
        return found if isinstance(found, list) else [found]

    def read(self, reader: Callable[[Any], T | None], form: str, *names: str) -> T | None:
        if (written := self.get(*names)) is None:
            return None
        if (value := reader(written)) is None:
            raise ValueError(f"{' or '.join(names)} is {str(written)[:60]!r}; write {form}")
        return value


def decision_of(stored: Json) -> Decision:
    if isinstance(project := stored.get("project"), dict):
        stored = {**project, **stored, "project": project.get("name")}
    fields = _Fields(stored)
    name, wording = fields.text("id"), fields.text("decision", "summary")
    created = fields.time("created_at", "date")
    if not name or not wording or created is None:
        raise ValueError("it needs an id, a decision and a date")
    made = Decision(
        id=name,
        decision=wording,
        recorded_by=fields.text("recorded_by", "agent_id") or "unknown",
        created=created,
        confidence=fields.number("confidence", 0.5),
        category=fields.keyword("category") or "process",
        stakes=fields.keyword("stakes") or "medium",
        context=fields.text("context"),
        pattern=fields.text("pattern"),
        project=fields.text("project"),
        feature=fields.text("feature"),
        pr=fields.read(_pull_request, "its number", "pr"),
        tags=[str(tag) for tag in fields.items("tags") if tag is not None],
        reasons=[_reason(each) for each in fields.items("reasons") if each],
        bridge=drafts.bridge_of(params.parse(fields.get("bridge") or {}, params.GivenBridge)),
        deliberation=_deliberation(fields.get("deliberation")),
        related_to=[_hit(each) for each in fields.items("related_to") if each],
        review_by=fields.read(_day, "a date such as 2026-03-04", "review_by"),
        details={key: _typed(key, value) for key in drafts.DETAILS if (value := fields.get(key))},
    )
    _add_review(made, fields)
    return made


def _add_review(made: Decision, fields: _Fields) -> None:
    outcome = fields.keyword("outcome")
    if outcome in (None, "pending"):
        return
    if outcome not in WORTH:
        raise ValueError(f"outcome is {outcome!r}; write one of {', '.join(WORTH)}")
    made.outcome = outcome
    made.reviewed = fields.time("reviewed_at") or made.created
    made.reviewed_by = fields.text("reviewed_by")
    made.actual_result = fields.text("actual_result", "outcome_result")
    made.lessons = fields.text("lessons", "outcome_lessons")
    made.review_notes = fields.text("review_notes", "outcome_notes")
    kpis = fields.get("affected_kpis")
    made.affected_kpis = msgspec.convert(kpis, dict[str, float] | None, strict=False)


def _deliberation(written: Json | None) -> Deliberation | None:
    given = params.parse(written, params.GivenDeliberation) if written else None
    if found := drafts.sent_deliberation(given):
        found.timing_ms = found.total_duration_ms
        for each in found.inputs + found.steps:
            each["basis"], each["imported"] = "reported", True
    return found


def _reason(written: object) -> Reason:
    fields = _Fields(written if isinstance(written, dict) else {"text": written})
    kind, text = fields.keyword("type") or "analysis", fields.text("text") or ""
    return Reason(kind, text, fields.number("strength", 0.8))


def _hit(written: object) -> Json:
    fields = _Fields(written if isinstance(written, dict) else {"id": written})
    return {
        "id": fields.text("id") or "",
        "summary": fields.text("summary") or "",
        "distance": fields.number("distance", 0),
    }


def _pull_request(written: object) -> int | None:
    found = re.fullmatch(r"(?:#|.*/pull/)?(-?[0-9]{1,15})(?:\.0)?", str(written).strip())
    return int(found[1]) if found else None


def _day(written: object) -> str | None:
    try:
        return values.day(str(written)).isoformat()
    except values.UnreadableError:
        return None


def _typed(key: str, value: Any) -> Any:
    """A file's values are read as text. These are shown as they are, so they need their types."""
    if isinstance(value, dict):
        return {name: _typed(name, item) for name, item in value.items()}
    if isinstance(value, list):
        return [_typed(key, item) for item in value]
    if isinstance(value, str) and key not in _TEXT_KEYS and _LITERAL.fullmatch(value.lower()):
        return msgspec.json.decode(value.lower())
    return value
