"""The manifests that the inspector may open. It never reads a path that a request makes up."""

from thoughtgraph.app.services import Services
from thoughtgraph.capture.touches import VAULT
from thoughtgraph.context.policy import Policy
from thoughtgraph.context.traces import PlannedTrace
from thoughtgraph.errors import NotFoundError
from thoughtgraph.explain.inquiry import Inquiry
from thoughtgraph.gates import Ask, Manifest
from thoughtgraph.manifest import ManifestFile
from thoughtgraph.times import to_datetime

_RECENT_TRACES = 300


def known_manifests(services: Services, inquiry: Inquiry) -> list[str]:
    return list(_asks(services, inquiry))


def manifest_named(services: Services, inquiry: Inquiry, path: str) -> tuple[ManifestFile, Ask]:
    """As its file now is, with the latest request for it. With no path, the first."""
    asks = _asks(services, inquiry)
    path = path or next(iter(asks), "")
    if path not in asks:
        message = "that is not a manifest which is configured, or which a recent trace used"
        raise NotFoundError("manifest.not-found", message)
    return services.manifests.load(path), asks[path]


def manifest_of_trace(inquiry: Inquiry, number: int) -> tuple[Manifest, Ask]:
    """As it was then."""
    entry = inquiry.by_ids([number]).get(number)
    stored = inquiry.traces.body(inquiry.db, number) if entry and entry.kind == "trace" else None
    if not isinstance(stored, PlannedTrace):
        raise NotFoundError("explain.not-found", "no trace with a stored manifest has that number")
    return inquiry.traces.manifest(inquiry.db, stored), stored.ask


def _asks(services: Services, inquiry: Inquiry) -> dict[str, Ask]:
    """Those of recent traces, and then the configured ones."""
    latest: dict[str, int] = {}
    recent = "e.kind = 'trace' AND e.kind <> 'step' ORDER BY e.at DESC LIMIT ?"
    for entry in inquiry.entries(recent, _RECENT_TRACES):
        latest.setdefault(entry.facts.get("manifest") or VAULT, entry.id)
    stored = {path: inquiry.traces.body(inquiry.db, number) for path, number in latest.items()}
    asks = {
        path: trace.ask
        for path, trace in stored.items()
        if isinstance(trace, PlannedTrace) and not path.startswith(VAULT)
    }
    agents, today = inquiry.viewer.agents, to_datetime(services.clock()).date()
    for agent in ("", *services.settings.config.context.agents) if agents is None else agents:
        policy = Policy.of(services.settings, agent, services.flags)
        for path in policy.manifests():
            asks.setdefault(str(path), policy.ask("", today))
    return asks
