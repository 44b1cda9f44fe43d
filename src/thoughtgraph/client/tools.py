"""Calls the tools for a session: in this process, or on a server."""

import http.client
import json
import os
import threading
from pathlib import Path
from typing import TYPE_CHECKING, Any

from thoughtgraph import errors
from thoughtgraph.recorder.outbox import Remote

if TYPE_CHECKING:
    from thoughtgraph.app.services import Services

_ERRORS = {401: errors.UnauthenticatedError, 403: errors.ForbiddenError, 413: errors.TooLargeError}


class Tools:
    """Runs the MCP tools for one session, on the local data folder or on a server."""

    def __init__(
        self,
        agent: str,
        session: str,
        home: str,
        remote: Remote | None,
        manifest: str | os.PathLike[str] | None,
    ) -> None:
        self._agent, self._session, self._home, self._remote = agent, session, home, remote
        self._manifests = (os.path.abspath(manifest),) if manifest else None
        self._services: Services | None = None
        self._opening = threading.Lock()

    def call(self, name: str, arguments: dict[str, Any], call_id: str) -> Any:
        if self._remote is not None:
            return self._post(self._remote, name, arguments, call_id)
        # Imported now, so that an agent which only records does not pay for it.
        from thoughtgraph.access import Caller
        from thoughtgraph.mcp.groups import GROUPS, tool_named

        caller = Caller(self._agent, "client", self._session, "named", call_id, os.getcwd())
        plain = json.loads(json.dumps(arguments, default=str))
        return tool_named(name, GROUPS).call(self._open(), caller, plain)

    def close(self) -> None:
        if self._services is not None:
            self._services.close()

    def _open(self) -> "Services":
        from thoughtgraph.app.services import Services
        from thoughtgraph.core.settings import Limits, load_settings

        with self._opening:
            if self._services is None:
                self._services = Services(load_settings(Path(self._home)))
                self._services.flags = Limits(manifests=self._manifests)
            return self._services

    def _post(self, remote: Remote, name: str, arguments: dict[str, Any], call_id: str) -> Any:
        headers = {"X-Session-Id": self._session, "X-Call-Id": call_id}
        try:
            status, body = remote.post(f"/v1/tools/{name}", arguments, **headers)
            reply = json.loads(body)
        except (OSError, ValueError, http.client.HTTPException) as error:
            raise errors.StorageError(
                "client.unreachable", f"no answer from the server: {error}"
            ) from None
        if status == 200:
            return reply
        kind = errors.StorageError if status >= 500 else _ERRORS.get(status, errors.InputError)
        raise kind(reply.get("error", "client.refused"), reply.get("message", f"status {status}"))
