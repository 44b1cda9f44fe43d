"""`thoughtgraph-context [AGENT] --manifest PATH`: the hook that adds to an agent's context.

At a prompt it hands over the selected documents, before an edit those that govern the file, and
before a shell command that command's guide. With `--enforce PATH` it adds nothing, and refuses a
call that would read a withheld document.
On any failure it prints nothing and exits 0, and the agent goes on without.
"""

import contextlib
import gc
import json
import os
import sys
from collections.abc import Sequence
from typing import Any

from thoughtgraph import hook
from thoughtgraph.hosts.base import Host


def main() -> None:
    gc.disable()
    status = 0
    try:
        if key := hook.option("--filter"):
            status = 1  # Tells the rewritten command to print the output itself.
            _filter(key)
            status = 0
        elif isinstance(payload := hook.read_payload(), dict):
            if manifest := hook.option("--enforce"):
                _enforce(payload, hook.host_of(payload), os.path.abspath(hook.nearest(manifest)))
            else:
                _answer(payload, hook.host_of(payload))
    except BaseException as error:
        hook.note_failure(error)
    finally:
        os._exit(status)


def _answer(payload: dict[str, Any], host: Host) -> None:
    from thoughtgraph.recorder.tool_calls import typed_text

    hook.note_compaction(payload, host)
    # Cursor runs Claude Code's hooks too, and ignores what they add.
    if (event := payload.get("hook_event_name")) not in host.context_events:
        return
    if host.hook_events[str(event).lower()] == "prompt":
        # A host sends its own notices as prompts too, such as a sub-agent's report.
        if isinstance(prompt := payload.get("prompt"), str) and (typed := typed_text(prompt)):
            _brief(payload, host, typed)
    elif not (files := _files_to_change(payload, host)):
        _guide(payload, host)
    elif _may_have_path_rules():
        _brief(payload, host, files=files)


def _enforce(payload: dict[str, Any], host: Host, manifest: str) -> None:
    """Prints nothing for a call that may go ahead, so that the host's own approvals still apply."""
    from thoughtgraph.enforcement.refusals import refusal_events, refusal_of

    home, event = hook.home(), host.standard_event(payload) or payload
    if refusal := refusal_of(event, host, manifest, home):
        _reply(host.refusal(refusal.reason))
        # With the call's id, if the host left that out, so that both hooks report one step.
        payload, patterns = host.with_local_facts(payload), hook.redaction_patterns(home)
        if events := refusal_events(payload, host, refusal, manifest, patterns):
            hook.keep(events)


def _files_to_change(payload: dict[str, Any], host: Host) -> list[str]:
    from thoughtgraph.recorder.tool_calls import describe
    from thoughtgraph.text.redact import Redactor

    tool, cwd = str(payload.get("tool_name")), str(payload.get("cwd") or os.getcwd())
    step = describe(tool, payload.get("tool_input"), cwd, Redactor(), host.tools.get(tool))
    return files if isinstance(files := step.get("wrote"), list) else []


def _manifest() -> str | None:
    named = hook.option("--manifest")
    return named and hook.nearest(named)


def _may_have_path_rules() -> bool:
    """Spares each edit the loading of the planner, where the manifest has no such rule."""
    path = _manifest()
    if path is None or not os.path.isfile(path):
        return True
    with open(path, "rb") as file:
        return b"governs" in file.read().replace(b"\0", b"").lower()


def _brief(
    payload: dict[str, Any], host: Host, prompt: str = "", files: Sequence[str] = ()
) -> None:
    from pathlib import Path

    from thoughtgraph.access import Caller
    from thoughtgraph.context.loader import Loader
    from thoughtgraph.context.policy import Policy
    from thoughtgraph.context.prompt_context import Briefing
    from thoughtgraph.core.settings import Limits, load_settings
    from thoughtgraph.core.times import now
    from thoughtgraph.ledger.drain import try_spool
    from thoughtgraph.manifest import ManifestFiles
    from thoughtgraph.recorder.given import given_to, note_given
    from thoughtgraph.text.redact import Redactor

    settings, event = load_settings(Path(hook.home())), payload["hook_event_name"]
    session, cwd, subagent, call_id = (
        str(payload.get(key) or "") for key in ("session_id", "cwd", "agent_id", "tool_use_id")
    )
    manifest, redactor = _manifest(), Redactor(settings.config.redact.patterns)
    loader = Loader(
        Caller(
            host.name, "hook", session or None, "hook", call_id=call_id or None, cwd=cwd or None
        ),
        Policy.of(settings, host.name, Limits(manifests=(manifest,) if manifest else None)),
        ManifestFiles(settings.home / "cache/manifests"),
        redactor,
        now,
        lambda trace: try_spool(settings.home, trace, redactor),
        once=True,
    )
    limit, encoding, width = host.context_limit
    held = given_to(hook.home(), session, subagent) if session else {}
    briefing = Briefing(loader, limit, lambda part: len(part.encode(encoding)) // width, held)
    text = briefing.for_files(files) if files else briefing.for_prompt(prompt)
    if text:
        _reply({"hookSpecificOutput": {"hookEventName": event, "additionalContext": text}})
    loader.keep(briefing.plans)
    if session and briefing.given:
        note_given(hook.home(), session, subagent, briefing.given)


def _guide(payload: dict[str, Any], host: Host) -> None:
    import shlex
    from pathlib import Path

    from thoughtgraph.context.command_guides import guidance, guides_of
    from thoughtgraph.core.settings import load_settings
    from thoughtgraph.core.times import now
    from thoughtgraph.recorder import spool
    from thoughtgraph.text.redact import Redactor

    settings = load_settings(Path(hook.home()))

    def filter_command(key: str) -> str:
        return shlex.join([os.path.abspath(sys.argv[0]), "--home", hook.home(), "--filter", key])

    found = guidance(
        guides_of(settings.home),
        payload,
        host,
        now(),
        Redactor(settings.config.redact.patterns),
        filter_command if settings.config.guides.filter else None,
    )
    if found:
        _reply(found.reply)
        # Without a call id, the recording hook's step could not be told from this one.
        spool.append(hook.home(), found.events if found.events[0]["call_id"] else found.events[1:])


def _filter(key: str) -> None:
    from pathlib import Path

    from thoughtgraph.context.command_guides import filter_event, guides_of
    from thoughtgraph.core.times import now
    from thoughtgraph.recorder import spool

    output = sys.stdin.buffer.read().decode(errors="surrogateescape")
    filtered = guides_of(Path(hook.home())).all()[key].filtered(output)
    with contextlib.suppress(OSError):
        spool.append(hook.home(), [filter_event(key, now())])
    sys.stdout.buffer.write(filtered.encode(errors="surrogateescape"))
    sys.stdout.flush()


def _reply(content: object) -> None:
    sys.stdout.write(json.dumps(content))
    sys.stdout.flush()
