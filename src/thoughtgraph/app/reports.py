"""Writes an answer as Markdown."""

import re

from thoughtgraph.explain.answers import Answer, Fact

_CONTROL = re.compile("[\0-\x1f\x7f-\x9f]")
_MARKUP = re.compile(
    r"""
    [\\`*\[\]<>|~&\#!]
    | (?<!\w)[_@] | _(?!\w)   # Emphasis or a mention, but not snake_case.
    | ^[-+=]                  # A list or a heading.
    | :(?=//) | (?<=www)\.    # A bare link.
    """,
    re.VERBOSE,
)


def as_markdown(answer: Answer) -> str:
    lines = [f"# {_literal(answer.title)}", "", _literal(answer.summary)]
    for section in answer.sections:
        lines += ["", f"## {_literal(section.title)}", ""]
        for fact in section.facts:
            basis = f" *({fact.basis})*" if fact.basis else ""
            lines.append(f"- {_time(fact)}{_literal(fact.text)}{basis}")
            lines += [f"  - {_literal(note)}" for note in fact.notes]
        if section.more:
            lines.append(f"- and {section.more:,} more")
    return "\n".join(lines) + "\n"


def _time(fact: Fact) -> str:
    return f"{fact.at[:10]} {fact.at[11:19]} UTC " if fact.at else ""


def _literal(text: str) -> str:
    """Recorded text makes no markup, link, mention or escape code."""
    return _MARKUP.sub(r"\\\g<0>", _CONTROL.sub(" ", text))
