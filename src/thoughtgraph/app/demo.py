"""Plays the demo's scenarios through the real services, into a data folder."""

import shutil
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any

from thoughtgraph.access import Caller
from thoughtgraph.app.services import Services
from thoughtgraph.calls import describe
from thoughtgraph.capture.moments import Prompt, SessionNote, Step
from thoughtgraph.capture.timeline import Moment
from thoughtgraph.context.policy import Policy, Wishes
from thoughtgraph.decisions import methods
from thoughtgraph.demo.catalogue import Scenario, scenarios
from thoughtgraph.files import write_whole
from thoughtgraph.ledger import Event
from thoughtgraph.settings import Limits, load_settings
from thoughtgraph.times import SECOND, now
from thoughtgraph.vault import finding, lifecycle, reading, remembering, writing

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
    def __init__(
        self, services: Services, agent: str, name: str, project: str, prompt: str
    ) -> None:
        self._services, self._numbers = services, count(1)
        self.caller = Caller(agent, "demo", name, "named", cwd=project)
        self._record(
            SessionNote(cwd=project, title=name.replace("-", " ").capitalize(), titled_by_user=True)
        )
        self._record(Prompt(title=prompt))

    def step(self, tool: str, command: str, subagent: str | None = None) -> Caller:
        """The caller of whatever that step asks for."""
        self.caller = replace(self.caller, call_id=f"{self.caller.session}-{next(self._numbers)}")
        given = {"file_path" if tool in ("Read", "Write", "Edit") else "command": command}
        fields: dict[str, Any] = describe(tool, given, self.caller.cwd, self._services.redactor)
        self._record(Step(tool=tool, status="ok", subagent=subagent, **fields), self.caller.call_id)
        return self.caller

    def cstp(self, tool: str, method: str, about: str, **params: Any) -> dict[str, Any]:
        return methods.call(self._services.decisions(self.step(tool, about)), method, params)

    def vault(self, tool: str, about: str, run: Any, given: Any) -> Any:
        return self._services.vaults.visit(self.step(tool, about), lambda visit: run(visit, given))

    def _record(self, body: Moment, call_id: str | None = None) -> None:
        caller, at = self.caller, self._services.clock()
        self._services.ledger.append(
            [Event(body, at, "demo", str(at), caller.agent, caller.session, call_id)]
        )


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
            folder = home / "projects" / scenario.name
            shutil.copytree(scenario.folder, folder, dirs_exist_ok=True)
            decisions[scenario.id] = _play(services, replace(scenario, folder=folder), claim)
        _correct(services, claim)
    return [
        f"why {decisions['incident-response-advanced']}",
        "why-not winter-offer --session customer-support-standard",
        f"impact {claim[:8]}",
        "audit",
    ]


def _play(services: Services, scenario: Scenario, claim: str) -> str:
    session = _Session(services, scenario.name, scenario.id, str(scenario.folder), scenario.task)
    made, withheld = scenario.decision, []
    for step in scenario.steps[:-1]:
        caller = session.step(step.tool, step.command)
        if step.load:
            limits = {
                name: getattr(scenario.ask, name)
                for name in Limits.__struct_fields__
                if hasattr(scenario.ask, name)
            }
            policy = Policy(
                Limits(manifests=(str(scenario.manifest),), vault=False, **limits), scenario.folder
            )
            withheld = (
                replace(services.loader(caller), policy=policy)
                .load(Wishes(task=scenario.task))
                .withheld.units
            )
    if scenario.name == _STORY and scenario.tier != "starter":
        session.vault(
            "vault_find",
            "checkout connections",
            finding.search,
            finding.Query(query="checkout connections"),
        )
        session.vault("vault_read", claim, reading.read, reading.Reading(id=claim))
    if scenario.id == f"{_STORY}-advanced":
        session.step("Task", "Look for a way to restart it")
        unit = services.manifests.load(scenario.manifest).manifest.by_id[withheld[0].id]
        session.step("Grep", "restart docs/", subagent="explorer")
        session.step("Bash", f"cat {unit.path}", subagent="explorer")
    action = {"category": made.category, "stakes": made.stakes, "confidence": made.confidence}
    if made.outcome != "failure" or scenario.name == _STORY:
        session.cstp(
            "query_decisions",
            "queryDecisions",
            scenario.task,
            query=scenario.task,
            retrievalMode="keyword",
            limit=3,
        )
        session.cstp(
            "check_action",
            "checkGuardrails",
            made.text,
            action={"description": made.text, **action},
        )
    session.cstp("record_thought", "recordThought", made.thought, text=made.thought)
    name: str = session.cstp(
        "log_decision",
        "recordDecision",
        made.text,
        decision=made.text,
        project=scenario.name,
        **action,
    )["id"]
    session.step(scenario.steps[-1].tool, scenario.steps[-1].command)
    review = {"id": name, "outcome": made.outcome, "actualResult": made.result}
    methods.call(services.decisions(Caller("reviewer", "demo")), "reviewDecision", review)
    return name


