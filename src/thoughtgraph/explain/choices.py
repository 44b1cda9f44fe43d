"""Decisions that the person made in a conversation: answers, approved plans and rejections."""

from typing import Any

from thoughtgraph.core.times import format_time
from thoughtgraph.explain.conversation import Conversation
from thoughtgraph.timeline.facts import ChoiceFacts
from thoughtgraph.timeline.rows import Entry

PREFIX = "choice:"


def choice_view(conversation: Conversation, entry: Entry) -> dict[str, Any]:
    """Shaped like an agent's decision where the two have something in common."""
    facts = entry.facts_as(ChoiceFacts)
    return {
        "id": (entry.ref or "").removeprefix(PREFIX),
        "decision": entry.text,
        "made_by": "person",
        "basis": "observed",
        "type": facts.type,
        "question": facts.question,
        "options": facts.options,
        "answer": facts.answer,
        "confidence": None,
        "session": conversation.session.name,
        "turn": conversation.turn_of(entry),
        "call_id": entry.asked_by,
        "created_at": format_time(entry.at),
    }
