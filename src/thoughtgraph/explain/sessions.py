"""Lists sessions, and finds one by its id or the start of it."""

import os
import re
from collections.abc import Container, Mapping
from itertools import islice

import msgspec

from thoughtgraph.core.paths import path_key, with_capital_drive
from thoughtgraph.core.settings import Price
from thoughtgraph.core.times import format_time
from thoughtgraph.errors import InputError, NotFoundError
from thoughtgraph.explain.timeline import matches, sessions_containing
from thoughtgraph.explain.tokens import Tokens, cost_of, total_of, use_by_session
from thoughtgraph.explain.viewer import EVERYONE, Viewer
from thoughtgraph.ledger import Database, placeholders
from thoughtgraph.ledger.database import Row
from thoughtgraph.repositories.index import Repositories
from thoughtgraph.text.redact import identifier
from thoughtgraph.timeline.rows import SELECT_SESSIONS, Session

_NEWEST_FIRST = "ORDER BY started DESC, id DESC"


class SessionSummary(msgspec.Struct):
    """A session as lists show it."""

    id: str
    agent: str | None
    project: str | None
    started: str
    steps: int
    traces: int
    decisions: int
    failed: int
    title: str | None
    model: str | None
    latest: str
    sources: list[str]
    tokens: Tokens = msgspec.field(default_factory=Tokens)
    # The cost in USD, from the user's prices or the host's record. None without either.
    cost: float | None = None
    repository: str | None = None
    # The last branch that the session was on.
    branch: str | None = None


def list_sessions(
    db: Database,
    limit: int | None = None,
    *,
    project: str | None = None,
    viewer: Viewer = EVERYONE,
    prices: Mapping[str, Price] | None = None,
) -> list[SessionSummary]:
    within, values = viewer.condition("agent")
    if project:
        in_project, more = project_condition(db, project)
        within, values = f"{within} AND {in_project}", (*values, *more)
    newest = f"{SELECT_SESSIONS} WHERE {within} {_NEWEST_FIRST} LIMIT ?"
    rows = db.rows(newest, *values, 2**62 if limit is None else limit)
    return summaries_of(db, rows, prices)


def project_condition(db: Database, project: str) -> tuple[str, tuple[str, ...]]:
    """SQL on the columns of `sessions`, and its values, for a repository's name or a folder.

    A folder in a known repository stands for that whole repository.
    """
    repositories = Repositories(db)
    folder = os.path.abspath(project) if project.startswith(".") else project
    named, located = repositories.named(project), repositories.locate(folder)
    repository = named.id if named else located.repository if located else ""
    recorded = db.rows("SELECT DISTINCT project FROM sessions WHERE project IS NOT NULL")
    spellings = [project, *(each for (each,) in recorded if path_key(each) == path_key(folder))]
    members = "SELECT session FROM session_roots WHERE repository = ?"
    condition = f"(project IN {placeholders(len(spellings))} OR name IN ({members}))"
    return condition, (*spellings, repository)


def search_sessions(
    db: Database,
    viewer: Viewer,
    wanted: str,
    offset: int,
    limit: int,
    *,
    in_steps: bool = False,
    project: str | None = None,
    also: Container[str] = (),
) -> tuple[list[SessionSummary], int]:
    """A page of those that have every word or are in `also`, newest first, and their number."""
    seen, agents = viewer.condition("agent")
    if project:
        in_project, more = project_condition(db, project)
        seen, agents = f"{seen} AND {in_project}", (*agents, *more)
    if not wanted:
        page = f"{SELECT_SESSIONS} WHERE {seen} {_NEWEST_FIRST} LIMIT ? OFFSET ?"
        total = db.value(f"SELECT count(*) FROM sessions WHERE {seen}", *agents)
        return summaries_of(db, db.rows(page, *agents, limit, offset)), total
    deeper = sessions_containing(db, wanted, viewer) if in_steps else set()
    about = f"SELECT id, name, agent, project, title, model FROM sessions WHERE {seen}"
    numbers = [
        number
        for number, *texts in db.rows(f"{about} {_NEWEST_FIRST}", *agents)
        if texts[0] in deeper or texts[0] in also or matches(wanted, *texts)
    ]
    chosen = numbers[offset : offset + limit]
    rows = db.rows_in(f"{SELECT_SESSIONS} WHERE id IN (...) {_NEWEST_FIRST}", among=chosen)
    return summaries_of(db, rows), len(numbers)


