"""Where the agents keep their history, and which files there may be transcripts."""

import os
from collections.abc import Iterator
from pathlib import Path

_ENDINGS = (".jsonl", ".ndjson", ".jsonl.zst", ".jsonl.gz")
# `tool-results` holds what tools printed, which can itself look like a transcript.
_NEVER_ENTERED = frozenset([".git", "node_modules", "tool-results"])


def history_folders() -> list[Path]:
    """The usual places, whether or not they exist."""
    claude = Path(os.environ.get("CLAUDE_CONFIG_DIR") or "~/.claude").expanduser()
    codex = Path(os.environ.get("CODEX_HOME") or "~/.codex").expanduser()
    return [claude / "projects", codex / "sessions", codex / "archived_sessions"]


def named_like_transcript(name: str) -> bool:
    return name.lower().endswith(_ENDINGS)


def transcripts_in(folder: Path, *, any_name: bool = False) -> Iterator[Path]:
    """A session's own file comes before those of its sub-agents, which are placed by it."""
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
