"""Keeps an agent's pages short enough to be read whole."""

import re
from typing import NamedTuple

from thoughtgraph.vault.access import VaultContext
from thoughtgraph.vault.format.frontmatter import Json, body_of
from thoughtgraph.vault.format.records import Record, length
from thoughtgraph.vault.storage.catalog import Catalog

PAGE, HUB = 24_000, 12_000
# A heading, or else a fenced block, which is matched so that no line in it is taken for one.
_HEADING = re.compile(
    r"^(#{1,6})[ \t]+(.*?)[ \t#\r]*$|^(`{3,}|~{3,})(?s:.*?)(?:^\3|\Z)", re.MULTILINE
)


class Section(NamedTuple):
    """A heading of a page, with where its text starts and ends."""

    heading: str
    start: int
    heading_end: int
    end: int


def sections(body: str) -> list[Section]:
    """The page's sections. Each runs up to the next heading that is not beneath it."""
    headings = [found for found in _HEADING.finditer(body) if found[1]]
    result = []
    for at, heading in enumerate(headings):
        ends = (later.start() for later in headings[at + 1 :] if len(later[1]) <= len(heading[1]))
        result.append(Section(heading[2], heading.start(), heading.end(), next(ends, len(body))))
    return result


def rejection(context: VaultContext, page: Record, body: str, old_text: str) -> Json | None:
    """A write that does not grow the body always passes, and so does a person's."""
    size, before = length(body), length(body_of(old_text))
    if page.front.kind != "page" or context.provenance != "agent" or size <= max(before, HUB):
        return None
    catalog = context.catalog
    is_hub = _is_hub(catalog, page, context.vaults.config().vault.hub_percentile)
    limit = HUB if is_hub else PAGE
    if size <= limit:
        return None
    near = [{"id": each.id, "title": each.front.title} for each in _neighbours(catalog, page)[:3]]
    parts: list[Json] = [
        {"heading": each.heading, "size": length(body[each.start : each.end]), "moveTo": near}
        for each in sections(body)
    ]
    largest = sorted(parts, key=lambda part: part["size"], reverse=True)[:6]
    message = f"{page.front.title} would grow to {size:,}, past its budget of {limit:,}."
    return {
        "message": f"{message} Move a section out with vault_edit.",
        "budget": {
            "limit": limit,
            "before": before,
            "after": size,
            "hub": is_hub,
            "sections": largest,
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
