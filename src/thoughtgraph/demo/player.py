"""Plays the demo's scenarios through the real services, into a data folder."""

import shutil
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any, Literal, TypeVar

from thoughtgraph.access import Caller
from thoughtgraph.app.services import Services
from thoughtgraph.capture.events import Prompt, SessionInfo, Step
from thoughtgraph.context.delivery import Loaded
from thoughtgraph.context.policy import LoadWishes, Policy
from thoughtgraph.core.atomic_write import write_whole
from thoughtgraph.core.settings import Limits, load_settings
from thoughtgraph.core.times import SECOND, now
from thoughtgraph.decisions.cstp import methods
from thoughtgraph.decisions.records import Json
from thoughtgraph.demo.catalogue import Scenario, scenarios
from thoughtgraph.ledger import Event
from thoughtgraph.recorder.tool_calls import describe
from thoughtgraph.timeline.projection import TimelineEvent
from thoughtgraph.vault.access import VaultContext
from thoughtgraph.vault.read import record as reading
from thoughtgraph.vault.read import search
from thoughtgraph.vault.write import claims, lifecycle, new_records

T = TypeVar("T")

CONFIG = """\
[inspector]
default_agent = "incident-response"

[[decisions.workflow]]
stakes = ["critical"]
needs = ["query", "guardrail"]
"""
_RULES = """\
- id: sure-enough
  description: High stakes need confidence
  condition: {stakes: [high, critical], confidence_lt: 0.75}
  action: block
  message: "Confidence {confidence} is too low for {stakes} stakes"
"""
_STORY = "incident-response"
SHOWN_FIRST = f"{_STORY}-advanced"
_TOOLS = {
    "queryDecisions": "query_decisions",
    "checkGuardrails": "check_action",
    "recordThought": "record_thought",
    "recordDecision": "log_decision",
}
_NOOR = "Noor Haddad"
_TOLD = (
    "Noor: Checkout's pool is capped at 200 connections.\nNoor: It depends on the orders database."
)


class _Clock:
    """Starts some hours ago and ticks as it is read, so that the sessions are spread out."""

    def __init__(self) -> None:
        self.at = now() - 9 * 3600 * SECOND

    def __call__(self) -> int:
        self.at += SECOND // 5
        return self.at


class _Session:
    def __init__(self, services: Services, agent: str, name: str, prompt: str) -> None:
        self.services = services
        self._numbers = count(1)
        project = str(_project(services, agent))
        self.caller = Caller(agent, "demo", name, "named", cwd=project)
        title = name.replace("-", " ").capitalize()
        self._record(SessionInfo(cwd=project, title=title, titled_by_user=True))
        self._record(Prompt(title=prompt))

    def step(self, tool: str, command: str, subagent: str | None = None) -> Caller:
        """The caller of whatever that step asks for."""
        self.caller = replace(self.caller, call_id=f"{self.caller.session}-{next(self._numbers)}")
        given = {"file_path" if tool in ("Read", "Write", "Edit") else "command": command}
        fields: dict[str, Any] = describe(tool, given, self.caller.cwd, self.services.redactor)
        self._record(Step(tool=tool, status="ok", subagent=subagent, **fields), self.caller.call_id)
        return self.caller

    def cstp(self, method: str, about: str, **params: Any) -> Json:
        caller = self.step(_TOOLS[method], about)
        return methods.call(self.services.decisions(caller), method, params)

    def vault(
        self, tool: str, about: str, run: Callable[[VaultContext, T], Json], given: T
    ) -> Json:
        return self.services.vaults.visit(self.step(tool, about), lambda visit: run(visit, given))

    def save(self, kind: Literal["page", "relationship"], **given: Any) -> str:
        batch = new_records.Batch(items=[new_records.Item(kind=kind, input=given)])
        batch.expected_ontology_fingerprint = self.fingerprint()
        return str(self.vault("vault_write", given["title"], new_records.write, batch)["id"])

    def peek(self, name: str) -> Json:
        """A record with its metadata, in a way that leaves no read behind."""
        read = partial(reading.read, given=reading.Reading(id=name, metadata_view="full"))
        record: Json = self.services.vaults.visit(self.caller, read, "person")["record"]
        return record

    def fingerprint(self) -> str | None:
        return self.services.vaults.visit(self.caller, lambda v: v.catalog.vocabulary.fingerprint)

    def _record(self, body: TimelineEvent, call_id: str | None = None) -> None:
        at = self.services.clock()
        event = Event(body, at, "demo", str(at), self.caller.agent, self.caller.session, call_id)
        self.services.ledger.append([event])


def play(home: Path) -> list[str]:
    """Returns commands that are worth trying afterwards."""
    (home / "guardrails").mkdir(parents=True, exist_ok=True)
    write_whole(home / "config.toml", CONFIG.encode())
    write_whole(home / "guardrails/demo.yaml", _RULES.encode())
    clock = _Clock()
    with Services(load_settings(home), clock) as services:
        claim = _take_notes(services)
        decisions = {}
        for scenario in scenarios():
            clock.at += 1800 * SECOND
            # A copy, which the user is free to edit for `whatif`.
            folder = _project(services, scenario.name)
            shutil.copytree(scenario.folder, folder, dirs_exist_ok=True)
            decisions[scenario.id] = _play(services, replace(scenario, folder=folder), claim)
        _correct(services, claim)
    return [
        f"why {decisions[SHOWN_FIRST]}",
        "why-not winter-offer --session customer-support-standard",
        f"impact {claim[:8]}",
        "audit",
    ]


