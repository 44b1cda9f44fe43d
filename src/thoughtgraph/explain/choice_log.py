"""Lists, searches and shows a person's choices across sessions, beside the agents' decisions.

A choice is part of a conversation, so it is shown only to a viewer who may see its session.
"""

from dataclasses import dataclass
from functools import cache, partial

from thoughtgraph.core.times import format_time
from thoughtgraph.decisions.choice_index import INDEX
from thoughtgraph.decisions.cstp import params
from thoughtgraph.decisions.records import Json, day_of
from thoughtgraph.decisions.search import MOST_WORDS, SHORTEST_ID, time_range
from thoughtgraph.explain.answers import short
from thoughtgraph.explain.choice_inputs import deliberation_before
from thoughtgraph.explain.choices import PREFIX, choice_view
from thoughtgraph.explain.conversation import Conversation
from thoughtgraph.explain.viewer import Viewer
from thoughtgraph.ledger import Database
from thoughtgraph.ledger.database import Mode
from thoughtgraph.text.redact import identifier
from thoughtgraph.text.words import query_words
from thoughtgraph.timeline.facts import ChoiceFacts
from thoughtgraph.timeline.rows import SELECT_ENTRIES, Entry

# `kind <> 'step'` lets the partial index be used. A fork's copy has an origin, and is left out.
_IS_CHOICE = "e.kind = 'choice' AND e.kind <> 'step' AND e.origin IS NULL"
# A choice has none of these, so a filter on any of them leaves every choice out.
_AGENTS_ONLY = (
    "category", "stakes", "status", "feature", "pr", "tags", "min_confidence", "max_confidence",
    "has_outcome", "blocked",
)  # fmt: skip
# Fields that a choice lacks. They are null, so that a program that reads a list of decisions finds
# the fields that it expects.
_NULL_FIELDS = (
    "category", "stakes", "status", "context", "feature", "pr", "pattern", "outcome",
    "actual_result", "lessons", "review_notes", "reviewed_at",
)  # fmt: skip
_LONGEST_QUESTION = 90
_IN_A_HIT = (
    "id", "made_by", "basis", "type", "options", "date", "project", "session", "rewound",
    "category", "confidence", "stakes", "status",
)  # fmt: skip


@dataclass(frozen=True)
class FoundChoice:
    """A choice that matches: its entry, its time, and how well its words match."""

    entry: int
    at: int
    score: float


