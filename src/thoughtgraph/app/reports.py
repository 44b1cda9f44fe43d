"""An answer as Markdown, or as one HTML file that needs nothing else."""

import re
from html import escape
from pathlib import Path

from thoughtgraph.explain.answers import Answer, Fact

_BASE_STYLE = Path(__file__).parent.parent / "web/static/base.css"
_STYLE = """
main { max-width: 920px; margin: 0 auto; padding: 32px 20px; }
h2 { margin: 28px 0 6px; }
ul { margin: 0; padding: 0; list-style: none; }
li { padding: 6px 0; border-top: 1px solid var(--line); overflow-wrap: anywhere; }
"""
_POLICY = "default-src 'none'; style-src 'unsafe-inline'"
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


def as_html(answer: Answer) -> str:
    style = _BASE_STYLE.read_text(encoding="utf-8") + _STYLE
    parts = [f"<h1>{escape(answer.title)}</h1><p class=muted>{escape(answer.summary)}</p>"]
    for section in answer.sections:
        items = "".join(map(_item, section.facts))
        if section.more:
            items += f"<li class=muted>and {section.more:,} more</li>"
        parts.append(f"<h2>{escape(section.title)}</h2><ul>{items}</ul>")
    return (
        '<!doctype html>\n<html lang="en"><meta charset="utf-8">\n'
        '<meta name="viewport" content="width=device-width">\n'
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">\n'
        f"<title>{escape(answer.title)}</title><style>{style}</style>\n"
        f"<main>{''.join(parts)}</main></html>\n"
    )


def _item(fact: Fact) -> str:
    basis = f" <span class=tag>{fact.basis}</span>" if fact.basis else ""
    notes = "".join(f'<div class="muted small">{escape(note)}</div>' for note in fact.notes)
    text = f'<span class="{fact.tone or ""}">{escape(fact.text)}</span>'
    return f'<li><span class="muted mono">{_time(fact)}</span>{text}{basis}{notes}</li>\n'


def _time(fact: Fact) -> str:
    return f"{fact.at[:10]} {fact.at[11:19]} UTC " if fact.at else ""


def _literal(text: str) -> str:
    """Recorded text makes no markup, link, mention or escape code."""
    return _MARKUP.sub(r"\\\g<0>", _CONTROL.sub(" ", text))
