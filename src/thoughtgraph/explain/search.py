"""`search`: finds words and phrases in prompts, replies, commands, errors and edits."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

import msgspec

from thoughtgraph.capture.events import Prompt, Step
from thoughtgraph.conversation.events import Content, Edit
from thoughtgraph.conversation.search_index import INDEX
from thoughtgraph.core.paths import last_name
from thoughtgraph.core.times import format_time
from thoughtgraph.errors import InputError, TooLargeError
from thoughtgraph.explain.conversation import Conversation
from thoughtgraph.explain.query_context import QueryContext
from thoughtgraph.ledger.database import Row
from thoughtgraph.text.redact import storable
from thoughtgraph.text.words import index_words, query_words
from thoughtgraph.timeline.rows import Entry

KINDS = ("prompt", "reply", "plan", "feedback", "command", "error", "edit")
LONGEST_QUERY = 1000

_BODIES = {body.KIND: body for body in (Prompt, Step, Content, Edit)}
# What people said is what people look for most often.
_WEIGHTS = {"prompt": 1.5, "feedback": 1.5, "reply": 1.1}
_PAGE = 100
_EXCERPT = 200


@dataclass(frozen=True)
class Filters:
    """What a search is narrowed to. `sessions` holds the names of a repository's, or just one."""

    sessions: frozenset[str] | None = None
    file: str | None = None
    host: str | None = None
    kind: str | None = None
    since: int | None = None
    until: int | None = None


class Hit(msgspec.Struct):
    """One text that has the words."""

    session: str
    turn: int | None
    call_id: str | None
    excerpt: str
    # One of KINDS.
    kind: str
    at: str
    host: str | None
    title: str | None
    # The start and end of each matching word in the excerpt, and the id of the entry.
    marks: list[tuple[int, int]]
    node: int


class _Match(NamedTuple):
    """A text that may become a hit. Only those that do get an excerpt and a turn's number."""

    conversation: Conversation
    entry: Entry
    kind: str
    text: str
    at: str


def search(
    context: QueryContext, query: str, filters: Filters = Filters(), limit: int = 20
) -> list[Hit]:
    """The best first. All words must occur, and words in double quotes in that order."""
    if len(query) > LONGEST_QUERY:
        raise TooLargeError("search.too-long", f"a query has at most {LONGEST_QUERY:,} characters")
    if filters.kind not in (None, *KINDS):
        raise InputError("search.bad-filter", f"the kinds are {', '.join(KINDS)}")
    words, phrases = _parse(storable(query))
    if not words:
        raise InputError("search.empty", "the query has no word", "Search for a word or a phrase.")
    finder, scored = _MatchFinder(context, filters), []
    for page in _candidates(context, words, phrases, filters):
        for score, *event in page:
            if match := finder.match(*event):
                scored.append((score * _WEIGHTS.get(match.kind, 1), match))
                if len(scored) >= 2 * limit:
                    break
        if len(scored) >= 2 * limit:
            break
    scored.sort(key=lambda pair: (pair[0], pair[1].at), reverse=True)
    return [_hit(match, set(words)) for _, match in scored[:limit]]


def _hit(match: _Match, words: set[str]) -> Hit:
    session, entry = match.conversation.session, match.entry
    excerpt, marks = _excerpt(match.text, words)
    return Hit(
        session=session.name,
        turn=match.conversation.turn_of(entry),
        call_id=entry.ref if entry.kind == "step" else None,
        excerpt=excerpt,
        kind=match.kind,
        at=match.at,
        host=session.agent,
        title=session.title,
        marks=marks,
        node=entry.id,
    )


def _parse(query: str) -> tuple[list[str], list[list[str]]]:
    """A name such as `max_retries` or `src/app.py` is a phrase too."""
    query = re.sub("[“”„]", '"', query)
    quoted = re.findall(r'"([^"]+)"', query)
    loose = re.sub(r'"[^"]+"', " ", query)
    joined = re.findall(r"\w+(?:[./:-]+\w+)+|[^\W_]+(?:_+[^\W_]+)+", loose)
    phrases = [words for part in (*quoted, *joined) if (words := query_words(part, phrase=True))]
    words = [*query_words(loose), *(word for phrase in phrases for word in phrase)]
    return list(dict.fromkeys(words)), [phrase for phrase in phrases if len(phrase) > 1]


def _candidates(
    context: QueryContext, words: list[str], phrases: list[list[str]], filters: Filters
) -> Iterator[list[Row]]:
    """Pages of matching events, the best first: score, kind, session, call id, body and time."""
    db = context.db
    source, values = db.matching(INDEX, words, "all")
    conditions, parameters = ["1 = 1"], list(values)
    for phrase in phrases[:8]:
        inner, values = db.matching(INDEX, phrase, "phrase", ranked=False)
        conditions.append(f"m.id + 0 IN (SELECT id FROM ({inner}) phrase)")
        parameters += values
    narrowed = {"v.agent = ?": filters.host, "v.at >= ?": filters.since, "v.at < ?": filters.until}
    given = {condition: value for condition, value in narrowed.items() if value is not None}
    joined = "JOIN events v ON v.seq = m.id" if given else ""
    where = " AND ".join([*conditions, *given])
    sql = f"SELECT m.id, m.score FROM ({source}) m {joined} WHERE {where}"
    # Most searches end within the first page, which needs no full sort.
    for offset, most in ((0, _PAGE), (_PAGE, 2**31)):
        ordered = f"{sql} ORDER BY m.score DESC, m.id DESC LIMIT ? OFFSET ?"
        ranked = db.rows(ordered, *parameters, *given.values(), most, offset)
        for start in range(0, len(ranked), _PAGE):
            scores: dict[int, float] = dict(ranked[start : start + _PAGE])
            events = "SELECT seq, kind, session, call_id, body, at FROM events WHERE seq IN (...)"
            rows = {row[0]: row[1:] for row in db.rows_in(events, among=scores)}
            yield [(score, *rows[seq]) for seq, score in scores.items()]
        if len(ranked) < _PAGE:
            return


