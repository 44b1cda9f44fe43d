"""The first screen: the pinned overview, and the other panels beneath it."""

from textual import work
from textual.app import ComposeResult
from textual.containers import Vertical
from textual.timer import Timer

from thoughtgraph.app.services import Services
from thoughtgraph.errors import ThoughtgraphError
from thoughtgraph.explain.overview import WINDOWS, Overview, overview
from thoughtgraph.terminal.overview import panels
from thoughtgraph.terminal.sessions import NOTHING_YET
from thoughtgraph.terminal.text import Line, plain
from thoughtgraph.tui.rows import Rows

_SECONDS_PER_PANEL = 6


class Dashboard(Vertical):
    DEFAULT_CSS = "Dashboard { padding: 0 1; } Dashboard > #panels { height: 1fr; }"

    def __init__(self, services: Services, days: int, project: str | None) -> None:
        super().__init__()
        self.days, self.project = days, project
        self.rows = Rows("panels", has_cursor=False)
        # In focus mode, the number of the one panel that is shown.
        self.focused_panel: int | None = None
        self.computing = False
        self._services = services
        self._pinned = Rows("pinned", has_cursor=False)
        self._figures: Overview | None = None
        self._failure: str | None = None
        self._guides = 0
        self._by_guide = False
        self._turning: Timer | None = None

    def compose(self) -> ComposeResult:
        yield from (self._pinned, self.rows)

    def on_resize(self) -> None:
        self.call_after_refresh(self._draw)

    def reload(self) -> None:
        self.computing = True
        self._compute()

    def next_window(self) -> None:
        self.days = next((days for days in WINDOWS if days > self.days), WINDOWS[0])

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
            with self._services.ledger.read() as db:
                self._figures = overview(db, self._services.clock(), self.days, self.project)
            self._failure = None
        except ThoughtgraphError as error:
            self._failure = error.message
        finally:
            self.computing = False
        self.call_later(self._draw)

    def _draw(self) -> None:
        pinned: list[Line] = [plain(self._failure, "red")] if self._failure else []
        lines: list[Line] = []
        if (
            (view := self._figures)
            and not view.sessions
            and not (view.usage and view.usage.contexts)
        ):
            lines = [[], *map(plain, NOTHING_YET)]
        elif view:
            first, *rest = panels(view, self.size.width - 1, self._guides, by_guide=self._by_guide)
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
