"""Lists lessons, and turns one into a vault claim or a line for an instruction file."""

import contextlib
import re
from collections.abc import Sequence
from typing import Any

from thoughtgraph.access import Caller
from thoughtgraph.app.services import Services
from thoughtgraph.errors import InputError, NotFoundError, ThoughtgraphError
from thoughtgraph.explain.answers import Answer
from thoughtgraph.explain.knowledge.stores import look
from thoughtgraph.explain.lessons import Lesson, find_lessons, is_question, lessons, quotation
from thoughtgraph.explain.query_context import QueryContext, ambiguous
from thoughtgraph.explain.scope import WHOLE_HISTORY, Scope
from thoughtgraph.vault.access import VaultContext
from thoughtgraph.vault.write.claims import Memory, Remembering, remember

_LONGEST_RULE = 500
_MOST_CITED = 20
_SHORTEST_ID = 4
# A claim's attribution names the lesson that it was made from.
_ATTRIBUTION = re.compile(r"\(lesson ([0-9a-f]{10})\)$")


def list_lessons(
    services: Services,
    context: QueryContext,
    scope: Scope = WHOLE_HISTORY,
    *,
    everything: bool = False,
) -> Answer:
    return lessons(context, scope, _accepted(services, context), everything=everything)


def lesson_named(context: QueryContext, name: str, scope: Scope = WHOLE_HISTORY) -> Lesson:
    """Finds a lesson by the id of any of its corrections, or by the start of such an id."""
    found = [
        lesson
        for lesson in find_lessons(context, scope, everything=True)[0]
        if len(name) >= _SHORTEST_ID and any(c.id.startswith(name) for c in lesson.corrections)
    ]
    if len(found) > 1:
        raise ambiguous(name, [lesson.id for lesson in found])
    if not found:
        message = f"no lesson has the id {name[:50]!r}"
        raise NotFoundError("explain.not-found", message, "`thoughtgraph lessons` lists the ids.")
    return found[0]


def rule_of(lesson: Lesson, wording: str | None = None) -> str:
    """The lesson as one line: in the person's words, or as it has been reworded."""
    rule = " ".join((lesson.words if wording is None else wording).split())
    remedy = 'Word it as a rule, with --as "WORDING".'
    if not 0 < len(rule) <= _LONGEST_RULE:
        raise InputError("lessons.no-rule", f"a rule has 1 to {_LONGEST_RULE} characters", remedy)
    if rule.endswith(("?", "？")) or (wording is None and is_question(rule)):
        raise InputError("lessons.no-rule", f"{rule!r} is a question, and not a rule", remedy)
    return rule


def instruction_lines(found: Sequence[Lesson]) -> list[str]:
    """Lines for CLAUDE.md or AGENTS.md, leaving out questions and rules that are there already."""
    return [f"- {rule_of(each)}" for each in found if not (each.is_question or each.instruction)]


def accept(
    services: Services, lesson: Lesson, wording: str | None = None, agent: str | None = None
) -> dict[str, Any]:
    """Saves a claim whose evidence is the person's words. Call this outside a `query_context`.

    The vault is the named agent's, or else that of the host which was corrected last.
    """
    rule = rule_of(lesson, wording)
    agent = services.vaults.default_agent(agent or _agent_for(services, lesson))
    given = Remembering(
        attribution=f"The user (lesson {lesson.id})",
        excerpt="\n".join(map(quotation, lesson.corrections[-_MOST_CITED:])),
        items=[Memory(text=services.redactor.text(rule), kind="preference", infer_subject=False)],
    )
    saved = services.vaults.visit(Caller(agent, "cli"), lambda v: remember(v, given), "person")
    if not saved["items"]:
        reason = saved["receipt"].get("message", "")
        raise InputError("lessons.no-rule", f"the vault refused the claim. {reason}".strip())
    item = saved["items"][0]
    return {
        "lesson": lesson.id,
        "rule": rule,
        "agent": agent,
        "record": item["id"],
        "status": item["status"],
    }


def _agent_for(services: Services, lesson: Lesson) -> str | None:
    """The agent whose vault gets the lesson: the host of its latest correction.

    None if just one other agent has a vault or is connected. That agent is then the default.
    """
    host, vaults = lesson.corrections[-1].session.agent, services.vaults
    known = {*vaults.agents(), *vaults.connected_agents()}
    return None if len(known) == 1 and host not in known else host


def _accepted(services: Services, context: QueryContext) -> dict[str, str]:
    """The current claim that was made from each accepted lesson, by the lesson's id."""
    found: dict[str, str] = {}
    if context.viewer.is_limited or not (services.settings.home / "knowledge").is_dir():
        return found
    for store in services.vaults.registry().stores.values():
        # One store that cannot be opened must not hide the lessons.
        with contextlib.suppress(ThoughtgraphError):
            found |= look(services.vaults, store, "operator", _claims_from_lessons)
    return found


def _claims_from_lessons(context: VaultContext) -> dict[str, str]:
    return {
        named[1]: record.id
        for same in context.catalog.keys("id").values()
        for record in same
        if (named := _ATTRIBUTION.search(record.front.attribution or ""))
        and context.catalog.is_current(record)
    }
