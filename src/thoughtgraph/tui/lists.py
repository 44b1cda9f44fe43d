"""Dialogs whose rows lead somewhere: an answer's facts, search hits, and a file's lines."""

from collections.abc import Iterator, Mapping, Sequence
from typing import ClassVar, NamedTuple

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.message import Message
from textual.screen import ModalScreen
from textual.widgets import Input, OptionList

from thoughtgraph.blame.lines import BlamedLine
from thoughtgraph.explain.answers import Answer
from thoughtgraph.explain.blame import Writer
from thoughtgraph.explain.search import Hit
from thoughtgraph.terminal.answers import answer_parts
from thoughtgraph.terminal.blame import blame_lines
from thoughtgraph.terminal.search import hit_lines
from thoughtgraph.terminal.text import Line, plain
from thoughtgraph.tui.rows import rich_text


class Item(NamedTuple):
    """One row. Enter goes to the entry `node` of `session`, or else asks why of `thing`."""

    lines: list[Line]
    session: str | None = None
    node: int | None = None
    thing: str | None = None


def answer_items(answer: Answer) -> list[Item]:
    return [
        Item(lines, fact.about.get("session"), fact.about.get("node")) if fact else Item(lines)
        for lines, fact in answer_parts(answer)
    ]


def hit_items(hits: Sequence[Hit]) -> list[Item]:
    found = [Item(list(hit_lines([hit])), hit.session, hit.node) for hit in hits]
    return found or [Item([plain("Nothing has all of those words.")])]


def blame_items(
    path: str, lines: list[BlamedLine], writers: Mapping[int, Writer]
) -> Iterator[Item]:
    """A heading is in one row with the line that follows it."""
    title, *drawn, _, share = (
        blame_lines(lines, writers, 100) if lines else ([], [], plain("The file is empty."))
    )
    yield Item([title, share])
    waiting: list[Line] = []
    numbers = (line.line for line in lines)
    for row in drawn:
        waiting.append(row)
        if len(row) > 1:
            yield Item(waiting, thing=f"{path}:{next(numbers)}")
            waiting = []


class ListDialog(ModalScreen[None]):
    """Enter follows a row, or closes the dialog if the row leads nowhere."""

    DEFAULT_CSS = """
    ListDialog { align: center middle; }
    ListDialog > OptionList, ListDialog > OptionList:focus {
        width: 100%; max-width: 130; height: auto; max-height: 100%;
        border: round $primary; padding: 0 1; scrollbar-size-vertical: 1; background: $background;
    }
    """
    AUTO_FOCUS = "OptionList"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape", "dismiss"),
        Binding("q,Q", "app.quit"),
    ]

    class Followed(Message):
        """The user pressed Enter on a row that leads somewhere."""

        def __init__(self, item: Item) -> None:
            super().__init__()
            self.item = item

    def __init__(self, title: str, items: list[Item]) -> None:
        super().__init__()
        self._heading, self._items = title, items

    def compose(self) -> ComposeResult:
        rows = OptionList(*(Text("\n").join(map(rich_text, item.lines)) for item in self._items))
        rows.border_title, rows.border_subtitle = Text(self._heading), "⏎ follow · esc close"
        yield rows

    def on_option_list_option_selected(self, chosen: OptionList.OptionSelected) -> None:
        item = self._items[chosen.option_index]
        if item.session or item.thing:
            self.app.post_message(self.Followed(item))
        else:
            self.dismiss()


class InputDialog(ModalScreen[str]):
    """Asks for one line of text."""

    DEFAULT_CSS = """
    InputDialog { align: center middle; }
    InputDialog > Input, InputDialog > Input:focus { max-width: 90; border: round $primary; }
    """
    AUTO_FOCUS = "Input"
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape", "dismiss('')")]

    def __init__(self, title: str, text: str = "") -> None:
        super().__init__()
        self._heading, self._text = title, text

    def compose(self) -> ComposeResult:
        field = Input(self._text)
        field.border_title = self._heading
        yield field

    def on_input_changed(self, changed: Input.Changed) -> None:
        changed.stop()

    def on_input_submitted(self, submitted: Input.Submitted) -> None:
        submitted.stop()
        self.dismiss(submitted.value.strip())
