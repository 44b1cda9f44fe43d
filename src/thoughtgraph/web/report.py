"""A session as one HTML file: the session page's turns and rows, with no script and no server."""

import re
from pathlib import Path

from markupsafe import Markup

from thoughtgraph.explain.answers import Answer
from thoughtgraph.explain.chapters import chapters_of, contents_of, outcome_of
from thoughtgraph.explain.graph import graph_of_entries
from thoughtgraph.explain.nodes import step_details
from thoughtgraph.explain.query_context import QueryContext
from thoughtgraph.explain.report import FINDING, is_story
from thoughtgraph.explain.session_reader import SessionReader
from thoughtgraph.timeline.rows import Session
from thoughtgraph.web.templating import Clock, templates

_STYLES = ("base.css", "inspector.css", "graph.css", "report.css")


def as_html(context: QueryContext, session: Session, report: Answer) -> str:
    """`report` is the session's `session_report`, which has its findings, traces and decisions."""
    reader = SessionReader(context, session)
    steps = [entry for entry in reader.entries if entry.kind == "step"]
    folder = Path(__file__).parent / "static"
    sections = [each for each in report.sections if not is_story(each)]
    page = templates().get_template("report.html")
    return page.render(
        style=Markup("".join((folder / name).read_text(encoding="utf-8") for name in _STYLES)),
        report=report,
        findings=[each for each in sections if each.title.startswith(FINDING)],
        appendix=[each for each in sections if not each.title.startswith(FINDING)],
        session=reader.summary(),
        graph=graph_of_entries(reader, reader.entries),
        chapters=chapters_of(reader, set(reader.turns.values())),
        contents=contents_of(reader),
        outcome=outcome_of(reader, reader.entries),
        details=step_details(reader, steps),
        address="#n",
        clock=Clock("UTC"),
        params={},
    )


def file_name(session: Session, suffix: str) -> str:
    """A report's file name, in ASCII letters, digits and dashes, which any system takes."""
    title = re.findall("[a-z0-9]+", (session.title or "").lower())[:6]
    name = re.findall("[a-z0-9]+", session.name.lower())
    own = "-".join(name)[: 8 if len(session.name) == 36 else 40]
    words = [own] if title == name else ["-".join(title)[:50], own]
    return "-".join(filter(None, [*words, f"report.{suffix}"]))
