"""The first screen: the pinned overview, and the other panels beneath it."""

from textual import work
from textual.app import ComposeResult
from textual.containers import Vertical
from textual.timer import Timer

from thoughtgraph.app.attention import Attention, attention
from thoughtgraph.app.questions import query_context
from thoughtgraph.app.services import Services
from thoughtgraph.errors import ThoughtgraphError
from thoughtgraph.explain.overview import ALL_TIME, WINDOWS, Overview, overview, period_name
from thoughtgraph.terminal.overview import panels
from thoughtgraph.terminal.sessions import NOTHING_YET
from thoughtgraph.terminal.text import Line, plain
from thoughtgraph.tui.rows import Rows

_SECONDS_PER_PANEL = 6
# An audit and the lessons take a second or two, so a busy ledger must not start them at each event.
_SECONDS_PER_AUDIT = 5


class Dashboard(Vertical):
    """The widget that shows the overview's panels."""

    DEFAULT_CSS = "Dashboard { padding: 0 1; } Dashboard > #panels { height: 1fr; }"

    def __init__(self, services: Services, days: int | None, project: str | None) -> None:
        super().__init__()
        # With None for `days`, the overview chooses a period that has data.
        self.days, self.project = days, project
        self.rows = Rows("panels", has_cursor=False)
        # In focus mode, the number of the one panel that is shown.
        self.focused_panel: int | None = None
        self.computing = False
        self._services = services
        self._pinned = Rows("pinned", has_cursor=False)
        self._figures: Overview | None = None
        self._attention: Attention | None = None
        self._attending = False
        self._attention_is_stale = False
        self._failure: str | None = None
        self._guides = 0
        self._by_guide = False
        self._turning: Timer | None = None

    @property
    def period(self) -> str:
        return period_name(self._figures.days) if self._figures else ""

    def compose(self) -> ComposeResult:
        yield from (self._pinned, self.rows)

    def on_mount(self) -> None:
        self.set_interval(_SECONDS_PER_AUDIT, self._start_attending)

    def on_resize(self) -> None:
        self.call_after_refresh(self._draw)

    def reload(self) -> None:
        self.computing = True
        self._compute()

    def next_window(self) -> None:
        shown = self.days or (self._figures.days if self._figures else 0)
        self.days = next((days for days in WINDOWS if days > shown), WINDOWS[0])
        # All time is skipped if it would show no more than the period before it.
        if self.days == ALL_TIME and self._figures and self._figures.days_of_history < shown:
            self.days = WINDOWS[0]

    def toggle_list(self) -> None:
        self._by_guide = not self._by_guide
        self._draw()

    def toggle_focus(self) -> None:
        if self._turning is None:
            self._turning = self.set_interval(_SECONDS_PER_PANEL, lambda: self.turn(1))
            self.focused_panel = 0
        else:
            self._turning.stop()
            self._turning = self.focused_panel = None
        self._draw()

    def turn(self, step: int) -> None:
        if self._turning is not None and self.focused_panel is not None:
            self._turning.reset()
            self.focused_panel += step
            self._draw()

    @work(thread=True)
    def _compute(self) -> None:
        try:
            self._guides = len(self._services.guides.all())
            now, prices = self._services.clock(), self._services.config().prices
            with self._services.ledger.read() as db:
                figures = overview(db, now, self.days, self.project, prices=prices)
            if self._figures and self._figures.days != figures.days:
                self._attention = None
            self._figures, self._attention_is_stale = figures, True
            self._failure = None
        except ThoughtgraphError as error:
            self._failure = error.message
        finally:
            self.computing = False
        if self._attention is None:
            self.call_later(self._start_attending)
        self.call_later(self._draw)

    def _start_attending(self) -> None:
        if self._figures and self._attention_is_stale and not self._attending:
            self._attending, self._attention_is_stale = True, False
            self._attend(self._figures.days)

    @work(thread=True)
    def _attend(self, days: int) -> None:
        try:
            with query_context(self._services) as context:
                found = attention(self._services, context, days, self.project)
            if self._figures and self._figures.days == days:
                self._attention = found
        except ThoughtgraphError as error:
            self._failure = error.message
        finally:
            self._attending = False
        self.call_later(self._draw)

    def _draw(self) -> None:
        pinned: list[Line] = [plain(self._failure, "red")] if self._failure else []
        lines: list[Line] = []
        if (
            (view := self._figures)
            and not (view.sessions or view.earlier_sessions or view.project)
            and not (view.usage and view.usage.contexts)
        ):
            lines = [[], *map(plain, NOTHING_YET)]
        elif view:
            # These arrive late, and would renumber the panels under someone who is turning them.
            found = self._attention if self.focused_panel is None else None
            first, *rest = panels(
                view,
                self.size.width - 1,
                self._guides,
                by_guide=self._by_guide,
                findings=found.findings if found else (),
                lessons=found.repeated if found else (),
            )
            pinned += first.drawn()
            if self.focused_panel is not None and rest:
                number = self.focused_panel % len(rest)
                rest = [
                    rest[number]._replace(title=f"{rest[number].title} ({number + 1}/{len(rest)})")
                ]
            lines = [line for panel in rest for line in panel.drawn()]
        self._pinned.styles.height = len(pinned)
        self._pinned.show(len(pinned), pinned.__getitem__)
        self.rows.show(len(lines), lines.__getitem__)
