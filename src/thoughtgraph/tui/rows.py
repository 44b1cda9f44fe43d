"""A scrolling list with a cursor, which asks only for the lines that are on screen."""

from collections.abc import Callable

from rich.text import Text
from textual import events
from textual.geometry import Region, Size
from textual.message import Message
from textual.scroll_view import ScrollView
from textual.strip import Strip

from thoughtgraph.terminal.text import Line, visible


def rich_text(line: Line) -> Text:
    """Built from parts, so that nothing in recorded text is read as markup."""
    return Text.assemble(*((visible(text), style) for text, style in line), end="")


class Rows(ScrollView, can_focus=False):
    """A list of any length. Its lines come from a function, as they scroll into view."""

    DEFAULT_CSS = "Rows { overflow-x: hidden; overflow-y: auto; scrollbar-size-vertical: 1; }"

    class Clicked(Message):
        """The user clicked a row."""

        def __init__(self, rows: "Rows", row: int) -> None:
            super().__init__()
            self.rows = rows
            self.row = row

    def __init__(self, id: str, *, row_height: int = 1, has_cursor: bool = True) -> None:
        super().__init__(id=id)
        self.count = 0
        self.cursor = 0
        self._row_height = row_height
        self._has_cursor = has_cursor
        self._highlight = True
        self._line_at: Callable[[int], Line] = lambda _: []

    @property
    def page(self) -> int:
        return max(self.size.height // self._row_height - 1, 1)

    def show(
        self,
        count: int,
        line_at: Callable[[int], Line],
        cursor: int | None = None,
        *,
        highlight: bool = True,
    ) -> None:
        self.count, self._line_at, self._highlight = count, line_at, highlight
        self.virtual_size = Size(1, count * self._row_height)
        if cursor is not None and (cursor != self.cursor or cursor == 0):
            self.move_to(cursor)
        self.cursor = max(min(self.cursor, count - 1), 0)
        self.refresh()

    def move_by(self, rows: int) -> None:
        if self._has_cursor:
            self.move_to(self.cursor + rows)
        else:
            self.scroll_to(y=max(self.scroll_offset.y + rows, 0), animate=False)

    def move_to(self, row: int) -> None:
        self.cursor = max(min(row, self.count - 1), 0)
        self.refresh()
        # Scroll only after the layout, which is when the widget learns its new length.
        self.call_after_refresh(self._reveal_cursor)

    def _reveal_cursor(self) -> None:
        region = Region(0, self.cursor * self._row_height, 1, self._row_height)
        self.scroll_to_region(region, animate=False, immediate=True, x_axis=False)

    def render_line(self, y: int) -> Strip:
        number, width = y + self.scroll_offset.y, self.scrollable_content_region.width
        row = number // self._row_height
        if row >= self.count or width < 1:
            return Strip.blank(width, self.rich_style)
        line = self._line_at(number)
        if self._has_cursor and self._highlight and row == self.cursor:
            text = rich_text([(part, "") for part, _ in line])
            text.truncate(width, overflow="ellipsis", pad=True)
            text.stylize("reverse")
        else:
            text = rich_text(line)
            text.truncate(width, overflow="ellipsis", pad=True)
        return Strip(text.render(self.app.console)).apply_style(self.rich_style)

    def on_click(self, event: events.Click) -> None:
        offset = event.get_content_offset(self)
        if offset is not None and self._has_cursor:
            row = (offset.y + self.scroll_offset.y) // self._row_height
            if row < self.count:
                self.post_message(self.Clicked(self, row))
