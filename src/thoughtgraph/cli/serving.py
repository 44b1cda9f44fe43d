"""`serve`."""

import click

from thoughtgraph.cli.output import note, open_services

follow_option = click.option(
    "--follow", is_flag=True, help="Import Claude Code and Codex transcripts as they grow."
)


@click.command()
@click.option("--host", default="127.0.0.1", show_default=True)
@click.option(
    "--port",
    "-port",
    type=click.IntRange(0, 65535),
    default=7734,
    show_default=True,
    help="0 picks a free one.",
)
@follow_option
def serve(host: str, port: int, follow: bool) -> None:
    """Take traces, hook events and OpenTelemetry spans over HTTP."""
    import contextlib
    import ipaddress

    from thoughtgraph.app.watching import watching
    from thoughtgraph.http.server import create_app, listen, run

    services = open_services()
    ledger, app, listener = services.ledger, create_app(services, host), listen(host, port)
    address, port = listener.getsockname()[:2]
    note(f"Listening on http://{f'[{address}]' if ':' in address else address}:{port}")
    note(f"Recording in {ledger.path}")
    if not ipaddress.ip_address(address).is_loopback:
        note("warning: anyone who can reach this address can add to the record.")
    with watching(services, follow=follow, report=note), contextlib.suppress(KeyboardInterrupt):
        run(app, listener)


COMMANDS = (serve,)
