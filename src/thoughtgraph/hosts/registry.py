"""Finds a host by its name: one of ours, or one that another package provides."""

from __future__ import annotations

from thoughtgraph.hosts.base import Host

TYPE_CHECKING = False
if TYPE_CHECKING:
    from thoughtgraph.hosts.base import Json

# Each is the module of that name in this package, whose `HOST` describes the host.
BUILT_IN = ("claude-code", "codex", "gemini", "opencode", "copilot", "cursor")
ENTRY_POINTS = "thoughtgraph.hosts"

_GEMINI_EVENTS = ("beforeagent", "beforetool", "aftertool", "precompress")


def built_in(name: str) -> Host:
    return load(f"thoughtgraph.hosts.{name.replace('-', '_')}:HOST")


def load(target: str) -> Host:
    """The host at `module:attribute`."""
    module, _, attribute = target.partition(":")
    host = getattr(__import__(module, fromlist=["_"]), attribute or "HOST")
    if not isinstance(host, Host):
        raise TypeError(f"{target} is not a thoughtgraph.hosts.base.Host")
    return host


def plugin_targets() -> dict[str, str]:
    """The `module:attribute` of each host that another package provides. Too slow for the hook."""
    from importlib.metadata import entry_points

    found = entry_points(group=ENTRY_POINTS)
    return {each.name: each.value for each in found if each.name not in BUILT_IN}


def all_hosts() -> dict[str, Host]:
    """Ours, and then those of other packages. One that fails to load is reported and left out."""
    hosts = {name: built_in(name) for name in BUILT_IN}
    for name, target in plugin_targets().items():
        try:
            hosts[name] = load(target)
        except Exception as error:
            import logging

            logging.getLogger("thoughtgraph").warning("host %s cannot be loaded: %r", name, error)
    return hosts


def host_of(payload: Json, named: str | None, target: str | None = None) -> Host:
    """The host that sent a hook event. `named` is the hook's argument, and `target` a plug-in."""
    # Cursor also runs the hooks that were installed for other hosts, so its marks come first.
    # The marks are tested here, so that the hook imports only one host's module.
    if "cursor_version" in payload or "conversation_id" in payload:
        return built_in("cursor")
    if target:
        return load(target)
    if named in BUILT_IN:
        return built_in(named)
    if named:
        unknown = Host()
        unknown.name = unknown.title = named
        return unknown
    # Claude Code's hook takes no argument. Events that are plainly another host's are not its.
    file_name = str(payload.get("transcript_path")).replace("\\", "/").rpartition("/")[2]
    if "turn_id" in payload or file_name.startswith("rollout-"):
        return built_in("codex")
    # Of the hosts whose events have the same names, only Gemini CLI dates them.
    name = str(payload.get("hook_event_name")).lower()
    if name in _GEMINI_EVENTS or (name == "sessionstart" and "timestamp" in payload):
        return built_in("gemini")
    return built_in("claude-code")
