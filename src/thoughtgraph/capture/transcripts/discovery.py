"""Where the agents keep their history, and which files there may be transcripts."""

import os
from collections.abc import Iterator
from pathlib import Path

from thoughtgraph.hosts.registry import all_hosts

_ENDINGS = (".jsonl", ".ndjson", ".jsonl.zst", ".jsonl.gz")
# `tool-results` holds what tools printed, which can itself look like a transcript.
_NEVER_ENTERED = frozenset([".git", "node_modules", "tool-results"])


def history_folders() -> list[Path]:
    """The usual places, whether or not they exist."""
    return [place for host in all_hosts().values() for place in host.history_places()]


def own_history() -> Iterator[tuple[Path, bool]]:
    """Each file in the usual places that may be a host's history, and whether it surely is."""
    for host in all_hosts().values():
        documents = (".json",) if "document" in host.history_formats else ()
        for place in host.history_places():
            for file in transcripts_in(place, any_name=True):
                if file == place or file.name.lower().endswith((*_ENDINGS, *documents)):
                    yield file, file == place or named_like_transcript(file.name)


def named_like_transcript(name: str) -> bool:
    return name.lower().endswith(_ENDINGS)


def transcripts_in(folder: Path, *, any_name: bool = False) -> Iterator[Path]:
    """A session's own file comes before those of its sub-agents, which are placed by it."""
    if folder.is_file():
        yield folder
    entered = set()
    for parent, folders, names in os.walk(folder, followlinks=True):
        if (real := os.path.realpath(parent)) in entered:
            folders.clear()
            continue
        entered.add(real)
        folders[:] = sorted(set(folders) - _NEVER_ENTERED)
        for name in sorted(names, key=lambda name: (name.startswith("agent-"), name)):
            if (any_name or named_like_transcript(name)) and not name.startswith("._"):
                yield Path(parent, name)
