"""The session view: sessions on the left, and one session's steps or decisions on the right."""

from datetime import datetime

from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical
from textual.widgets import Static

from thoughtgraph.app.questions import Question
from thoughtgraph.app.services import Services
from thoughtgraph.core.times import SECOND, to_datetime
from thoughtgraph.explain.sessions import SessionSummary, list_sessions
from thoughtgraph.explain.timeline import matches, sessions_containing
from thoughtgraph.terminal.sessions import NOTHING_YET
from thoughtgraph.terminal.text import Line, folder_name, local, plain
from thoughtgraph.text.plural import pluralize
from thoughtgraph.tui.panes import Decisions, Pane, Steps
from thoughtgraph.tui.rows import Rows, rich_text

# A session that was active this recently opens at its end, to be watched.
_LIVE = 120 * SECOND


class Browser(Horizontal):
    """The list of sessions, and the pane that shows the selected one."""

    DEFAULT_CSS = """
    Browser > #sessions { width: 32%; min-width: 20; max-width: 48; border-right: solid $primary; }
    Browser > Vertical { padding-left: 1; }
    Browser #tabs, Browser #about { height: 1; text-wrap: nowrap; text-overflow: ellipsis; }
    """

    def __init__(self, services: Services, project: str | None) -> None:
        super().__init__()
        self.wanted = ""
        self._services, self._project = services, project
        self._sessions: list[SessionSummary] = []
        self._kind: type[Pane] = Steps
        self._pane: Pane | None = None
        self._list = Rows("sessions", row_height=2)
        self.rows = Rows("pane")

    def compose(self) -> ComposeResult:
        yield self._list
        with Vertical():
            yield Static(id="tabs")
            yield Static(id="about")
            yield self.rows

    def reload(self) -> None:
        """The selection stays on its session, wherever that now is in the list."""
        current = self._pane.session.id if self._pane else None
        with self._services.ledger.read() as db:
            sessions = list_sessions(db, project=self._project)
            holding = sessions_containing(db, self.wanted) if self.wanted else set()
        if self.wanted and self._kind is Decisions and self._pane:
            # Units are not searched across sessions, so the open one is asked itself.
            self._open(self._pane.session)
            holding |= {self._pane.session.id} if self._pane.found else set()
        self._sessions = [s for s in sessions if s.id in holding or self._describes(s)]
        row = next((at for at, session in enumerate(self._sessions) if session.id == current), 0)
        self._list.show(len(self._sessions), self._session_line, row)
        if self._sessions:
            self._open(self._sessions[row])
        else:
            self._show_nothing()

    def select(self, row: int) -> None:
        if self._sessions:
            self._list.move_to(row)
            self._open(self._sessions[self._list.cursor])

    def select_next(self, step: int) -> None:
        self.select(self._list.cursor + step)

    def go_to(self, session: str, node: int | None) -> None:
        """Open a session at one of its entries."""
        self._kind = Steps
        if all(each.id != session for each in self._sessions):
            self._project = None
        self.reload()
        self.select(next((n for n, each in enumerate(self._sessions) if each.id == session), 0))
        if isinstance(self._pane, Steps) and node in self._pane.ids:
            self.rows.move_to(self._pane.ids.index(node))

    def next_turn(self, step: int) -> None:
        rows, here = (
            self._pane.turn_rows() if isinstance(self._pane, Steps) else [],
            self.rows.cursor,
        )
        if beyond := [row for row in rows[::step] if (row - here) * step > 0]:
            self.rows.move_to(beyond[0])

    def file_of_row(self) -> str | None:
        return self._pane.file_at(self.rows.cursor) if isinstance(self._pane, Steps) else None

    def switch(self) -> None:
        self._kind = Decisions if self._kind is Steps else Steps
        self.reload()

    def open_row(self) -> list[Line] | None:
        if self._pane is None or not self._sessions:
            return None
        detail = self._pane.open(self.rows.cursor)
        if detail is None:
            self._open(self._pane.session)
        return detail

    def question(self) -> Question | None:
        return self._pane.question(self.rows.cursor) if self._pane and self._sessions else None

    def on_rows_clicked(self, message: Rows.Clicked) -> None:
        if message.rows is self._list:
            self.select(message.row)
        else:
            self.rows.move_to(message.row)

    def on_resize(self) -> None:
        self.call_after_refresh(self.reload)

    def _describes(self, session: SessionSummary) -> bool:
        return matches(self.wanted, session.id, session.title, session.agent, session.project)

    def _open(self, session: SessionSummary) -> None:
        wanted = "" if self._describes(session) else self.wanted
        pane, cursor = self._pane, None
        if pane is None or (type(pane), pane.session.id, pane.wanted) != (
            self._kind,
            session.id,
            wanted,
        ):
            pane = self._pane = self._kind(self._services.ledger, session, wanted)
            recent = to_datetime(self._services.clock() - _LIVE)
            follow, cursor = datetime.fromisoformat(session.latest) > recent, 0
        else:
            follow = self.rows.cursor >= pane.found - 1
        pane.session = session
        pane.load(self.rows.size.width - 1)
        if follow and isinstance(pane, Steps):
            cursor = max(pane.found - 1, 0)
        self.rows.show(len(pane), pane.line, cursor, highlight=bool(pane.found))
        self._show_heading(session)

    def _show_heading(self, session: SessionSummary) -> None:
        steps, decisions = (
            ("bold reverse", "dim") if self._kind is Steps else ("dim", "bold reverse")
        )
        tabs = [
            (f" Steps {session.steps:,} ", steps),
            (" ", ""),
            (f" Decisions {session.traces + session.decisions:,} ", decisions),
            (f"  {session.failed:,} failed" if session.failed else "", "red"),
        ]
        about = [
            session.agent,
            session.repository or folder_name(session.project),
            session.branch,
            session.model,
            session.id,
        ]
        self.query_one("#tabs", Static).update(rich_text(tabs))
        self.query_one("#about", Static).update(
            rich_text(plain(" · ".join(filter(None, about)), "dim"))
        )

    def _show_nothing(self) -> None:
        advice = (
            ["No session matches the filter. Esc clears it."]
            if self.wanted
            else [part for text in NOTHING_YET for part in _split(text)]
        )
        self.query_one("#tabs", Static).update("")
        self.query_one("#about", Static).update("")
        self.rows.show(len(advice), lambda row: plain(advice[row]), 0, highlight=False)

    def _session_line(self, number: int) -> Line:
        session = self._sessions[number // 2]
        if number % 2 == 0:
            return plain(session.title or session.id)
        amount = pluralize(session.steps, "step")
        if session.traces and not session.steps:
            amount = pluralize(session.traces, "trace")
        elif session.decisions and not session.steps:
            amount = pluralize(session.decisions, "decision")
        return plain(f" {session.id[:8]} {amount} {local(session.started, '%b %d %H:%M')}", "dim")


def _split(advice: str) -> list[str]:
    """A command and what it does, on a line each, for the narrow pane."""
    command, _, meaning = advice.strip().partition("  ")
    return ["", command, f"  {meaning.strip()}"] if meaning else [command]
