"""Records the demo's invented steps, and makes their calls to the real services."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any, Literal, TypeVar

from thoughtgraph.access import Caller
from thoughtgraph.app.services import Services
from thoughtgraph.capture.events import Prompt, SessionInfo, Step
from thoughtgraph.decisions.cstp import methods
from thoughtgraph.decisions.records import Json
from thoughtgraph.ledger import Event
from thoughtgraph.recorder.tool_calls import describe
from thoughtgraph.timeline.projection import TimelineEvent
from thoughtgraph.vault.access import VaultContext
from thoughtgraph.vault.read import record as reading
from thoughtgraph.vault.write import lifecycle, new_records

T = TypeVar("T")

_TOOLS = {
    "queryDecisions": "query_decisions",
    "checkGuardrails": "check_action",
    "recordThought": "record_thought",
    "recordDecision": "log_decision",
}


class ScriptedSession:
    """A session of the demo. Its steps are invented, and the services that they call are real."""

    def __init__(self, services: Services, agent: str, name: str, prompt: str) -> None:
        self.services = services
        self._numbers = count(1)
        project = str(project_of(services, agent))
        self.caller = Caller(agent, "demo", name, "named", cwd=project)
        title = name.replace("-", " ").capitalize()
        self._record(SessionInfo(cwd=project, title=title, titled_by_user=True))
        self._record(Prompt(title=prompt))

    def step(self, tool: str, command: str, **more: Any) -> Caller:
        """Records a step, and returns the caller for whatever that step asks for."""
        self.caller = replace(self.caller, call_id=f"{self.caller.session}-{next(self._numbers)}")
        given = {"file_path" if tool in ("Read", "Write", "Edit") else "command": command}
        fields: dict[str, Any] = describe(tool, given, self.caller.cwd, self.services.redactor)
        self._record(Step(tool=tool, status="ok", **fields, **more), self.caller.call_id)
        return self.caller

    def cstp(self, method: str, about: str, **params: Any) -> Json:
        caller = self.step(_TOOLS[method], about)
        return methods.call(self.services.decisions(caller), method, params)

    def vault(
        self, tool: str, about: str, run: Callable[[VaultContext, T], Json], given: T
    ) -> Json:
        return self.services.vaults.visit(
            self.step(tool, about), lambda context: run(context, given)
        )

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

    def correct(self, claim: str, text: str, reason: str, evidence: Json, attribution: str) -> None:
        """Replaces a claim with `text`. `evidence` names a source's file and quotes it."""
        old = self.peek(claim)
        correction = lifecycle.Transition(
            op="correct",
            id=claim,
            reason=reason,
            replacement={
                "title": text,
                "body": text,
                "claim_kind": "fact",
                "assertion_origin": "source",
                "attribution": attribution,
                "entities": old["metadata"].get("entities", []),
                "evidence": [evidence],
            },
            expected_revision=old["revision"],
            expected_hash=old["hash"],
            expected_ontology_fingerprint=self.fingerprint(),
        )
        self.vault("vault_lifecycle", f"correct {claim}", lifecycle.transition, correction)

    def quoting(self, page: str, quote: str) -> Json:
        """Evidence from the source of a page."""
        (source,) = self.peek(page)["metadata"]["evidence"]
        return {"path": source["path"], "sha256": source["sha256"], "quote": quote}

    def _record(self, body: TimelineEvent, call_id: str | None = None) -> None:
        at = self.services.clock()
        event = Event(body, at, "demo", str(at), self.caller.agent, self.caller.session, call_id)
        self.services.ledger.append([event])


def project_of(services: Services, agent: str) -> Path:
    return services.settings.home / "projects" / agent
