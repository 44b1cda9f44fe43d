"""Results go to standard output, as text or JSON, and everything else to standard error."""

import os
import re
import sys
from collections.abc import Iterable
from typing import TYPE_CHECKING, TextIO

import click

from thoughtgraph.cli.options import combined
from thoughtgraph.terminal.text import Line, visible

if TYPE_CHECKING:
    from thoughtgraph.app.services import Services
    from thoughtgraph.explain.answers import Answer

json_option = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
answer_formats = combined(
    click.option("--markdown", is_flag=True, help="Print the result as Markdown."), json_option
)

_CODES = {
    "bold": 1,
    "dim": 2,
    "red": 31,
    "green": 32,
    "yellow": 33,
    "blue": 34,
    "magenta": 35,
    "cyan": 36,
}
# JSON does not escape these control characters, and some terminals obey them.
_HIGH_CONTROL = re.compile(rb"\x7f|\xc2[\x80-\x9f]")


def open_services() -> "Services":
    """The services of the data folder. They are opened once, and closed when the command ends."""
    from thoughtgraph.app.services import Services
    from thoughtgraph.core.settings import load_settings

    context = click.get_current_context()
    if "services" not in context.meta:
        context.meta["services"] = context.with_resource(Services(load_settings()))
    services: Services = context.meta["services"]
    return services


def print_json(result: object) -> None:
    import msgspec

    try:
        encoded = msgspec.json.encode(result, enc_hook=str)
    except UnicodeEncodeError:  # A path that is not UTF-8.
        import json

        encoded = json.dumps(msgspec.to_builtins(result, enc_hook=str)).encode()
    if sys.stdout.isatty():
        encoded = msgspec.json.format(encoded, indent=2)
    if b"\x7f" in encoded or b"\xc2" in encoded:
        encoded = _HIGH_CONTROL.sub(lambda match: b"\\u%04x" % match[0][-1], encoded)
    sys.stdout.flush()
    sys.stdout.buffer.write(encoded + b"\n")
    sys.stdout.buffer.flush()


def print_lines(lines: Iterable[Line], stream: TextIO | None = None) -> None:
    stream = stream or sys.stdout
    styled = stream.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    for line in lines:
        parts = [_styled(visible(text), style if styled else "") for text, style in line]
        stream.write("".join(parts) + "\n")
    stream.flush()


def print_answer(answer: "Answer", as_json: bool, markdown: bool) -> None:
    """Prints the answer, and ends the command: with 1 if the answer is not `ok`."""
    from thoughtgraph.app.reports import as_markdown
    from thoughtgraph.terminal.answers import answer_lines

    if as_json:
        print_json(answer)
    elif markdown:
        click.echo(as_markdown(answer), nl=False)
    else:
        print_lines(answer_lines(answer))
    sys.exit(0 if answer.ok else 1)


def say(*texts: str) -> None:
    print_lines([(text, "")] for text in texts)


def note(*texts: str) -> None:
    print_lines(([(text, "")] for text in texts), sys.stderr)


def terminal_width() -> int | None:
    return (os.get_terminal_size(1).columns or 80) if sys.stdout.isatty() else None


def _styled(text: str, style: str) -> str:
    if not style or not text:
        return text
    return f"\x1b[{';'.join(str(_CODES[word]) for word in style.split())}m{text}\x1b[0m"
