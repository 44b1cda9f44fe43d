"""Decides whether to refuse a tool call, words the reason, and makes the events that record it."""

import glob
import os
import re
import time
from typing import Any, NamedTuple

from thoughtgraph.enforcement.searches import tool_search
from thoughtgraph.enforcement.withheld import Document, Withheld, leads_to, withheld_from
from thoughtgraph.hosts.base import Host
from thoughtgraph.recorder.tool_calls import arguments_of, command_of, named_paths, tool_kind

_WHOLE_WRITE = ("content", "contents", "file_text")


class Refusal(NamedTuple):
    """Why a call is refused. `document` is None for a change to the rules themselves."""

    path: str
    reason: str
    document: Document | None = None


def refusal_of(payload: dict[str, Any], host: Host, manifest: str, home: str) -> Refusal | None:
    tool, given = str(payload.get("tool_name") or ""), arguments_of(payload.get("tool_input"))
    kind = host.tools.get(tool) or tool_kind(tool)
    if kind not in ("shell", "read", "edit", "patch", "search", "other") or "thoughtgraph" in tool:
        return None
    cwd = str(payload.get("cwd") or next(iter(payload.get("workspace_roots") or ()), os.getcwd()))
    cwd = os.path.join(cwd, str(given.get("workdir") or given.get("dir_path") or ""))
    withheld = withheld_from(host.name, manifest, home)
    guarded = [manifest, f"{manifest}.sig", os.path.join(home, "config.toml")]
    command = command_of(given) or str(given.get("patch") or given.get("patchText") or "")
    patched = re.findall(r"(?m)^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.*\S)", command)
    paths = [os.path.join(cwd, os.path.expanduser(path)) for path in named_paths(given) + patched]

    changed = document = None
    if kind in ("edit", "patch") or patched:
        changed = next((file for file in guarded for path in paths if leads_to(path, file)), None)
    if kind == "shell":
        from thoughtgraph.enforcement.commands import document_read, file_changed

        changed = changed or file_changed(command, cwd, guarded)
        document = document_read(command, cwd, withheld)
    elif kind == "search":
        document = _searched(tool, given, paths or [cwd], withheld)
    elif not (kind == "edit" and any(key in given for key in _WHOLE_WRITE)):
        # An edit's result shows the lines around it, and a patch can move a file.
        document = _read(given, paths, cwd, withheld)
    if changed:
        reason = (
            f"{changed} holds the rules for which documents you may read, so you cannot change it."
        )
        return Refusal(changed, f"Refused by thoughtgraph: {reason} Ask the person.")
    return Refusal(document.path, _wording(document, withheld), document) if document else None


def refusal_events(
    payload: dict[str, Any], host: Host, refusal: Refusal, manifest: str, patterns: tuple[str, ...]
) -> list[dict[str, Any]]:
    """The step, marked as one that never ran, and the attempt."""
    from thoughtgraph.hosts.hook_events import event_of
    from thoughtgraph.text.redact import Redactor

    redactor = Redactor(patterns)
    step: dict[str, Any] | None = event_of(payload, host, time.time_ns() // 1000, redactor)
    if step is None:
        return []
    step["key"] += " refused"
    step["body"] |= {"status": "failed", "refused": True}
    attempt = {
        "attempted": redactor.text(refusal.path),
        "manifest": redactor.text(manifest),
        "dimension": "manifest",
    }
    if document := refusal.document:
        attempt |= {
            "unit": redactor.text(document.unit),
            "dimension": f"withheld at {document.gate}",
        }
    attempt |= {name: step["body"][name] for name in ("subagent", "cwd") if name in step["body"]}
    return [step, step | {"kind": "prohibited_attempt", "body": attempt, "at": step["at"] + 1}]


def _read(
    given: dict[str, object], paths: list[str], cwd: str, withheld: Withheld
) -> Document | None:
    """A tool that reads many files takes folders and patterns."""
    for key in ("include", "paths"):
        for pattern in patterns if isinstance(patterns := given.get(key), list) else ():
            for path in glob.glob(os.path.join(glob.escape(cwd), str(pattern)), recursive=True):
                if document := withheld.at(path) or next(withheld.under(path), None):
                    return document
    return next(filter(None, map(withheld.at, paths)), None)


def _searched(
    tool: str, given: dict[str, object], paths: list[str], withheld: Withheld
) -> Document | None:
    # Claude Code's Grep lists only names unless it is asked for content.
    search = (
        None
        if tool.lower() == "glob"
        else tool_search(given, names_by_default=tool == "Grep" and "query" not in given)
    )
    found = (each for path in paths for each in [withheld.at(path), *withheld.under(path)] if each)
    return next((each for each in found if search.prints(each.path)), None) if search else None


def _wording(document: Document, withheld: Withheld) -> str:
    text = (
        f"Refused by thoughtgraph: this would show {document.path}, and the {document.gate} gate"
        f" withholds the unit {document.unit} from you: {document.reason}. Go on without it, and"
        " leave that file out of searches. If you need it, ask the person."
    )
    if withheld.problem:
        text += (
            f" These are the last known rules, as the manifest cannot be used: {withheld.problem}"
        )
    return text
