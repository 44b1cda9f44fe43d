"""The manifests that the inspector may open. It never reads a path that a request makes up."""

from thoughtgraph.app.services import Services
from thoughtgraph.context.policy import Policy
from thoughtgraph.core.times import to_datetime
from thoughtgraph.errors import NotFoundError
from thoughtgraph.explain.query_context import QueryContext
from thoughtgraph.explain.timeline import is_of_a_vault
from thoughtgraph.gates import Ask, Manifest
from thoughtgraph.manifest import ManifestFile
from thoughtgraph.timeline.facts import TraceFacts

_RECENT_TRACES = 300


def known_manifests(services: Services, context: QueryContext) -> list[str]:
    return list(_asks(services, context))


def manifest_named(
    services: Services, context: QueryContext, path: str
) -> tuple[ManifestFile, Ask]:
    """As its file now is, with the latest request for it. With no path, the first."""
    asks = _asks(services, context)
    path = path or next(iter(asks), "")
    if path not in asks:
        message = "that is not a manifest which is configured, or which a recent trace used"
        raise NotFoundError("manifest.not-found", message)
    return services.manifests.load(path), asks[path]


def manifest_of_trace(context: QueryContext, number: int) -> tuple[Manifest, Ask]:
    """As it was then."""
    entry = context.entry(number)
    is_trace = entry is not None and entry.kind == "trace"
    stored = context.traces.replayable(context.db, number) if is_trace else None
    if stored is None:
        raise NotFoundError("explain.not-found", "no trace with a stored manifest has that number")
    return context.traces.manifest(context.db, stored), stored.ask


def _asks(services: Services, context: QueryContext) -> dict[str, Ask]:
    """Those of recent traces, and then the configured ones."""
    latest: dict[str | None, int] = {}
    for trace in context.newest_traces(_RECENT_TRACES):
        if not is_of_a_vault(trace):
            latest.setdefault(trace.facts_as(TraceFacts).manifest, trace.id)
    stored = (context.traces.replayable(context.db, number) for number in latest.values())
    asks = {each.manifest: each.ask for each in stored if each}
    today = to_datetime(services.clock()).date()
    agents = context.viewer.agents
    if agents is None:
        agents = ("", *services.settings.config.context.agents)
    for agent in agents:
        policy = Policy.of(services.settings, agent, services.flags)
        for path in policy.manifests():
            asks.setdefault(str(path), policy.ask("", today))
    return asks