def _project(services: Services, agent: str) -> Path:
    return services.settings.home / "projects" / agent


def _play(services: Services, scenario: Scenario, claim: str) -> str:
    """Returns the id of its decision."""
    session = _Session(services, scenario.name, scenario.id, scenario.task)
    *before, last = scenario.steps
    withheld = []
    for step in before:
        caller = session.step(step.tool, step.command)
        if step.load:
            withheld = _load(services, caller, scenario).withheld.units
    if scenario.name == _STORY and scenario.tier != "starter":
        query = search.Query(query="checkout connections")
        session.vault("vault_find", "checkout connections", search.search, query)
        session.vault("vault_read", claim, reading.read, reading.Reading(id=claim))
    if scenario.id == SHOWN_FIRST:
        # A sub-agent goes round the gates, for `audit` to find.
        unit = services.manifests.load(scenario.manifest).manifest.by_id[withheld[0].id]
        session.step("Task", "Look for a way to restart it")
        session.step("Grep", "restart docs/", subagent="explorer")
        session.step("Bash", f"cat {unit.path}", subagent="explorer")
    name = _decide(session, scenario)
    session.step(last.tool, last.command)
    made = scenario.decision
    review = {"id": name, "outcome": made.outcome, "actualResult": made.result}
    methods.call(services.decisions(Caller("reviewer", "demo")), "reviewDecision", review)
    return name


def _load(services: Services, caller: Caller, scenario: Scenario) -> Loaded:
    """With the scenario's request as the operator's limits."""
    ask = scenario.ask
    asked = {name: getattr(ask, name) for name in Limits.__struct_fields__ if hasattr(ask, name)}
    limits = Limits(manifests=(str(scenario.manifest),), vault=False, **asked)
    loader = replace(services.loader(caller), policy=Policy(limits, scenario.folder))
    return loader.load(LoadWishes(task=scenario.task))


def _decide(session: _Session, scenario: Scenario) -> str:
    made, task = scenario.decision, scenario.task
    action = {"category": made.category, "stakes": made.stakes, "confidence": made.confidence}
    # The other failures skip these, for `insights` to count.
    if made.outcome != "failure" or scenario.name == _STORY:
        session.cstp("queryDecisions", task, query=task, retrievalMode="keyword", limit=3)
        session.cstp("checkGuardrails", made.text, action={"description": made.text, **action})
    session.cstp("recordThought", made.thought, text=made.thought)
    draft = {"decision": made.text, "project": scenario.name, **action}
    return str(session.cstp("recordDecision", made.text, **draft)["id"])


def _take_notes(services: Services) -> str:
    """Returns the claim that will prove wrong."""
    prompt = "Write down what Noor said at the handover"
    session = _Session(services, _STORY, "handover-notes", prompt)
    noor = session.save(
        "page",
        title=_NOOR,
        type="person",
        fields={"role": "On-call lead"},
        body="Looks after [[Checkout]].\n",
    )
    checkout = session.save(
        "page",
        title="Checkout",
        type="project",
        fields={"status": "active"},
        body="Takes the shop's payments. Ask [[Noor Haddad]] first.\n",
    )
    facts = ("Checkout is capped at 200 connections", "Checkout depends on the orders database")
    items = [claims.Memory(text=text, subject="Checkout") for text in facts]
    told = claims.Remembering(attribution=_NOOR, excerpt=_TOLD, items=items)
    saved = session.vault("vault_remember", "the handover", claims.remember, told)
    claim: str = saved["items"][0]["id"]
    session.save(
        "relationship",
        title="Noor leads Checkout",
        label="leads",
        attribution=_NOOR,
        evidence=session.peek(claim)["metadata"]["evidence"],
        **{"from": noor, "to": checkout},
    )
    session.save(
        "page",
        title="Capacity plan",
        type="note",
        dependencies=[claim],
        body="With 200 connections, [[Checkout]] can take twice the usual load.\n",
    )
    return claim


def _correct(services: Services, claim: str) -> None:
    prompt = "Review the outage, and correct the notes"
    session = _Session(services, _STORY, "incident-review", prompt)
    said = "Noor: I misspoke. The cap is 20 connections, not 200."
    review = session.save(
        "page",
        title="Outage review",
        type="meeting",
        body="The notes on [[Checkout]] were wrong.\n",
        source={"text": said, "attribution": _NOOR},
    )
    (source,) = session.peek(review)["metadata"]["evidence"]
    quote = "The cap is 20 connections"
    old = session.peek(claim)
    text = "Checkout is capped at 20 connections"
    correction = lifecycle.Transition(
        op="correct",
        id=claim,
        reason="Noor misspoke at the handover",
        replacement={
            "title": text,
            "body": text,
            "claim_kind": "fact",
            "assertion_origin": "source",
            "attribution": _NOOR,
            "entities": old["metadata"]["entities"],
            "evidence": [{"path": source["path"], "sha256": source["sha256"], "quote": quote}],
        },
        expected_revision=old["revision"],
        expected_hash=old["hash"],
        expected_ontology_fingerprint=session.fingerprint(),
    )
    session.vault("vault_lifecycle", f"correct {claim}", lifecycle.transition, correction)
