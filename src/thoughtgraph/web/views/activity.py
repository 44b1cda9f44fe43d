"""The activity panel, and its preview of a record."""

from thoughtgraph.errors import NotFoundError
from thoughtgraph.explain.knowledge import activity
from thoughtgraph.explain.sessions import agent_of_knowledge
from thoughtgraph.vault.access import Visit
from thoughtgraph.vault.frontmatter import body_of
from thoughtgraph.vault.records import length, sliced
from thoughtgraph.web.calls import Call, Json
from thoughtgraph.web.views.knowledge import in_store, links_of

_PREVIEW = 5000


def cards(call: Call) -> Json:
    """A session that has not begun, or an agent with no store, has no activity yet."""
    name, show = call.text("sessionId"), call.text("filter")
    with call.inquiry() as inquiry:
        session, agent = agent_of_knowledge(inquiry.db, name, call.text("agent"), call.viewer)
    shown: Json = {
        "sessionId": name,
        "agent": agent,
        "upper": None,
        "nextBefore": None,
        "items": [],
    }
    if session is None or not agent or call.services.vaults.entry_of(agent) is None:
        return shown
    cursor = call.number("upper") or None, call.number("before") or None
    limit = call.number("limit", activity.USUAL, activity.MOST) or activity.USUAL

    def listed(visit: Visit) -> Json:
        found = activity.activity(
            visit, session, show if show in activity.KINDS else "all", *cursor, limit
        )
        return shown | found | {"vault": visit.store.id}

    return in_store(call, listed, agent)


def preview(call: Call) -> Json:
    """As it is today."""

    def read(visit: Visit) -> Json:
        record = visit.catalog.current(call.text("record"))
        if record is None:
            raise NotFoundError("vault.not-found", "that record is no longer available")
        body = body_of(visit.partition.text(record))
        return visit.summary(record) | {
            "body": sliced(body, 0, _PREVIEW),
            "cut": length(body) > _PREVIEW,
            "links": links_of(visit, record.id),
            "agent": visit.caller.agent,
            "vault": visit.store.id,
        }

    return {"record": in_store(call, read)}
