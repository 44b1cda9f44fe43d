"""The Knowledge page's `p.*` parameters. Any illegal value gives its default."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from itertools import pairwise
from typing import Any, Self
from urllib.parse import quote, urlencode

_LONGEST = {
    "agent": 64, "vault": 120, "record": 96, "type": 64, "q": 200, "filter": 200,
    "since": 40, "until": 40, "snapshot": 64,
}  # fmt: skip
_CHOICES = {
    "view": ("recent", "browse", "search", "issues", "settings"),
    "section": ("stores", "vocab", "status", "maintenance"),
    "kind": ("page", "claim", "relationship"),
    "history": ("1",),
    "all": ("1",),
    "origin": ("source", "user_belief", "agent_inference"),
    "timeField": ("occurred_at", "recorded_at", "updated_at", "due_at"),
}
_CONTROL = re.compile("[\0-\x1f\x7f-\x9f]")


@dataclass(frozen=True)
class Address:
    """The state of the Knowledge page, as its URL's parameters hold it."""

    agent: str = ""
    vault: str = ""
    record: str = ""
    view: str = "recent"
    section: str = "stores"
    kind: str = "page"
    type: str = ""
    q: str = ""
    filter: str = ""
    history: str = ""
    origin: str = ""
    since: str = ""
    until: str = ""
    timeField: str = "occurred_at"
    offset: int = 0
    back: tuple[int, ...] = ()
    upper: int = 0
    before: int = 0
    # The snapshot that the first page of a search saw. Later pages are valid only for the same.
    snapshot: str = ""
    # Shows all of a record's long lists.
    all: str = ""
    # Shows the record as it was.
    revision: int = 0

    @classmethod
    def read(cls, params: Mapping[str, str]) -> Self:
        given = {name[2:]: value for name, value in params.items() if name.startswith("p.")}
        legal: dict[str, Any] = {n: value for n, value in given.items() if _is_legal(n, value)}
        offset, upper, before = (_whole(given.get(n, "")) for n in ("offset", "upper", "before"))
        if 0 < before <= upper:
            legal |= {"upper": upper, "before": before}
        legal["revision"] = _whole(given.get("revision", "")) if "record" in legal else 0
        return cls(**legal, offset=offset, back=_earlier(given.get("back", ""), offset))

    def pairs(self) -> list[tuple[str, str]]:
        """The whole query. Defaults are left out."""
        pairs = [("plugin", "knowledge"), ("id", "overview")]
        for each in fields(self):
            value = getattr(self, each.name)
            if value == each.default or (each.name == "section" and self.view != "settings"):
                continue
            written = ",".join(map(str, value)) if each.name == "back" else str(value)
            pairs.append((f"p.{each.name}", written))
        return pairs

    def url(self, **changes: Any) -> str:
        if "record" in changes:
            changes.setdefault("revision", 0)
        return "/plugin?" + urlencode(replace(self, **changes).pairs(), quote_via=quote, safe=",")

    def all_but(self, *names: str) -> list[str]:
        return [each.name for each in fields(self) if each.name not in names]

    def fresh(self, **changes: Any) -> str:
        """Another view of the same store."""
        return Address(self.agent, self.vault).url(**changes)

    def narrowed(self, **changes: Any) -> str:
        """The same view with other filters, from its first page."""
        return self.url(offset=0, back=(), snapshot="", **changes)

    def following(self, offset: int, snapshot: str = "") -> str:
        return self.url(offset=offset, back=(*self.back[-200:], self.offset), snapshot=snapshot)

    def preceding(self, step: int) -> str:
        offset = self.back[-1] if self.back else max(self.offset - step, 0)
        snapshot = self.snapshot if offset else ""
        return self.url(offset=offset, back=self.back[:-1], snapshot=snapshot)


def _is_legal(name: str, value: str) -> bool:
    """False for the numbers too, which are read apart."""
    if name in _CHOICES:
        return value in _CHOICES[name]
    return 0 < len(value) <= _LONGEST.get(name, 0) and not _CONTROL.search(value)


def _whole(written: str) -> int:
    return int(written) if re.fullmatch("[0-9]{1,16}", written) and int(written) < 2**53 else 0


def _earlier(written: str, offset: int) -> tuple[int, ...]:
    items = written.split(",")
    if len(written) > 2000 or not all(re.fullmatch("0|[1-9][0-9]*", item) for item in items):
        return ()
    offsets = tuple(map(int, items))
    return offsets if all(a < b for a, b in pairwise([*offsets, offset])) else ()
