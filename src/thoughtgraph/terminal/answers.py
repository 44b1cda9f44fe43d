"""Renders the answer to a question, such as `why`, as lines for the terminal."""

from collections.abc import Iterator

from thoughtgraph.explain.answers import Answer, Fact
from thoughtgraph.terminal.text import Line, local, plain

_MARKS = {"good": ("✓", "green"), "bad": ("✗", "red"), "warn": ("!", "yellow"), None: ("·", "dim")}


def answer_lines(answer: Answer) -> Iterator[Line]:
    for lines, _ in answer_parts(answer):
        yield from lines


def answer_parts(answer: Answer) -> Iterator[tuple[list[Line], Fact | None]]:
    """The lines in groups, each with the fact that it shows."""
    yield [plain(answer.title, "bold"), plain(answer.summary)], None
    for section in answer.sections:
        yield [[], plain(section.title, "bold")], None
        for fact in section.facts:
            yield list(_fact_lines(fact)), fact
        if section.more:
            yield [plain(f"  … and {section.more:,} more (--all lists them)", "dim")], None


def _fact_lines(fact: Fact) -> Iterator[Line]:
    aside = ", ".join(filter(None, [fact.basis, fact.at and local(fact.at, "%b %d %H:%M")]))
    yield [
        ("  ", ""),
        _MARKS[fact.tone],
        (f" {fact.text}", ""),
        (f"  ({aside})" if aside else "", "dim"),
    ]
    yield from (
        plain(f"      {note}", "yellow" if fact.tone == "warn" else "dim") for note in fact.notes
    )
