"""Fills the templates. Everything in them is escaped, and times are in the browser's zone."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from datetime import datetime, timedelta
from functools import cache
from typing import Any
from urllib.parse import quote, urlencode

import jinja2
from markupsafe import Markup
from starlette.requests import Request

from thoughtgraph.core.times import now, parse_time, to_datetime
from thoughtgraph.explain.answers import short
from thoughtgraph.explain.overview import ALL_TIME, TURN_BANDS, WINDOWS, period_name
from thoughtgraph.gates import GATE_MEANINGS
from thoughtgraph.text.numbers import compact
from thoughtgraph.text.plural import pluralize
from thoughtgraph.web import layout, markdown
from thoughtgraph.web.query_params import Address
from thoughtgraph.web.request import Call, Json, zone_named


def render(
    request: Request, base: str, template: str, section: str, call: Call | None, data: Json
) -> bytes:
    theme = request.cookies.get("thoughtgraph_theme")
    context = data | {
        "urls": Urls(base, request.url.path, dict(request.query_params)),
        "clock": Clock(request.cookies.get("thoughtgraph_zone", "")),
        "theme": theme if theme in ("light", "dark") else None,
        "sidebar": section,
        "operator": call and call.operator,
        "params": call.params if call else {},
    }
    return templates().get_template(f"{template}.html").render(context).encode(errors="replace")


class Urls:
    """Addresses under the base path."""

    def __init__(self, base: str, path: str, query: dict[str, str]) -> None:
        self.base = base
        self._path = path
        self._query = query

    def to(self, path: str, /, **params: object) -> str:
        query = urlencode({name: value for name, value in params.items() if value}, quote_via=quote)
        return self.base + path + (f"?{query}" if query else "")

    def here(self, /, **changes: object) -> str:
        # `have` is about one request: it says which rows the page that asked has already.
        return self.to(quote(self._path), **self._query | {"have": None} | changes)

    def session(self, name: str, **params: object) -> str:
        return self._named("/sessions", name, **params)

    def code(self, repository: str, path: str = "", **params: object) -> str:
        return self.to(quote(f"/code/{repository}/{path}".rstrip("/")), **params)

    def commit(self, repository: str, revision: str = "", **params: object) -> str:
        return self.to(quote(f"/commits/{repository}/{revision}".rstrip("/")), **params)

    def decision(self, name: str) -> str:
        return self._named("/decisions", name)

    def record(self, name: str, vault: str, agent: str = "") -> str:
        return self.base + Address(agent, vault, name).url()

    def fact(self, about: Mapping[str, Any]) -> str | None:
        """Where a fact of an answer can be seen."""
        record = about.get("record")
        if "session" in about:
            return self.session(about["session"], node=about.get("node"), record=record)
        return self.record(record, about["vault"]) if record else None

    def _named(self, path: str, name: str, /, **params: object) -> str:
        """Browsers and proxies rewrite a path that has a slash or is only dots."""
        if re.fullmatch(r"\w[\w.:@-]*", name):
            return self.to(f"{path}/{quote(name)}", **params)
        return self.to(f"{path}/-", id=name, **params)


class Clock:
    """Formats days and times for a page, in the viewer's time zone."""

    def __init__(self, zone: str) -> None:
        self._zone = zone_named(zone)
        self.now = to_datetime(now()).astimezone(self._zone)
        self.minutes_east = (self.now.utcoffset() or timedelta()) // timedelta(minutes=1)

    def day(self, written: str) -> str:
        day = (self._local(written) or self.now).date()
        names = {0: "Today", 1: "Yesterday"}
        return names.get((self.now.date() - day).days, f"{day:%A}, {day.day} {day:%B %Y}")

    def date(self, written: str) -> Markup:
        """The day and month, and the year unless it is this one."""
        local = self._local(written) or self.now
        year = "" if local.year == self.now.year else f" {local.year}"
        return self.time(written, f"{local.day} %b{year}")

    def time(self, written: object, form: str = "") -> Markup:
        """A bare date, or what is no time at all, is shown as it is written."""
        local = self._local(written)
        if local is None:
            return Markup.escape(_plain(written or ""))
        year = "" if local.year == self.now.year else f" {local.year}"
        text = local.strftime(form) if form else f"{local.day} {local:%b}{year}, {local:%H:%M}"
        return Markup('<time datetime="{0}" title="{0}">{1}</time>').format(written, text)

    def _local(self, written: object) -> datetime | None:
        at = parse_time(written) if len(str(written)) > 10 else None
        return None if at is None else to_datetime(at).astimezone(self._zone)


def _by_day(entries: Iterable[Json], clock: Clock) -> dict[str, list[Json]]:
    days = defaultdict(list)
    for entry in entries:
        days[clock.day(entry["at"])].append(entry)
    return days


def _titled(text: str, titles: Mapping[str, str]) -> str:
    """The text with each record's title in place of its id."""
    return re.sub(r"[\w-]{8,}", lambda m: f"“{titles[m[0]]}”" if titles.get(m[0]) else m[0], text)


def _sentence(text: str) -> str:
    text = text.strip()
    return text[:1].upper() + text[1:] + ("" if text.endswith((".", "?", "!")) else ".")


def _plain(value: object) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, list | tuple) and all(isinstance(each, str) for each in value):
        return ", ".join(value)
    return json.dumps(value, ensure_ascii=False, default=str)


@cache
def templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("thoughtgraph.web"),
        autoescape=True,
        auto_reload=False,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: "" if value is None else value,
    )
    environment.filters |= {
        "by_day": _by_day,
        "compact": compact,
        "counted": pluralize,
        "markdown": markdown.as_html,
        "number": "{:,}".format,
        "percent": "{:.0%}".format,
        "period": period_name,
        "plain": _plain,
        "sentence": _sentence,
        "short": short,
        "tail": lambda path: "/".join(path.split("/")[-3:]),
        "titled": _titled,
        "words": lambda name: str(name or "").replace("_", " "),
    }
    environment.globals |= {
        "GATE_MEANINGS": GATE_MEANINGS,
        "ALL_TIME": ALL_TIME,
        "TURN_BANDS": TURN_BANDS,
        "WINDOWS": WINDOWS,
        "zip": zip,
        "layout": layout,
    }
    return environment
