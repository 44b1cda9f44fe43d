"""The terminal UI's frame: its keys, its filter, and keeping up with the ledger."""

import os
from collections.abc import Callable
from functools import partial
from typing import ClassVar

from textual import work
from textual.app import App, ComposeResult
from textual.binding import Binding, BindingType
from textual.timer import Timer
from textual.widgets import Input, Static

from thoughtgraph.app.audit import run_audit
from thoughtgraph.app.lessons import list_lessons
from thoughtgraph.app.questions import Question, query_context
from thoughtgraph.app.services import Services
from thoughtgraph.errors import ThoughtgraphError
from thoughtgraph.explain.blame import blame_file, folder_to_ask_in, writers_of
from thoughtgraph.explain.insights import insights
from thoughtgraph.explain.query_context import QueryContext
from thoughtgraph.explain.replay import replay
from thoughtgraph.explain.search import search
from thoughtgraph.explain.why import why
from thoughtgraph.repositories.index import Repositories
from thoughtgraph.terminal.text import Line, visible
from thoughtgraph.tui.browser import Browser
from thoughtgraph.tui.dashboard import Dashboard
from thoughtgraph.tui.dialogs import HELP, Dialog
from thoughtgraph.tui.lists import (
    InputDialog,
    Item,
    ListDialog,
    answer_items,
    blame_items,
    hit_items,
)
from thoughtgraph.tui.rows import Rows, rich_text

_POLL = 0.25
_TYPING_PAUSE = 0.15
_OVERVIEW_KEYS = (
    "s sessions",
    "h search",
    "b blame",
    "a audit",
    "l lessons",
    "d window",
    "? help",
    "q quit",
)
_FOCUS_KEYS = ("←/→ panel", "f leave focus", "q quit")
_NOT_IN_FOCUS = ("window", "reload", "toggle_list", "sessions", "filter", "open")
_BROWSER_KEYS = (
    "j/k session",
    "n turn",
    "g pane",
    "⏎ detail",
    "w why",
    "/ filter",
    "h search",
    "? help",
    "q quit",
)


