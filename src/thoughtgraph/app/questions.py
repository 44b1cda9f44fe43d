"""Puts the questions to the ledger and the vaults, for whichever surface asks."""

import contextlib
from collections.abc import Callable, Iterator
from functools import partial

from thoughtgraph.access import Caller
from thoughtgraph.app.services import Services
from thoughtgraph.errors import ForbiddenError, NotFoundError, ThoughtgraphError
from thoughtgraph.explain.answers import Answer
from thoughtgraph.explain.impact import impact
from thoughtgraph.explain.inquiry import Inquiry, RecordNow
from thoughtgraph.explain.sessions import find_session
from thoughtgraph.explain.viewer import EVERYONE, Viewer
from thoughtgraph.explain.why import why_entry
from thoughtgraph.explain.why_not import unit_named, why_not_for, why_not_in
from thoughtgraph.gates import Ask
from thoughtgraph.manifest import ManifestFile
from thoughtgraph.vault import history
from thoughtgraph.vault.access import Visit
from thoughtgraph.vault.records import normal

Question = Callable[[Inquiry], Answer]


@contextlib.contextmanager
def inquire(
    services: Services, viewer: Viewer = EVERYONE, cwd: str | None = None
) -> Iterator[Inquiry]:
    with contextlib.suppress(ThoughtgraphError):
        services.drain(patience=0.5)
    # Before the snapshot, so that a record withdrawn in an editor counts as withdrawn.
    records = partial(_records, services, viewer)
    records("")
    with services.ledger.read() as db:
        yield Inquiry(db, viewer, services.traces, records, cwd)


def as_agent(services: Services, caller: Caller) -> contextlib.AbstractContextManager[Inquiry]:
    if caller.conversation is not None:
        raise ForbiddenError(
            "access.conversation",
            "an agent in a group conversation cannot look into other sessions",
        )
    return inquire(services, Viewer((caller.agent,), is_agent=True), caller.cwd)


def session_number(inquiry: Inquiry, name: str | None) -> int | None:
    return None if name is None else find_session(inquiry.db, name, inquiry.viewer).id


def about_entry(number: int, unit: str | None, inquiry: Inquiry) -> Answer:
    """The question that suits an entry, or a unit of a trace."""
    entry = inquiry.by_ids([number]).get(number)
    if entry is None:
        raise NotFoundError("explain.not-found", "that is not in this session")
    if unit is not None:
        return (
            impact(inquiry, unit)
            if unit in entry.facts["units"]
            else why_not_in(inquiry, entry, unit)
        )
    if entry.kind == "given" or (entry.kind == "read" and len(entry.facts["records"]) == 1):
        return impact(
            inquiry, entry.text if entry.kind == "given" else entry.facts["records"][0]["id"]
        )
    return why_entry(inquiry, entry)


def why_not_planned(inquiry: Inquiry, files: list[ManifestFile], ask: Ask, name: str) -> Answer:
    """For a task that need never have been asked."""
    manifests = {unit: file.manifest for file in reversed(files) for unit in file.manifest.by_id}
    unit = unit_named(inquiry, name, manifests, "unit")
    return why_not_for(manifests[unit], ask, unit)


def _records(services: Services, viewer: Viewer, name: str) -> list[RecordNow]:
    if not (services.settings.home / "knowledge").is_dir():
        return []
    vaults, found = services.vaults, []
    entries = list(vaults.registry().stores.values())
    if viewer.agents is not None:
        entries = list(filter(None, map(vaults.entry_of, viewer.agents)))
    for entry in {each.id: each for each in entries}.values():
        with contextlib.suppress(ThoughtgraphError):
            found += vaults.enter(
                entry, "private", Caller("operator", "explain"), partial(_named, name), "person"
            )
    return found


def _named(name: str, visit: Visit) -> list[RecordNow]:
    catalog, root = visit.catalog, visit.partition.root
    path = normal(name.removeprefix(f"{root}/")).removesuffix(".md")
    found = (
        catalog.having("id", name)
        or catalog.having("name", normal(name))
        or catalog.having("path", path)
    )
    if not found and len(name) >= 4:
        found = [
            records[0] for known, records in catalog.keys("id").items() if known.startswith(name)
        ][:10]
    named = [
        RecordNow(
            r.id,
            visit.store.id,
            r.front.title,
            f"{root}/{r.path}",
            [(d.id, d.front.title) for d in catalog.resting_on(r.id)],
        )
        for r in found
    ]
    if not named and name:
        # One whose file is gone.
        with visit.partition.ledger.read() as db:
            gone = history.known(db, visit.partition.id, [name])
        named = [
            RecordNow(name, visit.store.id, name, f"{root}/{each.path}", [])
            for each in gone.values()
        ]
    return named
