"""What a view is given: the request's parameters, and the operator who sent it."""

import contextlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from thoughtgraph.app.services import Services
from thoughtgraph.explain.inquiry import Inquiry
from thoughtgraph.explain.operators import Operator
from thoughtgraph.explain.viewer import Viewer
from thoughtgraph.redact import storable

Json = dict[str, Any]


@dataclass(frozen=True)
class Call:
    services: Services
    operator: Operator
    # From the query, a posted form and the path.
    params: Mapping[str, str]
    body: bytes = b""
    # A page shows a mistake beside its form. The API answers it with an error.
    for_page: bool = False

    @property
    def viewer(self) -> Viewer:
        return self.operator.viewer

    def text(self, name: str, most: int = 500) -> str:
        return storable(self.params.get(name, "")[:most]).strip()

    def number(self, name: str, default: int = 0, most: int = 2**53) -> int:
        written = self.params.get(name, "")
        legal = written.isascii() and written.isdecimal() and len(written) < 18
        return min(int(written), most) if legal else default

    def page(self, usual: int = 50) -> tuple[int, int]:
        """The offset and the limit."""
        return self.number("offset"), self.number("limit", usual, 500) or usual

    @contextlib.contextmanager
    def inquiry(self) -> Iterator[Inquiry]:
        """Of the ledger alone, so that it waits for no vault."""
        with self.services.ledger.read() as db:
            yield Inquiry(db, self.viewer, self.services.traces, lambda name: [])


def paging(offset: int, limit: int, total: int) -> Json:
    following = offset + limit if offset + limit < total else None
    return {"offset": offset, "limit": limit, "total": total, "nextOffset": following}
