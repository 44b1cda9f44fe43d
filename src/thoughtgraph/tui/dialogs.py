"""Detail and help, shown over the screen beneath."""

from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import VerticalScroll
from textual.screen import ModalScreen
from textual.widgets import Static

from thoughtgraph.terminal.text import Line, fields, plain
from thoughtgraph.tui.rows import rich_text

HELP = [
    plain("Keys", "bold"),
    *fields(
        ("  s", "enter or leave the sessions"),
        ("  j k", "next or previous session"),
        ("  g", "switch between Steps and Decisions"),
        ("  ↑ ↓ PgUp PgDn Home End", "move; at the end, the list follows new steps"),
        ("  Enter", "detail of the row"),
        ("  w", "why this step or decision; why not this unit; or its impact"),
        ("  n N", "next or previous turn"),
        ("  h", "search all history"),
        ("  b", "blame a file; Enter on a line says why"),
        ("  a l i p", "audit, lessons, insights, replay; Enter on a fact goes to its step"),
        ("  /", "filter sessions, steps and units"),
        ("  Esc", "clear the filter, or go back"),
        ("  d r t", "overview: period, refresh, largest guides or sessions"),
        ("  f", "overview: one panel at a time; space, ← and → change it"),
        ("  q", "quit"),
    ),
    [],
    plain("Marks", "bold"),
    plain("  ✓ ok, or selected  ✗ failed, or skipped  ⊘ rejected  ? no result seen"),
    plain("  » prompt    ↳ in a sub-agent    + file given without a gate"),
    plain("  ◆ trace: a verdict for every unit    ◇ documents a search returned"),
    plain("  ▷ read from the vault    ▶ written to it"),
    plain("  ● decision    ○ query, check or thought    ⛔ against a block"),
]


class Dialog(ModalScreen[None]):
    """Lines to read, in a box that scrolls."""

    DEFAULT_CSS = """
    Dialog { align: center middle; }
    Dialog > VerticalScroll {
        width: 100%; max-width: 110; height: auto; max-height: 100%;
        border: round $primary; padding: 0 1; scrollbar-size-vertical: 1; background: $background;
    }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape,enter,question_mark", "dismiss"),
        Binding("q,Q", "app.quit"),
    ]

    def __init__(self, title: str, lines: list[Line]) -> None:
        super().__init__()
        self._heading = title
        self._lines = lines

    def compose(self) -> ComposeResult:
        with VerticalScroll() as box:
            box.border_title, box.border_subtitle = self._heading, "esc close"
            yield Static(Text("\n").join(map(rich_text, self._lines)))
