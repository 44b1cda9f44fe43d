"""How much of a conversation's text is kept."""

import msgspec

from thoughtgraph.conversation.events import Edit, Hunk
from thoughtgraph.text.redact import Redactor

# The limit for one prompt, reply or plan.
MOST_CHARACTERS = 50_000
# The limits for what one step changed in one file, and for each line of that change.
MOST_EDIT_CHARACTERS = 500_000
MOST_LINE_CHARACTERS = 2000


def capped_edit(edit: Edit, redactor: Redactor) -> Edit:
    """A redacted copy within the limits. Lines are redacted together, as a key can span several."""
    room, truncated = MOST_EDIT_CHARACTERS, False

    def kept(lines: list[str]) -> list[str]:
        nonlocal room, truncated
        if not lines or room <= 0:
            truncated |= bool(lines)
            return []
        text = "\n".join(lines)
        safe = redactor.preview(text, room + 1).split("\n")
        truncated |= len(text) > room or max(map(len, safe)) > MOST_LINE_CHARACTERS
        room -= len(text)
        return [line[:MOST_LINE_CHARACTERS] for line in safe]

    # Added lines get the room first, since blame needs them.
    added = [kept(hunk.added) for hunk in edit.hunks]
    hunks = [Hunk(kept(h.removed), new, h.line) for h, new in zip(edit.hunks, added, strict=True)]
    filled = [hunk for hunk in hunks if hunk.added or hunk.removed]
    return msgspec.structs.replace(edit, hunks=filled, truncated=truncated)