def agent_of_knowledge(
    db: Database, name: str, agent: str, viewer: Viewer
) -> tuple[int | None, str | None]:
    """The session of exactly that id, and the agent as named, or else the last to use a vault."""
    number = db.value("SELECT id FROM sessions WHERE name = ?", identifier(name))
    if agent:
        viewer.require(agent)
        return number, agent
    seen, agents = viewer.condition("v.agent")
    return number, db.value(
        "SELECT v.agent FROM entries e JOIN events v ON v.seq = e.id WHERE e.session = ?"
        f" AND e.kind IN ('read', 'write') AND {seen} ORDER BY e.rank DESC LIMIT 1",
        number or 0,
        *agents,
    )


def summaries_of(
    db: Database, rows: list[Row], prices: Mapping[str, Price] | None = None
) -> list[SessionSummary]:
    """Summarises rows of `sessions`, with their tokens, repositories and branches."""
    sessions = [Session(*row) for row in rows]
    uses, summaries = use_by_session(db, sessions), [summary_of(each) for each in sessions]
    repositories = Repositories(db)
    branches = repositories.branches_of([summary.id for summary in summaries])
    for summary in summaries:
        repository = repositories.of_session(summary.id)
        summary.repository = repository.name if repository else None
        summary.branch = branches.get(summary.id)
        own = uses.get(summary.id, [])
        summary.tokens, summary.cost = total_of(own), cost_of(own, prices or {})
    return summaries


def summary_of(session: Session) -> SessionSummary:
    return SessionSummary(
        id=session.name,
        agent=session.agent,
        project=session.project and with_capital_drive(session.project),
        started=format_time(session.started),
        steps=session.steps,
        traces=session.traces,
        decisions=session.decisions,
        failed=session.failed,
        title=session.title,
        model=session.model,
        latest=format_time(session.latest),
        sources=session.sources.split(","),
    )


def find_session(db: Database, name: str | None, viewer: Viewer = EVERYONE) -> Session:
    """Finds a session by its id, or by a start that only one id has. With no name, the newest."""
    if name is None:
        for row in db.rows(f"{SELECT_SESSIONS} {_NEWEST_FIRST} LIMIT 1"):
            return Session(*row)
        raise InputError("session.none", "nothing is recorded yet", "Run: thoughtgraph import")
    if session := _match(db, name, viewer):
        return session
    message = f"no session has the id {identifier(name)!r}"
    raise NotFoundError("session.not-found", message, "List them with: thoughtgraph sessions")


def session_to_write(db: Database, name: str) -> tuple[str, bool]:
    """The id that a new event gets, and whether that session exists.

    Only what looks like the start of a UUID is completed: `run-1` must not land in `run-10`.
    """
    if not name.strip():
        raise InputError("session.invalid", "the session id is empty", "Name one, or leave it out.")
    if re.fullmatch("[0-9a-f]{8}[0-9a-f-]*", name) and (session := _match(db, name)):
        return session.name, True
    return name, bool(db.value("SELECT 1 FROM sessions WHERE name = ?", identifier(name)))


def _match(db: Database, name: str, viewer: Viewer = EVERYONE) -> Session | None:
    name = identifier(name)

    def visible(condition: str, *values: object) -> list[Session]:
        rows = db.rows(f"{SELECT_SESSIONS} WHERE {condition} ORDER BY name", *values)
        sessions = (Session(*row) for row in rows)
        return list(islice((each for each in sessions if viewer.sees_session(db, each)), 4))

    found = visible("name = ?", name)
    if name and not found:
        found = visible("substr(name, 1, ?) = ?", len(name), name)
    if len(found) > 1:
        names = ", ".join(session.name for session in found)
        message = f"several sessions have an id that starts with {name!r}, such as {names}"
        raise InputError("session.ambiguous", message, "Give more of the id.")
    return found[0] if found else None