class ThoughtgraphApp(App[None]):
    """The overview and the session view, with the dialogs that their keys open."""

    ENABLE_COMMAND_PALETTE = False
    AUTO_FOCUS = ""
    CSS = """
    #header, #footer { height: 1; text-wrap: nowrap; text-overflow: ellipsis; }
    Browser, #filter { display: none; }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("q,Q", "quit"),
        Binding("ctrl+c", "quit", priority=True),
        Binding("s,S", "sessions"),
        Binding("escape", "go_back"),
        Binding("d,D", "window"),
        Binding("r,R", "reload"),
        Binding("t,T", "toggle_list"),
        Binding("f,F", "focus_mode"),
        Binding("space,right", "panel(1)"),
        Binding("left", "panel(-1)"),
        Binding("w,W", "why"),
        Binding("a,A", "audit"),
        Binding("l,L", "lessons"),
        Binding("h,H", "search"),
        Binding("b,B", "blame"),
        Binding("n", "next_turn(1)"),
        Binding("N", "next_turn(-1)"),
        Binding("i,I", "insights"),
        Binding("p,P", "replay"),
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
        # This key has priority, so that what is typed right after it lands in the filter.
        Binding("slash", "filter", priority=True),
        Binding("question_mark", "help"),
    ]

    def __init__(
        self,
        services: Services,
        notice: str = "",
        days: int | None = None,
        project: str | None = None,
    ) -> None:
        super().__init__(ansi_color=True)
        self.theme = "ansi-dark"
        # Shown in the header. Other threads may set it.
        self.notice = notice
        self._services = services
        self._length = -1
        self._typing: Timer | None = None
        self._header, self._footer = Static(id="header"), Static(id="footer")
        self._overview = Dashboard(services, days, project)
        self._browser = Browser(services, project)
        self._filter = Input(placeholder="filter", id="filter", compact=True, select_on_focus=False)

    def compose(self) -> ComposeResult:
        yield from (self._header, self._overview, self._browser, self._filter, self._footer)

    def on_mount(self) -> None:
        self._poll()
        self.set_interval(_POLL, self._poll)

    def on_input_changed(self) -> None:
        if self._typing is not None:
            self._typing.stop()
        self._typing = self.set_timer(_TYPING_PAUSE, self._apply_filter)

    def on_input_submitted(self) -> None:
        self._close_filter()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if self._overview.focused_panel is not None and action in _NOT_IN_FOCUS:
            return False
        if self._browser.display and action in ("window", "toggle_list", "focus_mode", "panel"):
            return False
        return action != "filter" or not (self._filter.display or len(self.screen_stack) > 1)

    def action_sessions(self) -> None:
        self._browse(not self._browser.display)

    def action_window(self) -> None:
        self._overview.next_window()
        self.action_reload()

    def action_reload(self) -> None:
        self._length = -1
        self._poll()

    def action_toggle_list(self) -> None:
        self._overview.toggle_list()

    def action_focus_mode(self) -> None:
        self._overview.toggle_focus()

    def action_panel(self, step: int) -> None:
        self._overview.turn(step)

    def action_go_back(self) -> None:
        if self._overview.focused_panel is not None:
            self._overview.toggle_focus()
        elif self._filter.display or self._browser.wanted:
            self._filter.value = ""
            self._close_filter()
        else:
            self._browse(False)

    def action_select(self, step: int) -> None:
        if self._browser.display:
            self._browser.select_next(step)
        else:
            self._overview.rows.move_by(step)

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

    def action_why(self) -> None:
        if self._browser.display and (question := self._browser.question()):
            self._answer(question)

    def action_audit(self) -> None:
        self._answer(lambda context: run_audit(self._services, context, most=50))

    def action_lessons(self) -> None:
        self._answer(lambda context: list_lessons(self._services, context))

    def action_insights(self) -> None:
        self._answer(insights)

    def action_replay(self) -> None:
        self._answer(replay)

    def action_next_turn(self, step: int) -> None:
        if self._browser.display:
            self._browser.next_turn(step)

    def action_search(self) -> None:
        def search_for(query: str | None) -> None:
            if query:
                self._list(
                    f"Search: {visible(query)}", lambda c: hit_items(search(c, query, limit=50))
                )

        self.push_screen(
            InputDialog("Search prompts, replies, commands, errors and edits"), search_for
        )

    def action_blame(self) -> None:
        def blame(path: str | None) -> None:
            if path:
                self._list("Blame", partial(_blamed, path), folder_to_ask_in(path))

        recorded = self._browser.file_of_row() if self._browser.display else None
        self.push_screen(InputDialog("Blame which file?", self._here(recorded or "")), blame)

    def on_list_dialog_followed(self, message: ListDialog.Followed) -> None:
        item = message.item
        if item.session:
            while len(self.screen_stack) > 1:
                self.pop_screen()
            self._filter.value = self._browser.wanted = ""
            self._browse(True)
            self._browser.go_to(item.session, item.node)
        elif thing := item.thing:
            self._list(
                "Answer", lambda context: answer_items(why(context, thing)), folder_to_ask_in(thing)
            )

    def _here(self, recorded: str) -> str:
        """The file on this machine that a recorded path means, from the working folder."""
        with self._services.ledger.read() as db:
            repositories = Repositories(db)
            location = repositories.locate(recorded) if recorded else None
            clone = repositories.by_id[location.repository].clone() if location else None
        return os.path.relpath(clone.root / location.path) if location and clone else recorded

    def _answer(self, question: Question) -> None:
        self._list("Answer", lambda context: answer_items(question(context)))

    @work(thread=True, exclusive=True)
    def _list(
        self, title: str, items: Callable[[QueryContext], list[Item]], folder: str | None = None
    ) -> None:
        try:
            with query_context(self._services, cwd=folder or os.getcwd()) as context:
                found = items(context)
        except ThoughtgraphError as error:
            found = [Item([[(error.message, "red")], [(error.remedy, "")]])]
        self.call_from_thread(self.push_screen, ListDialog(title, found))

    def _rows(self) -> Rows:
        return self._browser.rows if self._browser.display else self._overview.rows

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
            elif length != self._length and not self._overview.computing:
                self._length = length
                self._overview.reload()
        except ThoughtgraphError as error:
            self.notice = error.message
        self._draw_frame()

    def _draw_frame(self) -> None:
        wanted = self._browser.wanted if self._browser.display else ""
        header = [
            (" thoughtgraph ", "bold cyan"),
            (
                "" if self._browser.display else f" {self._overview.period} ",
                "dim",
            ),
            (f" {self._overview.project} " if self._overview.project else "", "dim"),
            (f" filter: {wanted} " if wanted else "", "bold"),
            (f" {self.notice}", "yellow"),
        ]
        footer: Line = []
        keys = _OVERVIEW_KEYS if self._overview.focused_panel is None else _FOCUS_KEYS
        for hint in _BROWSER_KEYS if self._browser.display else keys:
            key, _, meaning = hint.partition(" ")
            footer += [(f" {key}", "bold"), (f" {meaning} ", "dim")]
        for widget, line in ((self._header, header), (self._footer, footer)):
            if widget.content != (text := rich_text(line)):
                widget.update(text)


def _blamed(path: str, context: QueryContext) -> list[Item]:
    whole = os.path.abspath(os.path.expanduser(path))
    lines = blame_file(context, whole)
    return list(blame_items(whole, lines, writers_of(context, lines)))
