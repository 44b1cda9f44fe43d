"""The decision tools, under the names that CSTP's own MCP server uses."""

from collections.abc import Callable
from typing import Annotated, Literal

import msgspec

from thoughtgraph.access import Caller
from thoughtgraph.app.services import Services
from thoughtgraph.decisions.cstp import params
from thoughtgraph.decisions.records import CATEGORIES, REASON_TYPES, STAKES, Json
from thoughtgraph.mcp.tools import Tool

Category = Annotated[str, msgspec.Meta(extra_json_schema={"enum": list(CATEGORIES)})]
Stakes = Annotated[str, msgspec.Meta(extra_json_schema={"enum": list(STAKES)})]


class _Facts(msgspec.Struct, kw_only=True):
    description: params.Text
    category: Category | None = None
    stakes: Stakes | None = None
    confidence: float | None = None
    context: Annotated[Json, msgspec.Meta(description="Facts that rules ask for")] = {}


class _Action(params.Labelled, kw_only=True):
    description: params.Text
    # A rule may name a category of its own, and only a recorded decision is limited to CSTP's.
    category: params.Name | None = None
    stakes: Stakes | None = None
    confidence: float | None = None
    context: Annotated[Json, msgspec.Meta(description="Facts that rules ask for")] = {}


class _PreAction(params.PreAction, kw_only=True):
    action: _Facts  # type: ignore[assignment]


class _Draft(params.Draft, kw_only=True):
    decision: params.Text
    category: Category = "process"
    stakes: Stakes = "medium"


class _Named(params.Named, kw_only=True):
    id: params.Name


class _Review(params.Review, kw_only=True):
    id: params.Name


class _Update(msgspec.Struct, kw_only=True):
    id: params.Name
    decision: params.Text | None = None
    confidence: float | None = None
    context: params.Text | None = None
    pattern: params.Text | None = None
    tags: list[params.Name] | None = None
    reasons: list[params.GivenReason] | None = None


class _Stats(msgspec.Struct, kw_only=True):
    category: params.Name | None = None
    project: params.Name | None = None
    window: Literal["30d", "60d", "90d", "all"] | None = None


class _Query(params.Labelled, kw_only=True):
    query: params.Text = ""
    limit: params.Whole = 10
    retrieval_mode: params.Name = "semantic"
    include_reasons: bool = False
    filters: Annotated[
        Json, msgspec.Meta(description="category, stakes, status, project, tags, since, until")
    ] = {}


class _Reasons(msgspec.Struct, kw_only=True):
    filters: Json = {}
    min_reviewed: params.Whole = 3


class _Neighbors(msgspec.Struct, kw_only=True):
    node_id: params.Name
    limit: params.Whole = 20


class _Nothing(msgspec.Struct):
    pass


class _Context(params.SessionContext, kw_only=True):
    format: Literal["json", "markdown"] = "markdown"


def _tool(
    name: str,
    method: str,
    arguments: type[msgspec.Struct],
    description: str,
    *,
    writes: bool = False,
    arrange: Callable[[Json], Json] = lambda given: given,
) -> Tool:
    """`arguments` is what the model is shown. The method itself checks, and takes more."""

    def run(services: Services, caller: Caller, given: Json) -> Json:
        # Imported late, since listing the tools does not need it and a host waits for that list.
        from thoughtgraph.decisions.cstp import methods

        return methods.call(services.decisions(caller), method, arrange(given))

    return Tool(name, description, arguments, run, read_only=not writes, checks_itself=True)


def _as_action(given: Json) -> Json:
    labels = {name: given[name] for name in ("agent_id", "decision_id") if name in given}
    action = given.get("action") or {
        name: fact for name, fact in given.items() if name not in labels
    }
    return labels | {"action": action}


DECISIONS = (
    _tool(
        "query_decisions",
        "queryDecisions",
        _Query,
        "Find earlier decisions like the one before you, and how they went. `choices` are the"
        " person's own answers, approvals and rejections.",
        arrange=lambda given: {"include_choices": True} | given,
    ),
    _tool(
        "check_action",
        "checkGuardrails",
        _Action,
        "Check an action against the guardrails before you take it.",
        arrange=_as_action,
    ),
    _tool(
        "record_thought",
        "recordThought",
        params.Thought,
        "Note your reasoning for the next decision, or add to a stored one by its `decision_id`.",
        writes=True,
    ),
    _tool(
        "log_decision",
        "recordDecision",
        _Draft,
        "Record a decision. Your queries, checks, loads, reads and thoughts since the last one are"
        f" attached. confidence: 0 to 1. Reason types: {', '.join(REASON_TYPES)}.",
        writes=True,
    ),
    _tool(
        "pre_action",
        "preAction",
        _PreAction,
        "Query, check and, if allowed, record, in one call.",
        writes=True,
    ),
    _tool("get_decision", "getDecision", _Named, "One decision, with its deliberation."),
    _tool(
        "update_decision",
        "updateDecision",
        _Update,
        "Change a decision's wording. Its history is kept.",
        writes=True,
        arrange=lambda given: {"id": given.get("id") or given.get("decision_id"), "updates": given},
    ),
    _tool(
        "review_outcome",
        "reviewDecision",
        _Review,
        "Record how a decision turned out.",
        writes=True,
    ),
    _tool(
        "get_session_context",
        "getSessionContext",
        _Context,
        "Decisions, guardrails and calibration to start a task with.",
        arrange=lambda given: {"format": "markdown"} | given,
    ),
    _tool(
        "get_stats",
        "getCalibration",
        _Stats,
        "How well confidence has matched outcomes.",
        arrange=lambda given: {"filters": given, "window": given.get("window")},
    ),
    _tool(
        "get_reason_stats",
        "getReasonStats",
        _Reasons,
        "Which types of reason have gone with success.",
    ),
    _tool("link_decisions", "linkDecisions", params.Link, "Link two decisions.", writes=True),
    _tool("get_graph", "getGraph", params.Graph, "The decisions that are linked to one."),
    _tool("get_neighbors", "getNeighbors", _Neighbors, "The nearest linked decisions."),
    _tool("list_breakers", "listBreakers", _Nothing, "The circuit breakers, open or closed."),
)
