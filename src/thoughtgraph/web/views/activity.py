"""Serves the activity panel: a session's cards, and a preview of each card's record."""

from thoughtgraph.errors import NotFoundError
from thoughtgraph.explain.knowledge import activity, record, stores
from thoughtgraph.explain.knowledge.activity import SessionActivity
from thoughtgraph.explain.sessions import agent_of_knowledge
from thoughtgraph.web.request import Call, Json


def cards(call: Call) -> Json:
    """A session that has not begun has no activity yet. `agent` is the last to use a vault."""
    used, agent = _activity(call)
    page = used.page(
        show=call.text("filter"),
        upper=call.number("upper") or None,
        before=call.number("before") or None,
        limit=call.number("limit", most=activity.MOST) or activity.USUAL,
    )
    store = stores.store_of(call.services.vaults, agent) if agent else None
    return {
        "sessionId": call.exact("sessionId"),
        "agent": agent,
        "vault": store and store.id,
    } | page


def ended(call: Call) -> Json:
    return {"ended": _activity(call)[0].ended()}


def preview(call: Call) -> Json:
    """Previews a record from the agent's store, or from a named store that it has left."""
    vaults, agent = call.services.vaults, call.text("agent")
    call.viewer.require(agent)
    store = present = vaults.entry_of(agent)
    if name := call.text("vault"):
        is_visible = name in stores.users_of(vaults, call.viewer)
        store = vaults.registry().stores[name] if is_visible else None
    if store is None:
        raise NotFoundError("vault.not-found", f"{agent or 'the agent'} does not use that store")
    shown = stores.look(
        vaults, store, agent, lambda context: record.preview(context, call.text("record"))
    )
    is_earlier = present is None or present.id != store.id
    return {"record": shown | {"earlierStore": stores.label_of(store) if is_earlier else None}}


def _activity(call: Call) -> tuple[SessionActivity, str | None]:
    named = call.text("agent")
    with call.context() as context:
        session, agent = agent_of_knowledge(context.db, call.exact("sessionId"), named, call.viewer)
    return SessionActivity(call.services.vaults, call.viewer, session, named), agent
