"""Finds the server of this data folder, starting one if need be, and makes a sign-in link."""

import http.client
import json
import sys
import time
from typing import NamedTuple
from urllib.parse import quote, urlsplit

from thoughtgraph.access.sign_in import link_code
from thoughtgraph.app.services import ADDRESS_FILE, Services
from thoughtgraph.core.platform import start_detached
from thoughtgraph.errors import StorageError

LOG_FILE = "server.log"
_START_SECONDS = 60


class Opened(NamedTuple):
    """The link that signs in to the inspector."""

    url: str
    # The server's process id, if a server had to be started.
    pid: int | None


def sign_in_link(services: Services, address: str, page: str = "/") -> str:
    root = (services.settings.config.server.public_url or address).rstrip("/")
    link = f"{root}/sign-in?code={link_code(services.tokens, services.clock())}"
    return link if page == "/" else f"{link}&next={quote(page, safe='/')}"


def open_inspector(services: Services, page: str, port: int) -> Opened:
    if address := _running(services):
        return Opened(sign_in_link(services, address, page), None)
    services.ledger.length()  # Makes the folder, and fails here if it cannot be read.
    log = services.settings.home / LOG_FILE
    with open(log, "wb") as output:
        command = [sys.executable, "-P", "-m", "thoughtgraph", "serve", "--port", str(port)]
        server = start_detached(command, output)
    deadline = time.monotonic() + _START_SECONDS
    while server.poll() is None and time.monotonic() < deadline:
        if address := _running(services):
            return Opened(sign_in_link(services, address, page), server.pid)
        time.sleep(0.05)
    server.kill()
    said = log.read_text(errors="replace").strip().splitlines()[-2:]
    raise StorageError("serve.failed", f"the server did not start: {' '.join(said)}")


def _running(services: Services) -> str | None:
    """Another program, or another data folder's server, may since have taken the port."""
    try:
        address = (services.settings.home / ADDRESS_FILE).read_text(encoding="utf-8").strip()
        connection = http.client.HTTPConnection(urlsplit(address).netloc, timeout=5)
        connection.request("GET", "/version")
        about = json.loads(connection.getresponse().read(10_000))
        connection.close()
    except (OSError, ValueError, http.client.HTTPException):
        return None
    return (
        address if isinstance(about, dict) and about.get("folder") == services.folder_id else None
    )
