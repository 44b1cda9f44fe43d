"""Searches, checks, records and changes decisions for one caller."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from hashlib import sha256
from typing import Literal, Protocol

import msgspec

from thoughtgraph.access import Caller
from thoughtgraph.core.times import SECOND
from thoughtgraph.decisions import drafts, guardrails, tables, tracker
from thoughtgraph.decisions.cstp import params
from thoughtgraph.decisions.guardrail_facts import facts_of, judge
from thoughtgraph.decisions.guardrails import RuleFiles, Verdict, breakers
from thoughtgraph.decisions.records import Amended, Decided, Decision, Input, Json, Linked, present
from thoughtgraph.decisions.search import Hit, search
from thoughtgraph.decisions.semantic import Embeddings
from thoughtgraph.decisions.tracker import Labels
from thoughtgraph.decisions.visibility import hide_private_inputs
from thoughtgraph.errors import NotFoundError
from thoughtgraph.ledger import Basis, Body, Database, Event, Ledger, Transaction
from thoughtgraph.text.redact import identifier
from thoughtgraph.timeline.projection import input_holder

# A waiting agent is told that the ledger is busy after this many seconds.
_PATIENCE = 20.0
_UPDATABLE = ("decision", "confidence", "tags", "pattern", "context", "reasons", "bridge")


class Choices(Protocol):
    """The choices that a person made, in the sessions that the caller may see."""

    def search(
        self, db: Database, text: str, filters: params.Filters, limit: int
    ) -> list[Json]: ...

    def named(self, db: Database, name: str) -> Json | None: ...


@dataclass(frozen=True)
class Recorded:
    """A stored decision, and whether its bridge was derived because none was sent."""

    decision: Decision
    bridge_derived: bool


@dataclass(frozen=True)
class DecisionLog:
    """The decision log as one caller uses it. Whatever it asks joins its next decision."""

    caller: Caller
    ledger: Ledger
    rules: RuleFiles
    embeddings: Embeddings
    input_hours: float
    # Takes in the spool, where a trace or the step that is calling may still be.
    drain: Callable[[], object]
    choices: Choices

    def now(self) -> int:
        return self.ledger.config.clock()

    def visible(self, db: Database, made: Decision) -> Decision:
        """The decision without the private inputs of other callers."""
        agent, conversation = identifier(self.caller.agent), self.caller.conversation
        hide_private_inputs(
            db, made, lambda other: other == agent, conversation and identifier(conversation)
        )
        return made

    def search(self, query: params.Query) -> tuple[str, list[Hit]]:
        wanted = query.query.strip() and query.retrieval_mode != "keyword"
        embeddings = self.embeddings if wanted and self.embeddings.ready() else None
        with self.ledger.read() as db:
            mode, hits = search(db, query, embeddings, self.now())
            return mode, [replace(hit, decision=self.visible(db, hit.decision)) for hit in hits]

    def find_choices(self, text: str, filters: params.Filters, limit: int) -> list[Json]:
        with self.ledger.read() as db:
            return self.choices.search(db, text, filters, limit)

    def query_input(
        self,
        query: params.Query,
        mode: str,
        hits: list[Hit],
        choices: Sequence[Json] = (),
        *,
        personal: bool = False,
    ) -> Event:
        """Other agents will see the query, unless it is `personal`. Of a choice, only the id."""
        asked = self._cut(query.query, 2000)
        found = [
            {
                "id": hit.decision.id,
                "title": hit.decision.decision[:50],
                "distance": round(hit.distance, 4),
            }
            for hit in hits[:50]
        ]
        text = f"Queried '{asked[:50]}': {len(hits) + len(choices)} results ({mode})"
        result = {"query": asked, "mode": mode, "found": found}
        result |= present(choices=[each["id"] for each in choices], personal=personal)
        return self.input("query", "queryDecisions", text, query.labels, **result)

    def check(self, given: params.Check) -> tuple[Verdict, Event]:
        facts, book = facts_of(given.action), self.rules.current()
        verdict = guardrails.check(book, facts)
        if book.breakers:
            about = facts | {"agent": self.caller.agent}
            breakers.apply(verdict, self.ledger, book.breakers, about, self.now())
        outcome = (
            "allowed" if verdict.allowed else f"blocked ({len(verdict.violations)} violations)"
        )
        description = self._cut(facts["description"], 2000)
        return verdict, self.input(
            "guardrail",
            "checkGuardrails",
            f"Checked '{description[:50]}': {outcome}",
            given.labels,
            allowed=verdict.allowed,
            description=description,
            facts=self._kept(facts),
            fired=verdict.violations + verdict.warnings,
            not_evaluated=[each["guardrailId"] for each in verdict.not_evaluated],
        )

    def input(
        self,
        kind: Literal["query", "guardrail", "lookup", "stats", "reasoning"],
        method: str,
        text: str,
        labels: Labels,
        **result: object,
    ) -> Event:
        body = Input(
            ref=os.urandom(8).hex(),
            type=kind,
            method=method,
            text=text,
            result=result,
            agent_label=labels.agent,
            decision_label=labels.decision,
            **self.caller.event_fields(),
        )
        basis: Basis = "reported" if kind == "reasoning" else "observed"
        return self.caller.event(body, self.now(), self._key(kind, text) or "", basis)

    def track(self, *inputs: Event) -> None:
        self.ledger.append(inputs, _PATIENCE)

    def record(self, draft: params.FullDraft, before: tuple[Event, ...] = ()) -> Recorded:
        """`before` are inputs to store with it. A draft that is refused takes no input."""
        made = drafts.decision_of(draft, self.caller.agent, self.now())
        made.conversation = self.caller.conversation
        derived, book = made.bridge is None, self.rules.current()
        made.bridge = made.bridge or drafts.derived_bridge(made)
        request = self._key("decision", made.decision, draft.request_id)
        # The inputs' labels were redacted when they were stored.
        labels = Labels(
            *(label and self.ledger.config.redactor.text(label) for label in draft.labels)
        )
        self.drain()

        def store(tx: Transaction) -> Decision:
            if request and (
                earlier := tx.db.value("SELECT id FROM decisions WHERE request = ?", request)
            ):
                return tables.find(tx.db, earlier)
            tx.append(before)
            made.created, made.id = self.now(), _new_id(tx.db)
            oldest = made.created - int(self.input_hours * 3600 * SECOND)
            found = tracker.gather(tx.db, self.caller, labels, made.created, oldest)
            sent = drafts.sent_deliberation(draft.deliberation)
            made.deliberation = tracker.deliberation_of(found, sent, made.created)
            made.related_to = tracker.related(found.inputs)
            judge(made, book, [each for each in found.inputs if each["type"] == "guardrail"])
            body = Decided(
                ref=f"decision:{made.id}",
                decision=made,
                taken=found.refs,
                request=request,
                **self.caller.event_fields(),
            )
            tx.append([self.caller.event(body, made.created, made.id, "reported")])
            return made

        return Recorded(self.ledger.write(store, _PATIENCE), derived)

    def find(self, name: str, *, exact: bool = False) -> Decision | None:
        with self.ledger.read() as db:
            seq = tables.seq_of(db, name, exact=exact)
            return None if seq is None else self.visible(db, tables.by_seq(db, [seq])[seq])

    def get(self, name: str) -> Decision:
        with self.ledger.read() as db:
            return self.visible(db, tables.find(db, name))

    def amend(
        self, name: str, change: Literal["thought", "update", "review"], fields: Json
    ) -> Decision:
        """Returns the decision as this change left it."""

        def store(tx: Transaction) -> Decision:
            body = Amended(decision=tables.find(tx.db, name).id, change=change, fields=fields)
            tx.append([self._event(body, self._key(change, repr((body.decision, fields))))])
            return self.visible(tx.db, tables.find(tx.db, body.decision))

        return self.ledger.write(store, _PATIENCE)

    def update(self, name: str, updates: Json) -> list[str]:
        """Returns the fields that were changed. They are checked as a new decision's are."""
        wanted = {key: value for key, value in updates.items() if key in _UPDATABLE}
        if isinstance(wanted.get("decision"), str) and not wanted["decision"].strip():
            del wanted["decision"]
        checked = drafts.decision_of(
            params.parse({"decision": "-"} | wanted, params.FullDraft), "", 0
        )
        if wanted:
            self.amend(
                name, "update", {key: msgspec.to_builtins(getattr(checked, key)) for key in wanted}
            )
        return list(wanted)

    def link(self, given: params.Link) -> Linked:
        ends = []
        for field, name in (("sourceId", given.source_id), ("targetId", given.target_id)):
            if (found := self.find(name)) is None:
                raise NotFoundError("decision.not-found", f"{field}: Decision not found: {name}")
            ends.append(found.id)
        if ends[0] == ends[1]:
            raise params.invalid("Validation failed: targetId: must differ from sourceId")
        body = Linked(
            source=ends[0],
            target=ends[1],
            type=given.edge_type,
            weight=given.weight,
            context=given.context,
        )
        self.ledger.append([self._event(body, None)], _PATIENCE)
        return body

    def _event(self, body: Body, key: str | None) -> Event:
        return self.caller.event(body, self.now(), key or "", "reported")

    def _key(self, kind: str, text: str, request_id: str | None = None) -> str | None:
        """The same for a retry of one call, and None for a call that has no id."""
        caller = self.caller
        if not (request_id or caller.call_id):
            return None
        parts = (request_id,) if request_id else (caller.session, caller.call_id, text)
        holder = input_holder(caller.agent, caller.conversation)
        return sha256(repr((holder, kind, *parts)).encode()).hexdigest()[:32]

    def _kept(self, facts: Json) -> Json:
        kept = {}
        for name, fact in list(facts.items())[:100]:
            if name != "description" and isinstance(fact, bool | int | float | str):
                # Judged as the JSON that it was sent in, where a secret has its name beside it.
                line = msgspec.json.encode({name: fact}).decode()
                kept[name] = fact if self._cut(line, 600) == line else "[redacted]"
        return kept

    def _cut(self, text: str, limit: int) -> str:
        return self.ledger.config.redactor.preview(text, limit)


def _new_id(db: Database) -> str:
    while db.value("SELECT 1 FROM decisions WHERE id = ?", name := os.urandom(4).hex()):
        pass
    return name
