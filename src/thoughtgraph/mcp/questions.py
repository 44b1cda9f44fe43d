"""`why`, `why_not`, `impact` and `search_history`, over what the calling agent may see.

Each imports what answers it when it is called, so that listing the tools is quick.
"""

from dataclasses import replace
from typing import Annotated

import msgspec

from thoughtgraph.access import Caller
from thoughtgraph.app.services import Services
from thoughtgraph.context.policy import MAX_TASK
from thoughtgraph.mcp.tools import Tool

_Name = Annotated[str, msgspec.Meta(min_length=1, max_length=1000)]


class _Thing(msgspec.Struct):
    thing: _Name


class _Unit(msgspec.Struct):
    unit: _Name
    task: Annotated[str, msgspec.Meta(max_length=MAX_TASK)] | None = None


class _Search(msgspec.Struct):
    query: _Name
    repository: _Name | None = None
    file: _Name | None = None
    host: _Name | None = None
    since: _Name | None = None
    until: _Name | None = None
    limit: Annotated[int, msgspec.Meta(ge=1, le=50)] = 10


def _search(services: Services, caller: Caller, given: _Search) -> object:
    from thoughtgraph.app import questions
    from thoughtgraph.app.search import search_filters
    from thoughtgraph.explain.search import search

    filters = msgspec.structs.asdict(given)
    query, limit = filters.pop("query"), filters.pop("limit")
    with questions.as_agent(services, caller) as context:
        return {"hits": search(context, query, search_filters(context, **filters), limit)}


def _why(services: Services, caller: Caller, given: _Thing) -> object:
    from thoughtgraph.app import questions
    from thoughtgraph.explain.why import why

    with questions.as_agent(services, caller) as context:
        return why(context, given.thing)


def _impact(services: Services, caller: Caller, given: _Thing) -> object:
    from thoughtgraph.app import questions
    from thoughtgraph.explain.impact import impact

    with questions.as_agent(services, caller) as context:
        return impact(context, given.thing)


def _why_not(services: Services, caller: Caller, given: _Unit) -> object:
    from thoughtgraph.app import questions
    from thoughtgraph.explain.why_not import why_not

    with questions.as_agent(services, caller) as context:
        if not given.task:
            return why_not(context, given.unit)
        loader = services.loader(caller)
        ask = loader.policy.ask(given.task, loader.today)
        files = [
            *map(loader.files.load, loader.policy.manifests()),
            *filter(None, [loader.vault(ask.as_of)]),
        ]
        return questions.why_not_planned(
            context, files, replace(ask, task=services.redactor.text(ask.task)), given.unit
        )


QUESTIONS = (
    Tool(
        "why",
        "Why code is as it is: the request, corrections, sources and tests behind PATH:LINE,"
        " a file, a step or a decision. Ask before you change a line that puzzles you.",
        _Thing,
        _why,
    ),
    Tool(
        "why_not",
        "Which gates keep a document from you, in your latest load or for a task, and what would"
        " let it in.",
        _Unit,
        _why_not,
    ),
    Tool(
        "impact",
        "Which of your sessions received a unit, record or file (NAME or NAME@REVISION), and"
        " what followed.",
        _Thing,
        _impact,
    ),
    Tool(
        "search_history",
        "Find words, or a phrase in double quotes, in the prompts, replies, commands, errors and"
        " edits of your past sessions. Dates are YYYY-MM-DD.",
        _Search,
        _search,
    ),
)
