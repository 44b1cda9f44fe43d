"""The commands that run a server: `serve` for HTTP, and `mcp` for standard input and output."""

import contextlib
import threading
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import click

from thoughtgraph.cli.options import ask_options, combined, follow_option, signature_options
from thoughtgraph.cli.output import note, open_services

if TYPE_CHECKING:
    from thoughtgraph.app.services import Services

_GROUPS = ("context", "vault", "decisions", "explain", "kcp", "core")
_HANDSHAKE_SECONDS = 1.0


# What agents may do. Each option overrides the settings.
_agent_options = combined(
    click.option(
        "--tools",
        metavar="A,B",
        help=(
            f"The groups of tools to offer, of {', '.join(_GROUPS)}, or all. Default: all but"
            " kcp and core, which is seven tools for everyday use."
        ),
    ),
    click.option(
        "--manifest",
        "manifests",
        metavar="PATH",
        multiple=True,
        help="A manifest to load from; repeatable. Default: the one here.",
    ),
    ask_options,
    signature_options,
)


def _check_limits(services: "Services") -> None:
    """A mistake should stop the server now, and not fail each call later."""
    from thoughtgraph.context.policy import Policy
    from thoughtgraph.core.times import to_datetime

    policy = Policy.of(services.settings, "", services.flags)
    policy.ask("", to_datetime(services.clock()).date())
    for path in policy.limits.manifests or ():
        services.manifests.load(path)


def _prepare(
    tools: str | None, manifests: tuple[str, ...], limits: dict[str, Any]
) -> tuple["Services", list[str]]:
    from thoughtgraph.core.settings import Context, Limits

    services = open_services()
    services.running = True
    services.flags = Limits(manifests=manifests or None, **limits)
    if (services.flags, services.settings.config.context) != (Limits(), Context()):
        _check_limits(services)
    if tools is None:
        return services, list(services.settings.config.mcp.tools)
    groups = (
        # The other groups can do all that `core` does.
        [name for name in _GROUPS if name != "core"]
        if tools == "all"
        else [name.strip() for name in tools.split(",") if name.strip()]
    )
    if unknown := set(groups) - set(_GROUPS):
        raise click.BadParameter(
            f"{min(unknown)} is not one of {', '.join(_GROUPS)}", param_hint="--tools"
        )
    return services, groups


@click.command()
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option(
    "--port",
    "-port",
    type=click.IntRange(0, 65535),
    default=7734,
    show_default=True,
    help="0 picks a free one.",
)
@click.option(
    "--log",
    "log_format",
    type=click.Choice(["text", "json"]),
    default="text",
    envvar="THOUGHTGRAPH_LOG",
    help="json writes an object a line, and one for each request.",
)
@follow_option
@_agent_options
def serve(
    host: str,
    port: int,
    log_format: str,
    follow: bool,
    tools: str | None,
    manifests: tuple[str, ...],
    **limits: Any,
) -> None:
    """Run the server: the web inspector, the tools for agents, and remote recording.

    Agents reach the tools through MCP (Model Context Protocol), and decisions also through CSTP.
    """
    from thoughtgraph.app.services import ADDRESS_FILE
    from thoughtgraph.app.watch import watching
    from thoughtgraph.core.atomic_write import write_whole
    from thoughtgraph.http.logs import start_logging
    from thoughtgraph.http.server import create_app, listen, run
    from thoughtgraph.web.routes import web_routes

    services, groups = _prepare(tools, manifests, limits)
    ledger = services.ledger
    app = create_app(services, host, groups, web_routes())
    listener = listen(host, port)
    address, port = listener.getsockname()[:2]
    url = f"http://{f'[{address}]' if ':' in address else address}:{port}"
    reachable = url.replace("0.0.0.0", "127.0.0.1").replace("[::]", "[::1]")
    write_whole(services.settings.home / ADDRESS_FILE, reachable.encode(), sync=False)
    log = start_logging(services.redactor, as_json=log_format == "json")
    log.info("Listening on %s", url)
    log.info("Recording in %s", ledger.place)
    if not app.state.is_local:
        log.info("Recording needs an agent's token, since other machines can reach this server.")
    with (
        watching(services, follow=follow, maintain=True),
        contextlib.suppress(KeyboardInterrupt),
    ):
        run(app, listener)


@click.command()
@click.option("--agent", default="default", metavar="NAME", help="Who is calling.")
@click.option(
    "--conversation", metavar="KEY", help="Keep the agent to this conversation's vault partition."
)
@_agent_options
def mcp(
    agent: str,
    conversation: str | None,
    tools: str | None,
    manifests: tuple[str, ...],
    **limits: Any,
) -> None:
    """Serve the MCP tools on standard input and output."""
    from thoughtgraph.access.tokens import check_agent_name
    from thoughtgraph.hook import nearest
    from thoughtgraph.mcp.stdio import serve_stdio

    services, groups = _prepare(tools, tuple(map(nearest, manifests)), limits)
    check_agent_name(agent)
    with _watching_later(services), contextlib.suppress(KeyboardInterrupt):
        serve_stdio(services, groups, agent, conversation)


@contextlib.contextmanager
def _watching_later(services: "Services") -> Iterator[None]:
    """Start to take in the spool only after the host has had time to list the tools."""
    ended = threading.Event()

    def watch() -> None:
        if not ended.wait(_HANDSHAKE_SECONDS):
            from thoughtgraph.app.watch import watching

            with watching(services, report=note):
                ended.wait()

    thread = threading.Thread(target=watch, daemon=True)
    thread.start()
    try:
        yield
    finally:
        ended.set()
        thread.join()


COMMANDS = (serve, mcp)
