"""The terminal UI's frame: its keys, its filter, and keeping up with the ledger."""

from typing import ClassVar

from textual import work
from textual.app import App, ComposeResult
from textual.binding import Binding, BindingType
from textual.timer import Timer
from textual.widgets import Input, Static

from thoughtgraph.app.services import Services
from thoughtgraph.errors import ThoughtgraphError
from thoughtgraph.explain.overview import Overview, overview
from thoughtgraph.terminal.overview import overview_lines
from thoughtgraph.terminal.text import Line
from thoughtgraph.tui.browser import Browser
from thoughtgraph.tui.dialogs import HELP, Dialog
from thoughtgraph.tui.rows import Rows, rich_text

_POLL = 0.25
_TYPING_PAUSE = 0.15
_OVERVIEW_KEYS = ("s sessions", "/ filter", "? help", "q quit")
_BROWSER_KEYS = (
    "j/k session",
    "g switch pane",
    "⏎ detail",
    "/ filter",
    "esc back",
    "? help",
    "q quit",
)


class ThoughtgraphApp(App[None]):
    ENABLE_COMMAND_PALETTE = False
    AUTO_FOCUS = ""
    CSS = """
    #header, #footer { height: 1; text-wrap: nowrap; text-overflow: ellipsis; }
    #overview { height: 1fr; padding: 0 1; }
    Browser, #filter { display: none; }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("q,Q", "quit"),
        Binding("ctrl+c", "quit", priority=True),
        Binding("s,S", "sessions"),
        Binding("escape", "go_back"),
        Binding("j", "select(1)"),
        Binding("k", "select(-1)"),
        Binding("g,G", "switch"),
        Binding("down", "move(1)"),
        Binding("up", "move(-1)"),
        Binding("pagedown", "turn(1)"),
        Binding("pageup", "turn(-1)"),
        Binding("end", "move(1_000_000_000)"),
        Binding("home", "move(-1_000_000_000)"),
        Binding("enter", "open"),
        # Before other keys, so that what is typed right after it lands in the filter.
        Binding("slash", "filter", priority=True),
        Binding("question_mark", "help"),
    ]

    def __init__(self, services: Services, notice: str = "") -> None:
        super().__init__(ansi_color=True)
        self.theme = "ansi-dark"
        # Shown in the header. Other threads may set it.
        self.notice = notice
        self._services = services
        self._length = -1
        self._figures: Overview | None = None
        self._computing = False
        self._typing: Timer | None = None
        self._header, self._footer = Static(id="header"), Static(id="footer")
        self._overview = Rows("overview", has_cursor=False)
        self._browser = Browser(services)
        self._filter = Input(placeholder="filter", id="filter", compact=True, select_on_focus=False)

    def compose(self) -> ComposeResult:
        yield from (self._header, self._overview, self._browser, self._filter, self._footer)

    def on_mount(self) -> None:
        self._poll()
        self.set_interval(_POLL, self._poll)

    def on_resize(self) -> None:
        self.call_after_refresh(self._draw_overview)

    def on_input_changed(self) -> None:
        if self._typing is not None:
            self._typing.stop()
        self._typing = self.set_timer(_TYPING_PAUSE, self._apply_filter)

    def on_input_submitted(self) -> None:
        self._close_filter()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "filter" or not (self._filter.display or len(self.screen_stack) > 1)

    def action_sessions(self) -> None:
        self._browse(not self._browser.display)

    def action_go_back(self) -> None:
        if self._filter.display or self._browser.wanted:
            self._filter.value = ""
            self._close_filter()
        else:
            self._browse(False)

    def action_select(self, step: int) -> None:
        if self._browser.display:
            self._browser.select_next(step)
        else:
            self._overview.move_by(step)

    def action_switch(self) -> None:
        if self._browser.display:
            self._browser.switch()

    def action_move(self, rows: int) -> None:
        self._rows().move_by(rows)

    def action_turn(self, pages: int) -> None:
        self._rows().move_by(pages * self._rows().page)

    def action_open(self) -> None:
        if not self._browser.display:
            self._browse(True)
        elif detail := self._browser.open_row():
            self.push_screen(Dialog("Detail", detail))

    def action_filter(self) -> None:
        self._browse(True)
        self._filter.display, self._footer.display = True, False
        self.screen.set_focus(self._filter)

    def action_help(self) -> None:
        self.push_screen(Dialog("Help", HELP))

    def _rows(self) -> Rows:
        return self._browser.rows if self._browser.display else self._overview

    def _browse(self, browsing: bool) -> None:
        self._browser.display, self._overview.display = browsing, not browsing
        self._length = -1
        self._poll()

    def _close_filter(self) -> None:
        self._filter.display, self._footer.display = False, True
        self.screen.set_focus(None)
        self._apply_filter()

    def _apply_filter(self) -> None:
        if self._browser.wanted != self._filter.value.strip():
            self._browser.wanted, self._length = self._filter.value.strip(), -1
            self._poll()

    def _poll(self) -> None:
        try:
            length = self._services.ledger.length()
            if length != self._length and self._browser.display:
                self._length = length
                self._browser.reload()
            elif length != self._length and not self._computing:
                self._length, self._computing = length, True
                self._compute_overview()
        except ThoughtgraphError as error:
            self.notice = error.message
        self._draw_frame()

    @work(thread=True)
    def _compute_overview(self) -> None:
        try:
            with self._services.ledger.read() as db:
                self._figures = overview(db)
            self.call_later(self._draw_overview)
        except ThoughtgraphError as error:
            self.notice = error.message
        finally:
            self._computing = False

    def _draw_overview(self) -> None:
        if self._figures is not None:
            lines = [[], *overview_lines(self._figures, self.size.width - 3)]
            self._overview.show(len(lines), lines.__getitem__)

    def _draw_frame(self) -> None:
        wanted = self._browser.wanted if self._browser.display else ""
        header = [
            (" thoughtgraph ", "bold cyan"),
            (f" filter: {wanted} " if wanted else "", "bold"),
            (f" {self.notice}", "yellow"),
        ]
        footer: Line = []
        for hint in _BROWSER_KEYS if self._browser.display else _OVERVIEW_KEYS:
            key, _, meaning = hint.partition(" ")
            footer += [(f" {key}", "bold"), (f" {meaning} ", "dim")]
        for widget, line in ((self._header, header), (self._footer, footer)):
            if widget.content != (text := rich_text(line)):
                widget.update(text)
