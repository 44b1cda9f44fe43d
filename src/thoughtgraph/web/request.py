"""What a view is given: the request's parameters, and the operator who sent it."""

import contextlib
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any
from zoneinfo import ZoneInfo

from thoughtgraph.app.services import Services
from thoughtgraph.errors import InputError
from thoughtgraph.explain.operators import Operator
from thoughtgraph.explain.query_context import QueryContext
from thoughtgraph.explain.viewer import Viewer
from thoughtgraph.text.redact import storable

Json = dict[str, Any]
_LONGEST = 4096
_ZONE = re.compile(r"[A-Z][\w+-]*(/[A-Z][\w+-]*){0,2}", re.ASCII)


@dataclass(frozen=True)
class Call:
    """One request to the inspector, as a view sees it: who asks, and with which parameters."""

    services: Services
    operator: Operator
    # The parameters from the query, a posted form and the path.
    params: Mapping[str, str]
    body: bytes = b""
    for_page: bool = False
    # What the pages remember in the browser, such as its time zone.
    cookies: Mapping[str, str] = field(default_factory=dict)
    # True when a browser opens the page. The page's script then fetches any part that is slow.
    is_navigation: bool = False

    @property
    def viewer(self) -> Viewer:
        return self.operator.viewer

    def text(self, name: str, most: int = _LONGEST) -> str:
        """A parameter that the user typed, without the space around it."""
        return self.exact(name)[:most].strip()

    def exact(self, name: str) -> str:
        """A parameter from our own link, untrimmed: a recorded id can have spaces at its ends."""
        return storable(self.params.get(name, "")[:_LONGEST])

    def number(self, name: str, most: int = 2**53) -> int:
        """0 if it is absent or illegal."""
        written = self.params.get(name, "")
        legal = written.isascii() and written.isdecimal() and len(written) < 18
        return min(int(written), most) if legal else 0

    def page(self) -> tuple[int, int]:
        """The offset and the limit."""
        return self.number("offset"), self.number("limit", most=500) or 50

    @property
    def zone(self) -> ZoneInfo | None:
        """The browser's time zone, if it has told us."""
        return zone_named(self.cookies.get("thoughtgraph_zone", ""))

    @contextlib.contextmanager
    def showing_problems(self, shown: Json) -> Iterator[None]:
        """A page shows a mistake beside its form. The API answers it with an error."""
        try:
            yield
        except InputError as error:
            if not self.for_page:
                raise
            shown["problem"] = error

    @contextlib.contextmanager
    def context(self) -> Iterator[QueryContext]:
        """A query context on the ledger alone, so that the request waits for no vault."""
        with self.services.ledger.read() as db:
            yield QueryContext(db, self.viewer, lambda: self.services.traces, lambda name: [])


def zone_named(name: str) -> ZoneInfo | None:
    with contextlib.suppress(ValueError, KeyError, OSError):
        return ZoneInfo(name) if _ZONE.fullmatch(name) else None
    return None


def paging(offset: int, limit: int, total: int) -> Json:
    following = offset + limit if offset + limit < total else None
    return {"offset": offset, "limit": limit, "total": total, "nextOffset": following}
