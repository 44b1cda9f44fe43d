"""Answers a hook with the guide for a shell command. It never approves the command."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from thoughtgraph.hosts.base import Host
from thoughtgraph.hosts.hook_events import event_of
from thoughtgraph.kcp.guides import Guides, with_filter
from thoughtgraph.text.redact import Redactor

Json = dict[str, Any]


class Guidance(NamedTuple):
    """The reply to a hook that carries a guide, and the events that record it."""

    reply: Json
    # The events to record, in the spool's form: the step, marked as guided, and the usage.
    events: list[Json]


def guides_of(home: Path) -> Guides:
    return Guides([Path.home() / ".kcp/commands", home / "commands"], home / "cache/guides.json")


def guidance(
    guides: Guides,
    payload: Json,
    host: Host,
    at: int,
    redactor: Redactor,
    filter_command: Callable[[str], str] | None,
) -> Guidance | None:
    """`filter_command` gives the shell command that filters for a key, if the user wants that."""
    given = payload.get("tool_input")
    if (payload.get("hook_event_name"), payload.get("tool_name")) != ("PreToolUse", "Bash"):
        return None
    if not isinstance(given, dict) or not isinstance(command := given.get("command"), str):
        return None
    guide = guides.for_command(command)
    step: Json | None = event_of(payload, host, at, redactor) if guide else None
    if guide is None or step is None:
        return None
    output: Json = {"hookEventName": "PreToolUse", "additionalContext": guide.text}
    can_filter = guide.filters and not given.get("run_in_background")
    runner = filter_command(guide.key) if filter_command and can_filter else None
    if runner and (rewritten := with_filter(command, runner)):
        output["updatedInput"] = given | {"command": rewritten}
    step["key"] += " guided"
    step["body"]["guide"] = guide.key
    body = {
        "type": "inject",
        "project": step["body"].get("cwd"),
        "unit": guide.key,
        "tokens": guide.tokens,
    }
    return Guidance({"hookSpecificOutput": output}, [step, step | {"kind": "usage", "body": body}])


def filter_event(key: str, at: int) -> Json:
    body = {"type": "filter", "unit": key}
    return {"kind": "usage", "at": at, "source": "hook", "key": os.urandom(12).hex(), "body": body}
