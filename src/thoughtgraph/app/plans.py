"""Runs the gates for the `plan` command, and records the trace if a session is named."""

import os
from collections.abc import Sequence
from datetime import date
from typing import TYPE_CHECKING, NamedTuple

from thoughtgraph.access import Caller
from thoughtgraph.app.services import Services
from thoughtgraph.context.delivery import deliver, json_size
from thoughtgraph.context.loader import VAULT, reply_room
from thoughtgraph.context.policy import Policy
from thoughtgraph.context.search import reading_of
from thoughtgraph.context.traces import Planned, make_plan, profile_named, redacted
from thoughtgraph.errors import InputError
from thoughtgraph.gates import Ask
from thoughtgraph.manifest import ManifestFile
from thoughtgraph.manifest.signatures import require_sound

if TYPE_CHECKING:
    from thoughtgraph.explain.traces import TraceView


class Outcome(NamedTuple):
    """What `plan` made, and the session that it was recorded in, if any."""

    planned: Planned
    warnings: Sequence[str]
    session: str | None = None
    new_session: bool = False
    # The number of its event.
    seq: int | None = None


def source_of(services: Services, manifest: str, agent: str | None, day: date) -> ManifestFile:
    """A manifest, or else an agent's vault."""
    if not (manifest == "." and agent) and (manifest != VAULT or os.path.exists(manifest)):
        return services.manifests.load(manifest)
    agent = services.vaults.default_agent(agent)
    if found := services.vault_manifest(Caller(agent, "cli"), day):
        return found
    raise InputError(
        "vault.empty", f"the vault of {agent} has no records", "Run: thoughtgraph vault import"
    )


def plan_task(
    services: Services,
    file: ManifestFile,
    ask: Ask,
    profile: str = "enforce",
    session: str | None = None,
    *,
    trust_key: str | None = None,
    require_signature: bool = False,
) -> Outcome:
    signature = require_sound(file, trust_key, require_signature)
    ask = redacted(ask, services.redactor)
    reading = reading_of(file, ask, profile_named(profile))
    planned = make_plan(file, ask, profile_named(profile), reading, once=True)
    planned.signature = signature
    warnings = _try_delivery(services, planned) if profile == "enforce" else []
    if session is None:
        return Outcome(planned, warnings)
    from thoughtgraph.explain.sessions import session_to_write

    with services.ledger.read() as db:
        session, exists = session_to_write(db, session)
    event = planned.event(Caller("cli", "cli", session, "named", cwd=os.getcwd()), services.clock())
    event.agent = None if exists else "cli"
    (stored,) = services.ledger.append([event])
    return Outcome(planned, warnings, session, not exists, stored.seq)


def view_of(services: Services, outcome: Outcome) -> "TraceView":
    """The trace with every verdict in words, which KCP's own output does without."""
    from thoughtgraph.explain.traces import planned_view

    if outcome.seq is None:
        return planned_view(outcome.planned)
    with services.ledger.read() as db:
        return services.traces.view(db, outcome.seq)


def _try_delivery(services: Services, planned: Planned) -> list[str]:
    """Reads the documents as a load would.

    Where they were searched, a unit that cannot be handed over is skipped. A manifest that is
    matched by description can be planned without its files, so there it only gets a warning.
    """
    searched = planned.trace.run.reading is not None
    trial = planned if searched else Planned(planned.file, planned.trace)
    deliver([trial], reply_room(Policy.of(services.settings, "")), json_size)
    failed = () if searched else trial.withheld.items()
    return [f"A load would not hand over {name}: {why.reason}." for name, why in failed]
