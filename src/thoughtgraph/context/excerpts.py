"""The part of a document that is handed over: the chosen sections, with their places."""

from collections.abc import Sequence
from dataclasses import dataclass

import msgspec

from thoughtgraph.gates.reading import Passage
from thoughtgraph.manifest.documents import Document, UnavailableError
from thoughtgraph.text.outline import sections_of

# The most characters of front matter and blank lines that may come with all of a document's
# sections.
_MOST_BETWEEN = 600


class GivenSection(msgspec.Struct, omit_defaults=True, frozen=True):
    """Where a section is in its document, and which of the task's words it holds."""

    number: int
    heading: str
    first_line: int
    last_line: int
    words: tuple[str, ...] = ()


@dataclass(frozen=True)
class Excerpt:
    """A document, whole or in part."""

    document: Document
    text: str
    # Empty if the document was chosen whole, without a search.
    sections: tuple[GivenSection, ...] = ()
    # How many sections the document has, if some are left out.
    out_of: int | None = None


def excerpt_of(document: Document, passages: Sequence[Passage]) -> Excerpt:
    """The text to hand over for these passages, or the whole document if there are none."""
    if not passages:
        return Excerpt(document, document.text)
    sections = sections_of(document.text, document.first_line)
    given, texts = [], []
    for passage in sorted(passages, key=lambda each: each.number):
        section = sections[passage.number - 1] if passage.number <= len(sections) else None
        if section is None or len(section.text.encode()) != passage.bytes:
            raise UnavailableError("the file changed while it was being read")
        heading = " > ".join(section.headings[-2:])
        first, last = section.first_line, section.last_line
        given.append(GivenSection(passage.number, heading, first, last, passage.words))
        texts.append(f"[lines {first}-{last}{heading and ': '}{heading}]\n{section.text}")
    text = "\n\n".join(texts)
    if len(given) < len(sections):
        return Excerpt(document, text, tuple(given), len(sections))
    whole = len(document.text) <= len(text) + _MOST_BETWEEN
    return Excerpt(document, document.text if whole else text, tuple(given))
