"""Saves claims with their excerpt in one call. It creates no page, and stores no claim twice."""

import contextlib
import re
from typing import Annotated, NamedTuple

import msgspec

from thoughtgraph.vault.access import VaultContext
from thoughtgraph.vault.arguments import Write
from thoughtgraph.vault.format.frontmatter import Json
from thoughtgraph.vault.format.records import Record, normal
from thoughtgraph.vault.format.schema import ClaimKind, Origin
from thoughtgraph.vault.read.similar import similar_to
from thoughtgraph.vault.storage.catalog import Catalog
from thoughtgraph.vault.storage.partition import StaleError
from thoughtgraph.vault.storage.store import refusal
from thoughtgraph.vault.write.drafts import Draft
from thoughtgraph.vault.write.publication import publish

ENTITY_TYPES = ("person", "company", "concept", "project", "deal")
MOST_EXCERPT = 16 * 1024
_MOST_WORDS_IN_A_NAME = 6
_Subject = Annotated[str, msgspec.Meta(max_length=200, description="A page's title or id")]
_Speaker = Annotated[str, msgspec.Meta(min_length=1, max_length=1000, description="Who said it")]
_Excerpt = Annotated[
    str, msgspec.Meta(min_length=1, description="Their exact words, kept as evidence")
]


class Memory(msgspec.Struct, kw_only=True, forbid_unknown_fields=True):
    """One claim that an agent asks to have remembered."""

    text: Annotated[str, msgspec.Meta(min_length=1, max_length=500)]
    kind: ClaimKind = "fact"
    subject: _Subject | None = None
    about: list[str] | str | None = None
    infer_subject: bool = True
    origin: Origin = "source"
    occurred_at: str | None = None
    due_at: str | None = None
    valid_from: str | None = None
    expires_at: str | None = None

    @property
    def title(self) -> str:
        return title_of(self.text)


class Remembering(Write, kw_only=True):
    """Claims to save. All but the agent's own inferences need `attribution` and `excerpt`."""

    attribution: _Speaker | None = None
    excerpt: _Excerpt | None = None
    items: Annotated[list[Memory], msgspec.Meta(min_length=1, max_length=20)]


class _Gist(NamedTuple):
    """Two claims with the same gist are duplicates."""

    text: str
    kind: str | None
    # The pages that it is about or, while there is none, the words for its subject.
    subject: frozenset[str] | str

    @classmethod
    def of(cls, text: str, kind: str | None, entities: list[str], hint: str | None) -> "_Gist":
        return cls(normal(text), kind, frozenset(entities) or normal(hint or ""))


def remember(context: VaultContext, given: Remembering) -> Json:
    """Saves claims. Each item of the result lists the `similar` notes that were there already."""
    quoted = any(item.origin != "agent_inference" for item in given.items)
    if quoted and not (given.attribution and given.excerpt):
        remedy = "For a conclusion of your own, set the item's origin to agent_inference."
        raise refusal("invalid", "a claim needs attribution and excerpt", remedy)
    if len((given.excerpt or "").encode(errors="replace")) > MOST_EXCERPT:
        raise refusal("too-large", "excerpt is larger than the limit of 16 KiB")
    if not all(item.title for item in given.items):
        raise refusal("invalid", "an item's text is blank")
    receipt = dict(publish(context, "remember", given, lambda draft: _build(draft, given)))
    results = receipt.pop("results", [])
    saved = {result["id"] for result in results}
    for result, item in zip(results, given.items, strict=False):
        if record := context.catalog.find(result["id"]):
            result.update(revision=record.revision, hash=record.hash)
        # The save is done, so a file that changes just now must not make the call start again.
        with contextlib.suppress(StaleError):
            if similar := similar_to(context, item.text, saved):
                result["similar"] = similar
    return {"items": results, "receipt": receipt or None}


def title_of(text: str) -> str:
    return " ".join(text.split())[:200]


