"""Every kind of event, and what keeps the tables that follow from it."""

from thoughtgraph.access import tokens
from thoughtgraph.capture.events import AGENT_EVENTS, Probe, Prompt, Step
from thoughtgraph.capture.kcp import usage
from thoughtgraph.capture.kcp.harness import ProhibitedAttempt, ReceivedTrace
from thoughtgraph.capture.otlp.spans import Span
from thoughtgraph.context.traces import PlannedTrace
from thoughtgraph.conversation import edit_index, search_index
from thoughtgraph.conversation.events import Choice, Content, Edit
from thoughtgraph.conversation.tables import REPLIES, TEXTS
from thoughtgraph.decisions import choice_index, tables
from thoughtgraph.decisions.guardrails import breakers
from thoughtgraph.decisions.records import Decided, Input
from thoughtgraph.explain.rules import dismissals
from thoughtgraph.ledger.transaction import ERASURES
from thoughtgraph.repositories import events as repositories
from thoughtgraph.timeline import projection
from thoughtgraph.vault.storage import history, registry

PROJECTIONS = (
    projection.projection(
        *AGENT_EVENTS,
        Probe,
        Span,
        PlannedTrace,
        ReceivedTrace,
        ProhibitedAttempt,
        Input,
        Decided,
        Choice,
        history.Activity,
    ),
    TEXTS,
    REPLIES,
    edit_index.PROJECTION,
    repositories.PROJECTION,
    search_index.projection(Prompt, Step, Content, Edit),
    history.PROJECTION,
    registry.PROJECTION,
    tables.PROJECTION,
    choice_index.PROJECTION,
    breakers.PROJECTION,
    dismissals.PROJECTION,
    usage.PROJECTION,
    tokens.PROJECTION,
    ERASURES,
)