@dataclass(frozen=True)
class ChoiceLog:
    """The choices that one viewer may see."""

    viewer: Viewer

    def matching(
        self, db: Database, filters: params.Filters, text: str = "", mode: Mode = "all"
    ) -> list[FoundChoice]:
        """The best first, and then the newest."""
        if any(getattr(filters, name) for name in _AGENTS_ONLY):
            return []
        own, agents = self.viewer.entry_condition()
        source, values = _candidates(db, text, mode)
        conditions = {
            "s.agent = ?": filters.agent,
            "s.project = ?": filters.project,
            **dict(zip(("e.at >= ?", "e.at <= ?"), time_range(filters), strict=True)),
        }
        given = {sql: value for sql, value in conditions.items() if value is not None}
        rows = db.rows(
            f"SELECT e.id, e.at, {source} JOIN sessions s ON s.id = e.session"
            f" WHERE {' AND '.join([_IS_CHOICE, own, *given])} ORDER BY 3 DESC, 2 DESC, 1 DESC",
            *(*values, *agents, *given.values()),
        )
        sees = cache(partial(self._sees, db))
        return [FoundChoice(*row[:3]) for row in rows if sees(row[3])]

    def search(self, db: Database, text: str, filters: params.Filters, limit: int) -> list[Json]:
        """Shaped like the hits of a search of decisions. Without text, the newest."""
        found = self.matching(db, filters, text, "any")[:limit]
        views = self.views(db, [each.entry for each in found])
        return [
            {name: view[name] for name in _IN_A_HIT}
            | {"title": view["title"], "distance": round(1 / (1 + each.score), 4)}
            for each, view in zip(found, views, strict=True)
        ]

    def views(self, db: Database, numbers: list[int]) -> list[Json]:
        """Describes the choices whose entries `matching` gave, in the same order."""
        rows = db.rows_in(f"{SELECT_ENTRIES} WHERE id IN (...)", among=numbers)
        entries = {entry.id: entry for entry in map(Entry.from_row, rows)}
        conversation = cache(lambda session: Conversation.of(db, session, self.viewer))
        return [_view(conversation(entries[n].session), entries[n]) for n in numbers]

    def named(self, db: Database, name: str) -> Json | None:
        """The choice with that id, or the only one whose id starts so, with its deliberation."""
        own, agents = self.viewer.entry_condition()
        rows = db.rows(
            f"{SELECT_ENTRIES} e WHERE e.ref >= ? AND e.ref < ? AND {_IS_CHOICE} AND {own}"
            " ORDER BY e.id LIMIT 50",
            *(*_ref_range(name), *agents),
        )
        found = [each for each in map(Entry.from_row, rows) if self._sees(db, each.session)]
        if not name.strip() or len({each.ref for each in found}) != 1:
            return None
        conversation = Conversation.of(db, found[0].session, self.viewer)
        deliberation = deliberation_before(db, self.viewer, conversation, found[0])
        return _view(conversation, found[0]) | {"deliberation": deliberation, "titles": {}}

    def agents(self, db: Database) -> list[str]:
        """The agents in whose sessions the person made a choice."""
        rows = db.rows(
            "SELECT DISTINCT s.agent FROM entries e JOIN sessions s ON s.id = e.session"
            f" WHERE {_IS_CHOICE} AND s.agent IS NOT NULL"
        )
        return [agent for (agent,) in rows if self.viewer.sees(agent)]

    def _sees(self, db: Database, session: int) -> bool:
        viewer = self.viewer
        return not viewer.is_limited or viewer.sees_session(
            db, Conversation.of(db, session).session
        )


def _candidates(db: Database, text: str, mode: Mode) -> tuple[str, tuple[object, ...]]:
    """SQL for the score and session of each entry `e` with those words, or with that id."""
    if not text.strip():
        return "0, e.session FROM entries e", ()
    words = list(dict.fromkeys(query_words(text)))[:MOST_WORDS]
    by_id = "SELECT id, 1000 AS score FROM entries WHERE ref >= ? AND ref < ?"
    named = len(text.strip()) >= SHORTEST_ID and db.value(f"{by_id} LIMIT 1", *_ref_range(text))
    sql, values = (
        (by_id, _ref_range(text)) if named or not words else db.matching(INDEX, words, mode)
    )
    return f"f.score, e.session FROM ({sql}) f JOIN entries e ON e.id = f.id", values


def _ref_range(name: str) -> tuple[str, str]:
    start = PREFIX + identifier(name.strip().removeprefix(PREFIX))
    return start, start + "~"


def _title(entry: Entry, project: str | None) -> str:
    """The choice with its question cut short, so that a list shows the person's words."""
    facts = entry.facts_as(ChoiceFacts)
    if facts.question not in entry.text:  # The text itself was cut.
        return f"{short(facts.question, _LONGEST_QUESTION)} → {facts.answer}"
    question = short(facts.question.replace(f"{project}/", ""), _LONGEST_QUESTION)
    return entry.text.replace(facts.question, question, 1)


def _view(conversation: Conversation, entry: Entry) -> Json:
    session = conversation.session
    return (
        dict.fromkeys(_NULL_FIELDS)
        | {"tags": [], "reasons": [], "blocked": False, "needs_review": []}
        | choice_view(conversation, entry)
        | {
            "title": _title(entry, session.project),
            "recorded_by": session.agent,
            "project": session.project,
            "date": day_of(entry.at),
            "updated_at": format_time(entry.at),
            "node": entry.id,
            "rewound": conversation.is_rewound(entry),
        }
    )