def source_keys(draft: Draft, origin: str, attribution: str | None, excerpt: str) -> Json:
    """The keys that say where a new claim came from. The excerpt is kept as its evidence."""
    agent, inferred = draft.context.caller.agent, origin == "agent_inference"
    content, speaker = excerpt.encode(errors="replace"), attribution or agent
    path = f"artifacts/{draft.request}/excerpt.txt"
    citation = draft.retain(path, content, speaker)
    citation.update(start_line=1, end_line=excerpt.rstrip("\r\n").count("\n") + 1)
    return {
        "assertion_origin": origin,
        # Whoever spoke the excerpt did not draw the conclusion.
        "attribution": agent if inferred else speaker,
        "inferred_by": {"agent": agent, "at": draft.now} if inferred else None,
        "evidence": [citation],
    }


def pages_named(catalog: Catalog, name: str) -> list[Record]:
    named = catalog.having("id", name) or catalog.having("name", normal(name))
    found = set(filter(None, (catalog.survivor(each.id) for each in named)))
    pages = [each for each in found if each.front.kind == "page" and catalog.is_current(each)]
    return sorted(pages, key=lambda page: page.id)


def entities_in(catalog: Catalog, text: str) -> list[Record]:
    """The entity pages whose title or alias is in the text, as whole words."""
    plain = normal(text)
    words = list(re.finditer(r"\w+", plain))
    phrases = {
        plain[first.start() : last.end()]
        for at, first in enumerate(words)
        for last in words[at : at + _MOST_WORDS_IN_A_NAME]
    }
    found = {page for phrase in phrases for page in pages_named(catalog, phrase)}
    return sorted((page for page in found if page.type in ENTITY_TYPES), key=lambda page: page.id)


def _build(draft: Draft, given: Remembering) -> Json | None:
    catalog = draft.context.catalog
    excerpt = given.excerpt or "\n".join(item.text for item in given.items)
    results = draft.extra["results"] = []
    new: dict[_Gist, str] = {}
    for item in given.items:
        subject, entities = _subject(catalog, item)
        gist = _Gist.of(item.text, item.kind, entities, item.subject)
        name, status = new.get(gist) or _twin(catalog, gist, item.origin), "duplicate"
        if name is None:
            front = _front(
                item, entities, source_keys(draft, item.origin, given.attribution, excerpt)
            )
            name = new[gist] = draft.create("claim", front, item.text.strip() + "\n").front["id"]
            status = "inserted"
        link = draft.context.link(name, item.title)
        results.append({"status": status, "id": name, "link": link, **subject})
    return None if new else {"results": results}


def _front(item: Memory, entities: list[str], source: Json) -> Json:
    return {
        "title": item.title,
        "claim_kind": item.kind,
        **source,
        "entities": entities or None,
        "subject_hint": item.subject,
        "occurred_at": item.occurred_at,
        "due_at": item.due_at,
        "valid_from": item.valid_from,
        "expires_at": item.expires_at,
        "remembered": True,
    }


def _twin(catalog: Catalog, gist: _Gist, origin: str) -> str | None:
    """What someone has now said is no duplicate of what the agent had only inferred."""
    for claim in catalog.having("says", gist.text):
        front = claim.front
        same = _Gist.of(claim.text, front.claim_kind, front.entities, front.subject_hint) == gist
        confirms = front.assertion_origin == "agent_inference" != origin
        if same and not confirms and catalog.is_current(claim):
            return claim.id
    return None


def _subject(catalog: Catalog, item: Memory) -> tuple[Json, list[str]]:
    """What the result says of the subject, and the ids of the pages that the claim is about."""
    names = [item.about] if isinstance(item.about, str) else item.about or []
    about = list(dict.fromkeys(_one_page(catalog, name).id for name in names))
    if item.subject:
        found, state = pages_named(catalog, item.subject), "attached"
    elif about:
        return {"subject": "attached", "subjectId": about[0]}, about
    else:
        found, state = entities_in(catalog, item.text) if item.infer_subject else [], "inferred"
    if len(found) == 1:
        name = found[0].id
        return {"subject": state, "subjectId": name}, list(dict.fromkeys([name, *about]))
    if found:
        candidates = [{"id": page.id, "title": page.front.title} for page in found[:10]]
        return {"subject": "ambiguous", "candidates": candidates}, about
    return {"subject": "missing" if item.subject else "none"}, about


def _one_page(catalog: Catalog, name: str) -> Record:
    pages = pages_named(catalog, name)
    if len(pages) != 1:
        raise refusal("broken-reference", f"about: no one current page is called {name!r}")
    return pages[0]
