"""The manifests that the inspector may open. It never reads a path that a request makes up."""

import os
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from thoughtgraph.app.services import Services
from thoughtgraph.context.policy import Policy
from thoughtgraph.context.search import search_in
from thoughtgraph.context.traces import PlannedTrace
from thoughtgraph.core.times import to_datetime
from thoughtgraph.errors import NotFoundError
from thoughtgraph.explain.query_context import QueryContext
from thoughtgraph.explain.timeline import is_of_a_vault
from thoughtgraph.gates import Ask, Manifest
from thoughtgraph.gates.cascade import withheld_by_rule
from thoughtgraph.gates.reading import Reading
from thoughtgraph.gates.remedy import Search
from thoughtgraph.manifest import ManifestFile
from thoughtgraph.manifest.signatures import require_sound
from thoughtgraph.timeline.facts import TraceFacts

_RECENT_TRACES = 300


class Trial(NamedTuple):
    """A manifest and a request to start the Playground from."""

    manifest: Manifest
    ask: Ask
    search: Search
    # The query parameters that give this very trial again, whatever is recorded meanwhile.
    address: dict[str, str]
    # Changes when the manifest's file does.
    version: str = ""


def known_manifests(services: Services, context: QueryContext) -> list[str]:
    """The paths of the manifests in recent traces, latest first, and then of those configured."""
    recent = [path for path in _latest_traces(context) if os.path.isfile(path)]
    return list(dict.fromkeys([*recent, *_configured(services, context)]))


def manifest_named(
    services: Services, context: QueryContext, path: str, start: int | None = None
) -> tuple[ManifestFile, Ask]:
    """The manifest as its file now is, and a request. With no path, the first that is known.

    The request is that of the trace numbered `start`, the operator's own for 0, else the latest.
    """
    known = known_manifests(services, context)
    path = path or next(iter(known), "")
    if path not in known:
        message = "that is not a manifest which is configured, or which a recent trace used"
        raise NotFoundError("manifest.not-found", message)
    policy = _configured(services, context).get(path)
    policy = policy or Policy.of(services.settings, "", services.flags)
    file = services.manifests.load(path)
    require_sound(file, policy.limits.trust_key, bool(policy.limits.require_signature))
    start = _latest_traces(context).get(path, 0) if start is None else start
    today = to_datetime(services.clock()).date()
    ask = _stored(context, start).ask if start else policy.ask("", today)
    return _confined(context, file, ask), ask


def trial_of_file(services: Services, context: QueryContext, path: str, start: int | None) -> Trial:
    """A playground trial of a manifest file, which is found as in `manifest_named`."""
    path = path or next(iter(known_manifests(services, context)), "")
    start = _latest_traces(context).get(path, 0) if start is None else start
    file, ask = manifest_named(services, context, path, start)
    address = {"manifest": path, "start": str(start)}
    return Trial(file.manifest, ask, search_in(file), address, file.sha256)


def trial_of_trace(services: Services, context: QueryContext, number: int) -> Trial:
    """The manifest as it was then. A changed request searches the documents as they are now."""
    stored = _stored(context, number)
    manifest, path = context.traces.manifest(context.db, stored), Path(stored.manifest)
    if stored.position is None:
        file = ManifestFile(path, b"", "", manifest, sections=services.manifests.sections(path))
        anew = search_in(_confined(context, file, stored.ask))
    else:
        anew = lambda manifest, ask: None  # noqa: E731

    def search(rules: Manifest, ask: Ask) -> Reading | None:
        return stored.reading if (rules, ask) == (manifest, stored.ask) else anew(rules, ask)

    return Trial(manifest, stored.ask, search, {"node": str(number)})


def _confined(context: QueryContext, file: ManifestFile, ask: Ask) -> ManifestFile:
    """Trying other rules searches no unlisted file, nor a withheld one for a limited operator."""
    closed = withheld_by_rule(file.manifest, ask) if context.viewer.is_limited else {}
    paths = frozenset(unit.path for unit in file.manifest.units if unit.id not in closed)
    return replace(file, searchable=paths)


def _stored(context: QueryContext, number: int) -> PlannedTrace:
    entry = context.entry(number)
    is_trace = entry is not None and entry.kind == "trace"
    stored = context.traces.replayable(context.db, number) if is_trace else None
    if stored is None:
        raise NotFoundError("explain.not-found", "no trace with a stored manifest has that number")
    return stored


def _latest_traces(context: QueryContext) -> dict[str, int]:
    """The number of each manifest's latest trace."""
    latest: dict[str | None, int] = {}
    for trace in context.newest_traces(_RECENT_TRACES):
        if not is_of_a_vault(trace):
            latest.setdefault(trace.facts_as(TraceFacts).manifest, trace.id)
    stored = {number: context.traces.replayable(context.db, number) for number in latest.values()}
    return {each.manifest: number for number, each in stored.items() if each}


def _configured(services: Services, context: QueryContext) -> dict[str, Policy]:
    agents = context.viewer.agents
    if agents is None:
        agents = ("", *services.settings.config.context.agents)
    found: dict[str, Policy] = {}
    for agent in agents:
        policy = Policy.of(services.settings, agent, services.flags)
        for path in policy.manifests():
            found.setdefault(str(path), policy)
    return found
