"""Keeps an agent's pages short enough to be read whole."""

import re

from thoughtgraph.vault.access import Visit
from thoughtgraph.vault.catalog import Catalog
from thoughtgraph.vault.frontmatter import Json, body_of
from thoughtgraph.vault.records import Record, length

PAGE, HUB = 24_000, 12_000
_HEADING = re.compile(
    r"^(#{1,6})[ \t]+(.*?)[ \t#\r]*$|^(`{3,}|~{3,})(?s:.*?)(?:^\3|\Z)", re.MULTILINE
)


def sections(body: str) -> list[tuple[str, int, int, int]]:
    """Each heading, where its line starts and ends, and where its section ends."""
    found = [match for match in _HEADING.finditer(body) if match[1]]
    return [
        (
            each[2],
            each.start(),
            each.end(),
            next(
                (later.start() for later in found[at + 1 :] if len(later[1]) <= len(each[1])),
                len(body),
            ),
        )
        for at, each in enumerate(found)
    ]


def rejection(visit: Visit, page: Record, body: str, old_text: str) -> Json | None:
    """A write that does not grow the body always passes, and so does a person's."""
    size, before = length(body), length(body_of(old_text))
    if page.front.kind != "page" or visit.provenance != "agent" or size <= max(before, HUB):
        return None
    catalog = visit.catalog
    limit = HUB if _is_hub(catalog, page, visit.vaults.config().vault.hub_percentile) else PAGE
    if size <= limit:
        return None
    near = [{"id": other.id, "title": other.front.title} for other in _neighbours(catalog, page)][
        :3
    ]
    parts = [
        {"heading": name, "size": length(body[start:end]), "moveTo": near}
        for name, start, _, end in sections(body)
    ]
    parts.sort(key=lambda part: part["size"], reverse=True)  # type: ignore[arg-type,return-value]
    return {
        "message": (
            f"{page.front.title} would grow to {size:,}, past its budget of {limit:,}. Move a"
            " section out with vault_edit."
        ),
        "budget": {
            "limit": limit,
            "before": before,
            "after": size,
            "hub": limit == HUB,
            "sections": parts[:6],
        },
    }


def _neighbours(catalog: Catalog, page: Record) -> list[Record]:
    return [
        other
        for other in dict.fromkeys(catalog.linked(page) + catalog.backlinks(page))
        if other.front.kind == "page"
    ]


def _is_hub(catalog: Catalog, page: Record, percentile: float) -> bool:
    own = len(_neighbours(catalog, page))
    if own < 10:
        return False
    pages = [
        each
        for each in catalog.files.values()
        if each.front.kind == "page" and catalog.is_current(each)
    ]
    larger = sum(len(_neighbours(catalog, each)) > own for each in pages)
    return len(pages) >= 20 and larger <= len(pages) * (1 - percentile / 100)
