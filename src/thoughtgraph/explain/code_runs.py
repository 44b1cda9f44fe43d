"""Cuts blamed lines into runs that came of one request, for a gutter beside the code."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from itertools import groupby

import msgspec

from thoughtgraph.blame.lines import BlamedLine
from thoughtgraph.core.times import format_time
from thoughtgraph.explain.answers import short
from thoughtgraph.explain.conversation import Conversation
from thoughtgraph.explain.query_context import QueryContext
from thoughtgraph.explain.requests import request_behind
from thoughtgraph.repositories.revisions import commits

_MOST_COMMITS = 500


class Source(msgspec.Struct, frozen=True):
    """What is behind some lines: a request in a session, or else only a commit, or neither."""

    # The request's words, or the commit's subject.
    text: str
    at: str | None = None
    # The agent, or the commit's author.
    who: str | None = None
    session: str | None = None
    turn: int | None = None
    commit: str | None = None


class Run(msgspec.Struct):
    """Adjacent lines with one source."""

    first: int
    last: int
    source: Source


class Contribution(msgspec.Struct):
    """The lines that one session wrote. `node` is its step that wrote the most of them."""

    session: str
    title: str | None
    agent: str | None
    at: str
    lines: int
    node: int


def requests_of(context: QueryContext, entries: Collection[int]) -> dict[int, Source]:
    """The request behind each of these steps, by the step's entry."""
    conversations: dict[int, Conversation] = {}
    found = {}
    for number, step in context.by_ids(list(entries)).items():
        if step.session not in conversations:
            conversations[step.session] = Conversation.of(context.db, step.session, context.viewer)
        conversation = conversations[step.session]
        request, session = request_behind(conversation, step), conversation.session
        asked = request.asked if request else step
        text = asked.text if request else "No prompt was recorded"
        turn = conversation.turn_of(asked)
        found[number] = Source(
            short(text, 200), format_time(asked.at), session.agent, session.name, turn
        )
    return found


def sources_of(context: QueryContext, lines: Sequence[BlamedLine]) -> list[Source]:
    """The source of each line: the request that led to it, or else its commit."""
    requests = requests_of(context, {line.entry for line in lines if line.entry})
    hashes = list(dict.fromkeys(line.commit for line in lines if line.commit and not line.entry))
    by_commit = {name: Source(name[:7], commit=name) for name in hashes}
    if context.clone and hashes:
        for each in commits(context.clone, "--no-walk", *hashes[:_MOST_COMMITS]):
            at = format_time(each.authored)
            by_commit[each.hash] = Source(short(each.subject), at, each.author, commit=each.hash)
    fresh = Source("Not committed yet")
    return [
        requests.get(line.entry or 0) or by_commit.get(line.commit or "", fresh) for line in lines
    ]


def runs_of(sources: Mapping[int, Source]) -> list[Run]:
    """Groups adjacent lines that have the same source. `sources` is keyed by line number."""
    groups = ((source, list(own)) for source, own in groupby(sources, sources.__getitem__))
    return [Run(own[0], own[-1], source) for source, own in groups]


def contributions(context: QueryContext, lines: Sequence[BlamedLine]) -> list[Contribution]:
    """The session that wrote the most comes first."""
    counts = Counter(line.entry for line in lines if line.entry)
    found: dict[int, Contribution] = {}
    for number, step in context.by_ids([number for number, _ in counts.most_common()]).items():
        if session := context.session(step.session):
            first = Contribution(
                session.name, session.title, session.agent, format_time(step.at), 0, number
            )
            found.setdefault(session.id, first).lines += counts[number]
    return sorted(found.values(), key=lambda each: -each.lines)
