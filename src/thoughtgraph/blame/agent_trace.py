"""Writes a commit's attribution as a record of the Agent Trace format, version 0.1.0."""

import uuid
from collections import defaultdict
from collections.abc import Mapping
from importlib.metadata import version
from typing import Any
from urllib.parse import quote

from thoughtgraph.blame.lines import BlamedChange, BlamedLine
from thoughtgraph.core.times import format_time
from thoughtgraph.ledger.erasure import runs_of

# The format names a model as `provider/model`. Hosts leave the provider out.
_PROVIDERS = {"claude": "anthropic", "gpt": "openai", "gemini": "google"}
_LONGEST_MODEL = 250


def trace_record(change: BlamedChange, models: Mapping[str, str | None]) -> dict[str, Any]:
    """`models` holds each session's model. Lines that no recorded edit wrote are `unknown`."""
    files: dict[str, dict[str | None, list[BlamedLine]]] = defaultdict(lambda: defaultdict(list))
    for line in change.lines:
        files[line.path][line.session].append(line)
    return {
        "version": "0.1.0",
        # The same commits always give the same id and time.
        "id": str(uuid.uuid5(uuid.NAMESPACE_OID, " ".join(c.hash for c in change.commits))),
        "timestamp": format_time(max((commit.committed for commit in change.commits), default=0)),
        "vcs": {"type": "git", "revision": change.tip},
        "tool": {"name": "thoughtgraph", "version": version("thoughtgraph")},
        "files": [
            {
                "path": path,
                "conversations": [
                    _conversation(session, lines, models) for session, lines in sessions.items()
                ],
            }
            for path, sessions in files.items()
        ],
    }


def _conversation(
    session: str | None, lines: list[BlamedLine], models: Mapping[str, str | None]
) -> dict[str, Any]:
    runs = runs_of(line.line for line in lines)
    ranges = [{"start_line": first, "end_line": last} for first, last in runs]
    if session is None:
        return {"contributor": {"type": "unknown"}, "ranges": ranges}
    contributor = {"type": "ai"}
    if model := models.get(session):
        provider = _PROVIDERS.get(model.partition("-")[0])
        contributor["model_id"] = (f"{provider}/{model}" if provider else model)[:_LONGEST_MODEL]
    url = f"thoughtgraph:session/{quote(session, safe='')}"
    return {"url": url, "contributor": contributor, "ranges": ranges}
