"""The revision in `impact NAME@REVISION`, and which uses may have been of it."""

import re
from collections.abc import Sequence
from hashlib import sha256

from thoughtgraph.explain.query_context import QueryContext, Use
from thoughtgraph.timeline.facts import StepFacts


def name_and_revision(context: QueryContext, thing: str) -> tuple[str, str]:
    """A revision is a number or a hash, or any name that Git has for a commit."""
    name, _, revision = thing.rpartition("@")
    if name and re.fullmatch(r"[0-9a-fA-F]{1,64}", revision):
        return name, revision.lower()
    if name and context.clone and "/" not in revision and context.clone.find_commit(revision):
        return name, revision
    return thing, ""


def blob_of(use: Use) -> str:
    """Git's id for the content that a step read. Empty if the transcript did not show it whole."""
    facts = use.entry.facts
    return (facts.blobs or {}).get(use.touch.place, "") if isinstance(facts, StepFacts) else ""


class WantedRevision:
    """A record's revision number, or a document's content by its SHA-256, Git id or commit."""

    def __init__(
        self, context: QueryContext, written: str, uses: Sequence[Use], path: str | None
    ) -> None:
        self._written = self._sha256 = written
        self._blob = written if any(blob_of(use).startswith(written) for use in uses) else ""
        files = (use.touch.place for use in uses if use.touch.kind == "file")
        location = context.locate(path) if written and (path := path or next(files, None)) else None
        if location and (clone := context.clone) and len(written) >= 4:
            blob = clone.find_objects([f"{written}:{location.path}"])[0]
            blob = blob or clone.find_objects([f"{written}^{{blob}}"])[0]
            if blob and (content := clone.read_blobs([blob])[0]) is not None:
                self._blob, self._sha256 = blob, sha256(content).hexdigest()

    def is_known_for(self, use: Use) -> bool:
        return bool(use.touch.version or (self._blob and blob_of(use)))

    def may_be(self, blob: str) -> bool:
        return blob.startswith(self._blob or self._written)

    def may_be_had_by(self, use: Use) -> bool:
        if not self._written or not self.is_known_for(use):
            return True
        if use.touch.kind == "record":
            return use.touch.version == self._written
        if use.touch.version:
            return use.touch.version.startswith(self._sha256)
        return blob_of(use).startswith(self._blob)
