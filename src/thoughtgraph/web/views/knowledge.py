"""Serves the Knowledge page, and the few requests that its controls make."""

import contextlib
import io
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, Literal, TypeVar
from urllib.parse import quote, unquote

from starlette.responses import Response, StreamingResponse

from thoughtgraph.errors import (
    ForbiddenError,
    InputError,
    NotFoundError,
    StorageError,
    ThoughtgraphError,
)
from thoughtgraph.explain.knowledge import lists, stores
from thoughtgraph.explain.knowledge.record import MOST, past_revision, record_view, unreadable
from thoughtgraph.text import json_input
from thoughtgraph.vault.access import VaultContext
from thoughtgraph.vault.admin.membership import Change, change_membership
from thoughtgraph.vault.format.markdown import plain_text
from thoughtgraph.vault.read import record as reading
from thoughtgraph.vault.read import search, status
from thoughtgraph.vault.read.date_ranges import date_range, zone_named
from thoughtgraph.vault.storage import paths
from thoughtgraph.web.query_params import Address
from thoughtgraph.web.request import Call, Json

T = TypeVar("T")
_FINDINGS = 100
_HITS = 20


def view(call: Call) -> Json:
    vaults = call.services.vaults
    address = Address.read(call.params)
    agents = stores.agents_of(vaults, call.viewer)
    agent = address.agent or _usual_agent(call, address.vault, agents)
    if not call.viewer.sees(agent):
        # A citation names the member that gave it, and opens for any member of the same store.
        agent = next(iter(stores.users_of(vaults, call.viewer).get(address.vault, [])), agent)
    shown = store_status(call, agent, lambda context: _content(call, context, address))
    if address.vault and shown["vault"] != address.vault and shown["state"] != "unavailable":
        shown["state"] = "moved"
    if address.view == "settings" and not address.record:
        # These two are about every store, and so are shown whatever the state of this one.
        if address.section == "stores":
            shown["sharing"] = stores.sharing(vaults, call.viewer)
        elif address.section == "maintenance":
            shown["maintenance"] = stores.maintenance(vaults, call.viewer)
    address = replace(address, agent=agent, vault=address.vault or shown["vault"] or "")
    if shown.get("restarted"):
        address = replace(address, offset=0, back=(), snapshot="")
    return shown | {
        "address": address,
        "agents": list(dict.fromkeys(filter(None, [*agents, agent]))),
        "chatUrl": call.services.config().inspector.chat_url,
    }


def store_status(
    call: Call, agent: str, more: Callable[[VaultContext], Json] = lambda context: {}
) -> Json:
    """`state` is `ready`, `absent` or `unavailable`. `more` is asked of a store that is ready."""
    if agent:
        call.viewer.require(agent)
    vaults = call.services.vaults
    revision = vaults.registry().revision
    shown: Json = {"state": "absent", "vault": None, "store": None, "snapshot": f"{revision}"}

    def ready(context: VaultContext) -> Json:
        vocabulary = (context.catalog.vocabulary.fingerprint or "")[:8]
        snapshot = f"{revision}-{context.snapshot}-{vocabulary}"
        return more(context) | {"state": "ready", "snapshot": snapshot}

    try:
        if store := vaults.entry_of(agent):
            shown |= {"vault": store.id, "store": stores.label_of(store)}
            shown |= stores.look(vaults, store, agent, ready)
    except ThoughtgraphError as error:
        shown |= {"state": "unavailable", "message": error.message, "remedy": error.remedy}
    return shown


def in_store(call: Call, work: Callable[[VaultContext], T], agent: str = "") -> T:
    """Runs `work` in the store of `agent`, which must be `vault` if the request names one."""
    vaults = call.services.vaults
    agent = agent or call.text("agent")
    call.viewer.require(agent)
    store = vaults.entry_of(agent)
    if store is None or call.text("vault") not in ("", store.id):
        raise NotFoundError("vault.not-found", f"{agent or 'the agent'} does not use that store")
    return stores.look(vaults, store, agent, work)


def suggestions(call: Call) -> Json:
    return {"hits": in_store(call, lambda context: lists.suggestions(context, call.text("q", 200)))}


