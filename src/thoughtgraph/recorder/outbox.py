"""Where events wait for a team's server, and how they get there. Standard library only.

A file is removed only after the server has answered for all of it. Every event has a key, so
sending one twice, or from two processes at once, stores it once.
"""

import contextlib
import json
import os
import sys
import time
import zlib

from thoughtgraph.core import platform
from thoughtgraph.core.data_folder import make_private_folder
from thoughtgraph.errors import InputError
from thoughtgraph.recorder import spool

FOLDER = "outbox"
REMOTE_FILE = "remote.json"
SET_ASIDE = "refused.txt"

_BATCH_BYTES = 512 * 1024
# Seconds before each attempt of a hook's sender. After the last, the next hook starts another.
_PAUSES = (0, 0.5, 1, 2, 4, 8, 15)
# The refusals that are about an event. Any other is about the server or the token, and can pass.
_FINAL = ("events.", "access.foreign-session", "http.too-large")


class Remote:
    """A team's server: its address, and the token to show it."""

    def __init__(self, url: str, token: str | None) -> None:
        self.url = (url if "://" in url else f"http://{url}").strip().rstrip("/")
        self.token = token

    def check(self) -> None:
        from urllib.parse import urlsplit

        with contextlib.suppress(ValueError):
            url = urlsplit(self.url)
            plain = not (url.query or url.username) and url.port != 0
            if url.scheme in ("http", "https") and url.hostname and plain:
                return
        remedy = "Write it as https://HOST[:PORT][/PATH], with no password or query."
        raise InputError("remote.bad-url", "the server's address cannot be used", remedy)

    def post(self, route: str, content: object, **headers: str) -> tuple[int, bytes]:
        return self.send(route, json.dumps(content, default=str).encode(), headers)

    def send(self, route: str, content: bytes, headers: dict[str, str]) -> tuple[int, bytes]:
        """The status and the body of the answer. No redirect is followed."""
        import urllib.error
        import urllib.request
        from urllib.parse import urlsplit

        self.check()
        opener = urllib.request.OpenerDirector()
        opener.add_handler(urllib.request.HTTPHandler())
        opener.add_handler(urllib.request.UnknownHandler())
        if urlsplit(self.url).scheme == "https":
            opener.add_handler(urllib.request.HTTPSHandler())
        if not _is_local(urlsplit(self.url).hostname):
            opener.add_handler(urllib.request.ProxyHandler())
        usual = {"Content-Type": "application/json"}
        if self.token:
            usual["Authorization"] = f"Bearer {''.join(self.token.split())}"
        # The library sends a header as Latin-1, and the server reads UTF-8.
        sent = {name: value.encode().decode("latin-1") for name, value in (usual | headers).items()}
        request = urllib.request.Request(self.url + route, content, sent)
        try:
            with opener.open(request, timeout=10) as reply:
                return reply.status, reply.read()
        except urllib.error.URLError as error:
            raise (error.reason if isinstance(error.reason, OSError) else error) from None


def _is_local(host: str | None) -> bool:
    """A server on this machine is never reached through the environment's proxy."""
    import ipaddress

    try:
        address = ipaddress.ip_address(host or "")
    except ValueError:
        return f".{host}".endswith(".localhost")
    return address.is_loopback or address.is_unspecified


def configured(home: str) -> Remote | None:
    """The team's server, from the environment or else as `connect --server` stored it."""
    url, token = (os.environ.get(f"THOUGHTGRAPH_{name}") for name in ("URL", "TOKEN"))
    try:
        with open(os.path.join(home, REMOTE_FILE), "rb") as file:
            saved = json.load(file)
        stored = Remote(str(saved["url"]), saved.get("token"))
    except (FileNotFoundError, NotADirectoryError):
        return Remote(url, token) if url else None
    except (ValueError, TypeError, KeyError):
        message = f"{os.path.join(home, REMOTE_FILE)} cannot be read"
        raise InputError("remote.damaged", message, "Delete it, and connect again.") from None
    remote = Remote(url or stored.url, token)
    # The stored token goes to no other server than its own.
    remote.token = token or (stored.token if remote.url == stored.url else None)
    return remote


