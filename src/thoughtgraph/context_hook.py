"""`thoughtgraph-context [AGENT] --manifest PATH`: the hook that adds to an agent's context.

At a prompt it hands over the selected documents, and before a shell command that command's guide.
On any failure it prints nothing and exits 0, and the agent goes on without.
"""

import contextlib
import gc
import json
import os
import sys
from pathlib import Path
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
            host = hook.host_of(payload)
            # Cursor runs Claude Code's hooks too, and ignores what they add.
            if (event := payload.get("hook_event_name")) in host.context_events:
                (_brief if host.hook_events[str(event).lower()] == "prompt" else _guide)(
                    payload, host
                )
    except BaseException as error:
        hook.note_failure(error)
    finally:
        os._exit(status)


def _brief(payload: dict[str, Any], host: Host) -> None:
    from thoughtgraph.access import Caller
    from thoughtgraph.context.loader import Loader
    from thoughtgraph.context.policy import Policy
    from thoughtgraph.context.prompt_context import briefing
    from thoughtgraph.core.settings import Limits, load_settings
    from thoughtgraph.core.times import now
    from thoughtgraph.ledger.drain import try_spool
    from thoughtgraph.manifest import ManifestFiles
    from thoughtgraph.text.redact import Redactor

    if not isinstance(prompt := payload.get("prompt"), str) or not prompt.strip():
        return
    settings, event = load_settings(Path(hook.home())), payload["hook_event_name"]
    agent = host.name
    session, cwd = (str(payload.get(key) or "") or None for key in ("session_id", "cwd"))
    manifest, redactor = hook.option("--manifest"), Redactor(settings.config.redact.patterns)
    loader = Loader(
        Caller(agent, "hook", session, "hook", cwd=cwd),
        Policy.of(settings, agent, Limits(manifests=(manifest,) if manifest else None)),
        ManifestFiles(settings.home / "cache/manifests"),
        redactor,
        now,
        lambda trace: try_spool(settings.home, trace, redactor),
        once=True,
    )
    limit, encoding, width = host.context_limit
    text, plans = briefing(loader, prompt, limit, lambda part: len(part.encode(encoding)) // width)
    if text:
        _reply({"hookSpecificOutput": {"hookEventName": event, "additionalContext": text}})
    loader.keep(plans)


def _guide(payload: dict[str, Any], host: Host) -> None:
    import shlex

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
