"""The one shape of every answer, which the terminal, the pages, the reports and MCP all render."""

from typing import Any

import msgspec

from thoughtgraph.ledger import Basis


class Fact(msgspec.Struct, omit_defaults=True):
    """One statement in an answer, with the basis on which it is known."""

    text: str
    basis: Basis | None = None
    at: str | None = None
    # "good", "bad" or "warn".
    tone: str | None = None
    notes: list[str] = []
    # What it is about, by id: any of session, step, trace, decision, unit, record, revision, file
    # and gate. `node` is its place in the session's graph.
    about: dict[str, Any] = {}
    # For a finding of `audit`: the name of the rule that found it.
    rule: str | None = None


class Section(msgspec.Struct, omit_defaults=True):
    """A titled list of facts within an answer."""

    title: str
    facts: list[Fact]
    # How many more there are than are listed.
    more: int = 0

    @classmethod
    def of(cls, title: str, facts: list[Fact], most: int | None = None) -> "Section":
        listed = facts[:most]
        return cls(title, listed, len(facts) - len(listed))


class Answer(msgspec.Struct):
    """The reply to a question such as `why`, in a form that every surface can show."""

    title: str
    summary: str
    sections: list[Section] = []
    # False if a check found something.
    ok: bool = True
    figures: dict[str, Any] = {}

    def __post_init__(self) -> None:
        self.sections = [section for section in self.sections if section.facts]


def short(text: str, width: int = 120) -> str:
    text = " ".join(text.split())
    return text if len(text) <= width else text[: width - 1] + "…"
