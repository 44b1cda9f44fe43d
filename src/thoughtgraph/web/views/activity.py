"""The activity panel, and its preview of a record."""

from thoughtgraph.explain.knowledge import activity, record
from thoughtgraph.explain.sessions import agent_of_knowledge
from thoughtgraph.vault.access import VaultContext
from thoughtgraph.web.request import Call, Json
from thoughtgraph.web.views.knowledge import in_store


def cards(call: Call) -> Json:
    """A session that has not begun, or an agent with no store, has no activity yet."""
    name = call.exact("sessionId")
    with call.context() as context:
        session, agent = agent_of_knowledge(context.db, name, call.text("agent"), call.viewer)
    asked: Json = {"sessionId": name, "agent": agent}
    if session is None or not agent or call.services.vaults.entry_of(agent) is None:
        return asked | {"upper": None, "nextBefore": None, "items": []}

    def listed(visit: VaultContext) -> Json:
        found = activity.activity(
            visit,
            session,
            show=call.text("filter"),
            upper=call.number("upper") or None,
            before=call.number("before") or None,
            limit=call.number("limit", most=activity.MOST) or activity.USUAL,
        )
        return asked | found | {"vault": visit.store.id}

    return in_store(call, listed, agent)


def preview(call: Call) -> Json:
    return {"record": in_store(call, lambda visit: record.preview(visit, call.text("record")))}
