"""An answer as lines."""

from collections.abc import Iterator

from thoughtgraph.explain.answers import Answer
from thoughtgraph.terminal.text import Line, local, plain

_MARKS = {"good": ("✓", "green"), "bad": ("✗", "red"), "warn": ("!", "yellow"), None: ("·", "dim")}


def answer_lines(answer: Answer) -> Iterator[Line]:
    yield plain(answer.title, "bold")
    yield plain(answer.summary)
    for section in answer.sections:
        yield []
        yield plain(section.title, "bold")
        for fact in section.facts:
            aside = ", ".join(filter(None, [fact.basis, fact.at and local(fact.at, "%b %d %H:%M")]))
            yield [
                ("  ", ""),
                _MARKS[fact.tone],
                (f" {fact.text}", ""),
                (f"  ({aside})" if aside else "", "dim"),
            ]
            yield from (
                plain(f"      {note}", "yellow" if fact.tone == "warn" else "dim")
                for note in fact.notes
            )
        if section.more:
            yield plain(f"  … and {section.more:,} more (--all lists them)", "dim")