class Outbox:
    """The events that wait for one server."""

    def __init__(self, home: str, remote: Remote, sender: str = "") -> None:
        """`sender` names a client with a token of its own, whose events wait separately."""
        self.remote, self._home = remote, home
        name = zlib.crc32(f"{remote.url} {sender}".encode())
        self.folder = os.path.join(home, FOLDER, f"{name:08x}")
        self.set_aside = os.path.join(self.folder, SET_ASIDE)
        self._lock_file = os.path.join(self.folder, "lock")
        self.sent = self.refused = 0
        self.last_refusal: str | None = None

    def put(self, events: list[dict[str, object]], *, sync: bool = False) -> None:
        if not os.path.isdir(self.folder):
            make_private_folder(self._home)
        spool.append(self.folder, events, sync=sync)

    def waiting(self) -> list[str]:
        """The files of events that are not delivered yet, oldest first."""
        folder = os.path.join(self.folder, spool.FOLDER)
        try:
            names = sorted(os.listdir(folder))
        except OSError:
            return []
        return [os.path.join(folder, name) for name in names if name.endswith(spool.SUFFIX)]

    def deliver(self) -> None:
        """Raises ConnectionError, and keeps what is unsent."""
        while waiting := self.waiting():
            # Another process may have finished with it.
            with contextlib.suppress(FileNotFoundError):
                path = waiting[0]
                if os.path.basename(path) == spool.CURRENT:
                    os.rename(path, os.path.join(os.path.dirname(path), spool.new_name()))
                    continue
                with open(path, "rb") as file:
                    while lines := file.readlines(_BATCH_BYTES):
                        # An unfinished line is being written, and its writer will write it again.
                        self.send([line for line in lines if line.strip() and line[-1:] == b"\n"])
                os.unlink(path)

    def send(self, lines: list[bytes]) -> None:
        """An event that the server will never take is set aside, and holds up no other."""
        import http.client

        if not lines:
            return
        try:
            status, body = self.remote.send("/v1/events", b"[" + b",".join(lines) + b"]", {})
        except (OSError, http.client.HTTPException) as error:
            raise ConnectionError(f"no answer from {self.remote.url}: {error}") from None
        if status == 204:
            self.sent += len(lines)
            return
        code, message = _reason(body)
        cause = f"{self.remote.url} answered {status}: {message}"
        if status != 413 and not code.startswith(_FINAL):
            raise ConnectionError(cause)
        if len(lines) > 1:
            self.send(lines[: len(lines) // 2])
            self.send(lines[len(lines) // 2 :])
            return
        make_private_folder(self._home)
        make_private_folder(self.folder)
        with open(self.set_aside, "ab") as file:
            file.write(lines[0].rstrip() + b"\n")
        self.refused, self.last_refusal = self.refused + 1, cause

    def deliver_detached(self) -> None:
        """Returns at once. Only for a process that has no threads."""
        if not platform.FORKS_SAFELY:
            with open(self._lock_file, "ab") as lock:
                unattended = platform.try_lock(lock.fileno())
            if unattended:
                platform.start_detached([sys.executable, "-P", "-m", __name__, self._home])
        elif os.fork() == 0:
            try:
                # The agent waits for as long as anyone holds its pipes.
                os.setsid()
                for descriptor in (0, 1, 2):
                    os.dup2(os.open(os.devnull, os.O_RDWR), descriptor)
                os.closerange(3, 1024)
                self.deliver_patiently()
            finally:
                os._exit(0)

    def deliver_patiently(self) -> None:
        """One process sends at a time. It looks again after letting go, for what came meanwhile."""
        while self.waiting():
            with open(self._lock_file, "ab") as lock:
                if not platform.try_lock(lock.fileno()):
                    return
                for pause in _PAUSES:
                    time.sleep(pause)
                    with contextlib.suppress(ConnectionError):
                        self.deliver()
                        break
                else:
                    return


def _reason(body: bytes) -> tuple[str, str]:
    try:
        reply = json.loads(body)
        return str(reply["error"]), str(reply["message"])
    except (ValueError, TypeError, KeyError):
        return "", body[:200].decode(errors="replace")


# The hook's sender, on systems where the hook cannot fork.
if __name__ == "__main__" and (server := configured(sys.argv[1])):
    Outbox(sys.argv[1], server).deliver_patiently()