class _MatchFinder:
    """Keeps each matching event that passes the filters and that the viewer may see."""

    def __init__(self, context: QueryContext, filters: Filters) -> None:
        self._context, self._filters = context, filters
        self._conversations: dict[str, Conversation | None] = {}
        self._seen: set[tuple[int, str]] = set()
        self._turns_with_file: dict[str, set[int | None]] = {}

    def match(
        self, stored_kind: str, session: str, call_id: str | None, encoded: str, at: int
    ) -> _Match | None:
        body = msgspec.json.decode(encoded, type=_BODIES[stored_kind])
        assert isinstance(body, Prompt | Step | Content | Edit)
        kind = (
            body.role
            if isinstance(body, Content)
            else {"step": "command"}.get(stored_kind, stored_kind)
        )
        if self._filters.kind not in (None, kind) or not (
            conversation := self._conversation(session)
        ):
            return None
        entry = _entry_of(conversation, body, call_id)
        # A fork's copy is found in its origin, and what several sources reported is found once.
        if entry is None or entry.origin is not None or (entry.id, kind) in self._seen:
            return None
        if self._filters.file and not self._concerns_file(conversation, entry):
            return None
        self._seen.add((entry.id, kind))
        return _Match(conversation, entry, kind, body.searchable(), format_time(at))

    def _conversation(self, name: str) -> Conversation | None:
        if name not in self._conversations:
            context, wanted = self._context, self._filters.sessions
            number = context.db.value("SELECT id FROM sessions WHERE name = ?", name)
            session = (
                context.session(number) if number and (wanted is None or name in wanted) else None
            )
            self._conversations[name] = (
                Conversation(context.db, session, context.viewer) if session else None
            )
        return self._conversations[name]

    def _concerns_file(self, conversation: Conversation, entry: Entry) -> bool:
        """A step must touch the file. For a prompt or a reply, a step of its turn must."""
        file = (self._filters.file or "").replace("\\", "/").removeprefix("./")

        def touches(step: Entry) -> bool:
            paths = [*step.files.read, *step.files.wrote] if step.files else []
            return any(f"/{path}".replace("\\", "/").endswith(f"/{file}") for path in paths)

        if entry.kind == "step":
            return touches(entry)
        if (name := conversation.session.name) not in self._turns_with_file:
            touching = "e.id IN (SELECT entry FROM touches WHERE name = ? AND kind = 'file')"
            steps = filter(touches, conversation.entries(touching, last_name(file)))
            self._turns_with_file[name] = set(map(conversation.turn_of, steps))
        return conversation.turn_of(entry) in self._turns_with_file[name]


def _entry_of(
    conversation: Conversation, body: Prompt | Step | Content | Edit, call_id: str | None
) -> Entry | None:
    if not conversation.session.admits(body.owner):
        return None
    if ref := call_id or getattr(body, "ref", None):
        found = conversation.entries("e.ref = ? AND e.kind IN ('step', 'prompt')", ref)
    else:  # A hook gives a prompt no id, and some hooks give a call none.
        found = conversation.entries("e.kind = ? AND e.text = ?", body.KIND, body.searchable())
    return found[0] if found else None


def _excerpt(text: str, wanted: set[str]) -> tuple[str, list[tuple[int, int]]]:
    """The part of the text that has the most of the words, and where each is in that part."""
    text = " ".join(text.split())
    # A stem starts as its word does, so only words that start so need stemming.
    starts = "|".join(re.escape(word[: max(min(len(word) - 2, 4), 1)]) for word in wanted)
    matches = list(islice(re.finditer(rf"(?i)(?<![a-z0-9])(?:{starts})[^\W_]*", text), 300))
    meant = {each: wanted.intersection(index_words(each)) for each in {m[0] for m in matches}}
    found = [(match.span(), words) for match in matches if (words := meant[match[0]])]

    def distinct_from(start: int) -> int:
        return len(
            {
                word
                for (a, b), words in found
                if start <= a and b <= start + _EXCERPT - 50
                for word in words
            }
        )

    # With one word, every place is as good as the first.
    places = [a for (a, _), _ in found[: 40 if len(wanted) > 1 else 1]]
    first = max(places, key=distinct_from, default=0)
    start = 0 if first < 50 else text.find(" ", first - 50, first) + 1 or first
    lead, tail = "…" if start else "", "…" if start + _EXCERPT < len(text) else ""
    shift = len(lead) - start
    marks = [(a + shift, b + shift) for (a, b), _ in found if start <= a and b <= start + _EXCERPT]
    return lead + text[start : start + _EXCERPT] + tail, marks