def original(call: Call) -> Response:
    """Serves a cited file, always as a download, whatever kind of file it is."""

    def opened(context: VaultContext) -> tuple[io.BufferedReader, str]:
        path = call.text("path")
        cited = reading.original_of(context, call.text("record"), path, call.text("sha256"))
        return paths.open_inside(context.partition.root, path), cited.filename or path

    def parts() -> Iterator[bytes]:
        with file:
            yield from iter(lambda: file.read(1 << 18), b"")

    file, name = in_store(call, opened)
    headers = {
        "Content-Disposition": f"attachment; filename*=UTF-8''{quote(name.rpartition('/')[2])}",
        "Content-Security-Policy": "default-src 'none'; sandbox",
    }
    return StreamingResponse(parts(), headers=headers, media_type="application/octet-stream")


def membership(call: Call) -> Json:
    if not call.operator.is_admin:
        raise ForbiddenError("access.not-an-admin", "changing a store needs operator.admin")
    change = json_input.decode(call.body, Change, "membership")
    stores.require_may_change(call.services.vaults, call.viewer, change)
    return change_membership(call.services.vaults, change, "operator")


def checkpoint(call: Call) -> Json:
    """Tries the waiting Git checkpoints again."""

    def retry(context: VaultContext) -> Json:
        if call.services.config().vault.writes_enabled:
            context.store.checkpoint(context.partition, force=True)
        return context.store.git.state()

    return in_store(call, retry)


def _usual_agent(call: Call, vault: str, agents: list[str]) -> str:
    """One that uses the pinned store, else the one shown last, else the default or the first."""
    users = stores.users_of(call.services.vaults, call.viewer).get(vault, [])
    default = call.services.config().inspector.default_agent
    if (last := unquote(call.cookies.get("thoughtgraph_agent", ""))) in agents:
        default = last
    if users:
        return default if default and default in users else users[0]
    if default and call.viewer.sees(default):
        return default
    return agents[0] if agents else ""


def _content(call: Call, context: VaultContext, address: Address) -> Json:
    if address.vault not in ("", context.store.id):
        return {}
    if address.record and address.revision:
        past = past_revision(context, address.record, address.revision)
        return {"record": record_view(context, address.record), "past": past}
    if address.record:
        if record := record_view(context, address.record, None if address.all else MOST):
            return {"record": record}
        return {"record": None, "unreadable": unreadable(context, address.record)}
    match address.view, address.section:
        case "recent", _:
            return {"recent": lists.recent(context, address.upper, address.before)}
        case "browse", _:
            return {"browse": lists.browse(context, _query(address))}
        case "search", _:
            return _search(context, address, _zone(call))
        case ("issues", _) | ("settings", "status"):
            return _health(call, context, address.offset)
        case "settings", "vocab":
            return {"vocabulary": lists.vocabulary(context)}
    return {}


def _health(call: Call, context: VaultContext, offset: int) -> Json:
    end = offset + _FINDINGS
    findings = status.all_findings(context, end + 1)
    access = {
        "members": stores.users_of(context.vaults, call.viewer).get(context.store.id, []),
        "agentsWrite": call.services.config().vault.writes_enabled,
    }
    return {
        "status": status.status(context) | access,
        "findings": findings[offset:end],
        "moreFindings": len(findings) > end,
    }


def _query(address: Address) -> search.Query:
    given: dict[str, Any]
    if address.view == "search":
        given = {"query": address.q, "since": address.since, "until": address.until}
        given |= {"time_field": address.timeField, "limit": _HITS}
    else:
        given = {"query": address.filter, "kind": address.kind, "type": address.type or None}
        if address.kind == "claim" and address.origin:
            given["assertion_origin"] = address.origin
    lifecycle: Literal["all", "active"] = "all" if address.history else "active"
    return search.Query(lifecycle=lifecycle, offset=address.offset, **given)


def _zone(call: Call) -> str | None:
    """The browser's, in which the page shows every time."""
    name = call.cookies.get("thoughtgraph_zone", "")
    with contextlib.suppress(InputError):
        zone_named(name)
        return name
    return None


def _search(context: VaultContext, address: Address, zone: str | None) -> Json:
    restarted = bool(address.offset and address.snapshot not in ("", context.snapshot))
    query = _query(replace(address, offset=0) if restarted else address)
    query.timezone = zone
    try:
        date_range(query.since, query.until)
        found = search.search(context, query) if address.q.strip() else None
    except InputError as error:
        return {"problem": error.message}
    except StorageError as error:
        return {"indexFailure": error.message}
    for hit in found["hits"] if found else ():
        hit["snippet"]["plain"] = plain_text(hit["snippet"]["text"])
    return {"search": found, "restarted": restarted}
