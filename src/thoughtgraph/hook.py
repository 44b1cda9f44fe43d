"""`thoughtgraph-hook [HOST]`: spools the event on standard input.

An agent waits for it and obeys it, so whatever happens it is quick, prints nothing and exits 0.
"""

import gc
import os
import sys
import time

TYPE_CHECKING = False  # Importing `typing` would slow the hook.
if TYPE_CHECKING:
    from thoughtgraph.hosts.base import Host

MAX_PAYLOAD = 256 * 1024 * 1024
LAST_FAILURE = "hook-failure.txt"

# Seconds to wait for a host that neither sends more nor closes the pipe.
_SILENCE = 2.0


def main() -> None:
    gc.disable()
    try:
        _record()
    except BaseException as error:
        note_failure(error)
    finally:
        os._exit(0)  # Skips the interpreter's clean-up, which takes time and can print.


def read_payload() -> object:
    import json

    from thoughtgraph.core.platform import read_until_silent

    received = bytearray()
    for chunk in read_until_silent(0, _SILENCE):
        received += chunk
        if len(received) > MAX_PAYLOAD:
            raise OSError(0, f"the event is larger than {MAX_PAYLOAD >> 20} MB")
    if not received:
        return None
    text = received.decode(json.detect_encoding(received), "replace")
    del received
    return json.loads(text, strict=False)


def _record() -> None:
    # Imported here, so that even a damaged installation is silent.
    from thoughtgraph.hosts.hook_events import event_of
    from thoughtgraph.text.redact import Redactor

    at = time.time_ns() // 1000
    payload = read_payload()
    if not isinstance(payload, dict):
        return
    host, redactor = host_of(payload), Redactor(redaction_patterns(home()))
    if event := event_of(host.with_local_facts(payload), host, at, redactor):
        keep([event])
    note_compaction(payload, host)
    if (places := host.live_history(payload)) and not _has_server():
        from thoughtgraph.recorder.live_transcripts import note_history

        note_history(home(), str(payload.get("session_id")), places)


def note_compaction(payload: dict[str, object], host: "Host") -> None:
    """Lets the context hook give again what a compacted or cleared session may have lost."""
    meaning = host.hook_events.get(str(payload.get("hook_event_name")).lower(), "")
    restarted = meaning == "session started" and payload.get("source") in ("compact", "clear")
    if restarted or (meaning.startswith("compaction") and host.standard_event(payload)):
        from thoughtgraph.recorder.given import forget_given

        forget_given(home(), str(payload.get("session_id")))


def keep(events: list[dict[str, object]]) -> None:
    """In the spool, or in the outbox if a team's server is set."""
    from thoughtgraph.recorder import spool

    if _has_server():
        from thoughtgraph.recorder.outbox import Outbox, configured

        # `doctor` looks for its probe in the local ledger.
        if events[0]["kind"] != "probe" and (remote := configured(home())):
            outbox = Outbox(home(), remote)
            outbox.put(events)
            outbox.deliver_detached()
            return
    spool.append(home(), events)


def home() -> str:
    from thoughtgraph.core.data_folder import data_folder

    return option("--home") or data_folder()


def host_of(payload: dict[str, object]) -> "Host":
    """The first argument that is no option names the host, and `--plugin` its module."""
    from thoughtgraph.hosts import registry

    words = _arguments()
    names = (
        word
        for before, word in zip(["", *words], words, strict=False)
        if "-" not in (word[:1], before[:1])
    )
    return registry.host_of(payload, next(names, None), option("--plugin"))


def _has_server() -> bool:
    """Asked here, so that a hook with no server need not import the outbox."""
    return bool(os.environ.get("THOUGHTGRAPH_URL")) or os.path.exists(
        os.path.join(home(), "remote.json")
    )


def redaction_patterns(home: str) -> tuple[str, ...]:
    """The user's own. If they cannot be read, one that hides all text: no secret may slip by."""
    import json
    import re

    try:
        with open(os.path.join(home, "config.toml"), "rb") as file:
            raw = file.read()
        text = raw.decode(json.detect_encoding(raw), "replace")
        if not any("patterns" in line.partition("#")[0] for line in text.splitlines()):
            return ()
        import tomllib

        patterns = tomllib.loads(text).get("redact", {}).get("patterns", [])
        if "\ufffd" in str(patterns):
            raise ValueError("a pattern has a letter in an unknown encoding")
        return tuple(re.compile(pattern).pattern for pattern in patterns + [])  # noqa: RUF005
    except (FileNotFoundError, NotADirectoryError):
        return ()
    except (OSError, ValueError, TypeError, AttributeError, re.error):
        return (r"(?s).+",)


def _arguments() -> list[str]:
    return [part for argument in sys.argv[1:] for part in argument.split("=", 1)]


def option(name: str) -> str | None:
    arguments = sys.argv[1:] if name in sys.argv else _arguments()
    return arguments[arguments.index(name) + 1] if name in arguments[:-1] else None


def nearest(path: str) -> str:
    """A relative path as it is found from here, or else from a folder above in the repository.

    A project's shared settings name a manifest so, and the host may start in a subfolder.
    """
    found, folder = path, os.getcwd()
    while not os.path.exists(found) and folder != os.path.dirname(folder):
        if os.path.exists(os.path.join(folder, ".git")):
            break
        folder = os.path.dirname(folder)
        found = os.path.join(folder, path)
    return found if os.path.exists(found) else path


def note_failure(error: BaseException) -> None:
    """For `doctor`. Names the kind of failure only, since a message could quote the event."""
    cause = error.strerror if isinstance(error, OSError) else getattr(error, "code", None)
    cause = cause or type(error).__name__
    path = os.path.join(home(), LAST_FAILURE)
    os.write(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), str(cause).encode())
