"""Plays the demo's scenarios through the real services, into a data folder."""

import shlex
import shutil
from dataclasses import replace
from pathlib import Path

from thoughtgraph.access import Caller
from thoughtgraph.app.services import Services
from thoughtgraph.context.delivery import Loaded
from thoughtgraph.context.policy import LoadWishes, Policy
from thoughtgraph.core.atomic_write import write_whole
from thoughtgraph.core.settings import Limits, load_settings
from thoughtgraph.core.times import SECOND, now
from thoughtgraph.decisions.cstp import methods
from thoughtgraph.demo import coding
from thoughtgraph.demo.catalogue import Scenario, scenarios
from thoughtgraph.demo.scripted_session import ScriptedSession, project_of
from thoughtgraph.vault.read import record as reading
from thoughtgraph.vault.read import search
from thoughtgraph.vault.write import claims

CONFIG = """\
[capture]
keep = "conversation"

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
_FULLEST = f"{_STORY}-advanced"
SHOWN_FIRST = coding.SESSION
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
            folder = project_of(services, scenario.name)
            shutil.copytree(scenario.folder, folder, dirs_exist_ok=True)
            decisions[scenario.id] = _play(services, replace(scenario, folder=folder), claim)
        _correct(services, claim)
        clock.at += 1800 * SECOND
        line = coding.play(services)
    return [
        f"why {decisions[_FULLEST]}",
        "why-not winter-offer --session customer-support-standard",
        f"impact {claim[:8]}",
        "audit",
        f"why {shlex.quote(line)}",
    ]


def _play(services: Services, scenario: Scenario, claim: str) -> str:
    """Returns the id of its decision."""
    session = ScriptedSession(services, scenario.name, scenario.id, scenario.task)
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
    if scenario.id == _FULLEST:
        # A sub-agent goes round the gates, for `audit` to find.
        unit = services.manifests.load(scenario.manifest).manifest.by_id[withheld[0].id]
        session.step("Task", "Look for a way to restart it", spawned="explorer")
        session.step("Grep", "restart docs/", subagent="explorer")
        session.step("Bash", f"cat {unit.path}", subagent="explorer")
    name = _decide(session, scenario)
    session.step(last.tool, last.command)
    made = scenario.decision
    review = {"id": name, "outcome": made.outcome, "actualResult": made.result}
    methods.call(services.decisions(Caller("reviewer", "demo")), "reviewDecision", review)
    return name


def _load(services: Services, caller: Caller, scenario: Scenario) -> Loaded:
    """Loads the scenario's documents, with the scenario's request as the operator's limits."""
    ask = scenario.ask
    asked = {name: getattr(ask, name) for name in Limits.__struct_fields__ if hasattr(ask, name)}
    limits = Limits(manifests=(str(scenario.manifest),), vault=False, **asked)
    loader = replace(services.loader(caller), policy=Policy(limits, scenario.folder))
    return loader.load(LoadWishes(task=scenario.task))


def _decide(session: ScriptedSession, scenario: Scenario) -> str:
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
    session = ScriptedSession(services, _STORY, "handover-notes", prompt)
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
    session = ScriptedSession(services, _STORY, "incident-review", prompt)
    said = "Noor: I misspoke. The cap is 20 connections, not 200."
    review = session.save(
        "page",
        title="Outage review",
        type="meeting",
        body="The notes on [[Checkout]] were wrong.\n",
        source={"text": said, "attribution": _NOOR},
    )
    evidence = session.quoting(review, "The cap is 20 connections")
    text = "Checkout is capped at 20 connections"
    session.correct(claim, text, "Noor misspoke at the handover", evidence, _NOOR)