def _take_notes(services: Services) -> str:
    """Returns the claim that will prove wrong."""
    session = _Session(
        services,
        _STORY,
        "handover-notes",
        str(services.settings.home / "projects" / _STORY),
        "Write down what Noor said at the handover",
    )

    def save(kind: str, **given: Any) -> str:
        batch = writing.Batch(items=[writing.Item(kind=kind, input=given)])  # type: ignore[arg-type]
        batch.expected_ontology_fingerprint = services.vaults.visit(
            session.caller, lambda v: v.catalog.vocabulary.fingerprint
        )
        return str(session.vault("vault_write", given["title"], writing.write, batch)["id"])

    noor = save(
        "page",
        title="Noor Haddad",
        type="person",
        fields={"role": "On-call lead"},
        body="Looks after [[Checkout]].\n",
    )
    checkout = save(
        "page",
        title="Checkout",
        type="project",
        fields={"status": "active"},
        body="Takes the shop's payments. Ask [[Noor Haddad]] first.\n",
    )
    items = [
        remembering.Memory(text=text, subject="Checkout")
        for text in (
            "Checkout is capped at 200 connections",
            "Checkout depends on the orders database",
        )
    ]
    told = session.vault(
        "vault_remember",
        "the handover",
        remembering.remember,
        remembering.Remembering(attribution="Noor Haddad", excerpt=_TOLD, items=items),
    )
    claim: str = told["items"][0]["id"]
    cited = services.vaults.visit(
        session.caller,
        lambda v: reading.read(v, reading.Reading(id=claim, metadata_view="full")),
        "person",
    )
    evidence = cited["record"]["metadata"]["evidence"]
    save(
        "relationship",
        title="Noor leads Checkout",
        label="leads",
        attribution="Noor Haddad",
        evidence=evidence,
        **{"from": noor, "to": checkout},
    )
    save(
        "page",
        title="Capacity plan",
        type="note",
        dependencies=[claim],
        body="With 200 connections, [[Checkout]] can take twice the usual load.\n",
    )
    return claim


def _correct(services: Services, claim: str) -> None:
    session = _Session(
        services,
        _STORY,
        "incident-review",
        str(services.settings.home / "projects" / _STORY),
        "Review the outage, and correct the notes",
    )
    said = "Noor: I misspoke. The cap is 20 connections, not 200."
    source = writing.Batch(
        items=[
            writing.Item(
                kind="page",
                input={
                    "title": "Outage review",
                    "type": "meeting",
                    "body": "The notes on [[Checkout]] were wrong.\n",
                    "source": {"text": said, "attribution": "Noor Haddad"},
                },
            )
        ]
    )
    page = session.vault("vault_write", "Outage review", writing.write, source)["id"]

    def correct(visit: Any, given: None) -> Any:
        old, text = visit.catalog.find(claim), "Checkout is capped at 20 connections"
        cited = {
            "path": visit.catalog.find(page).citations[0].path,
            "sha256": visit.catalog.find(page).citations[0].sha256,
            "quote": "The cap is 20 connections",
        }
        replacement = {
            "title": text,
            "body": text,
            "claim_kind": "fact",
            "assertion_origin": "source",
            "attribution": "Noor Haddad",
            "entities": old.front.entities,
            "evidence": [cited],
        }
        fences = {
            "expected_revision": old.revision,
            "expected_hash": old.hash,
            "expected_ontology_fingerprint": visit.catalog.vocabulary.fingerprint,
        }
        return lifecycle.transition(
            visit,
            lifecycle.Transition(
                op="correct",
                id=claim,
                reason="Noor misspoke at the handover",
                replacement=replacement,
                **fences,
            ),
        )

    session.vault("vault_lifecycle", f"correct {claim}", correct, None)
