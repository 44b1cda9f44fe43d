"""A session, and the steps in it. Recording never raises into the agent and never waits."""

import asyncio
import atexit
import contextlib
import functools
import logging
import os
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from types import TracebackType
from typing import TYPE_CHECKING, Any, Self, overload

import msgspec

from thoughtgraph.client.sender import Sender
from thoughtgraph.client.steps import F, recorded
from thoughtgraph.client.tools import Tools
from thoughtgraph.core.data_folder import data_folder
from thoughtgraph.hook import redaction_patterns
from thoughtgraph.recorder import spool
from thoughtgraph.recorder.outbox import Outbox, Remote, configured
from thoughtgraph.recorder.tool_calls import TITLE_LIMIT, describe, title_of
from thoughtgraph.text.redact import Redactor, identifier

if TYPE_CHECKING:
    from thoughtgraph.context.delivery import Loaded

_log = logging.getLogger("thoughtgraph")
_current: ContextVar["Session | None"] = ContextVar("thoughtgraph_session", default=None)


class Session:
    """One agent on one job. Use it in `with` or `async with`.

    Without `url` it records where the hook does: on the team's server if one is set, and else in
    the local data folder. Leaving the block waits up to `timeout` seconds for what is unsent, which
    then waits on disk for the next session. `dropped` counts the events that were lost or refused.
    `manifest` is for local loading: a server has its own.
    """

    def __init__(
        self,
        agent: str,
        id: str | None = None,
        *,
        title: str | None = None,
        project: str | os.PathLike[str] | None = None,
        url: str | None = None,
        token: str | None = None,
        timeout: float = 2.0,
        manifest: str | os.PathLike[str] | None = None,
    ) -> None:
        self.agent = identifier(agent)
        self.id = identifier(str(id or uuid.uuid4()))
        self._home = data_folder()
        self._redactor = Redactor(redaction_patterns(self._home))
        self._remote = Remote(url, token) if url else _configured(self._home)
        if self._remote is None:
            self._sender = Sender(functools.partial(spool.append, self._home))
        else:
            self._remote.token = token or self._remote.token
            own = self.agent if url or token else ""
            self._sender = Sender(Outbox(self._home, self._remote, own))
        self._tools = Tools(self.agent, self.id, self._home, self._remote, manifest)
        self._timeout = timeout
        self._reported = 0
        self._outer: Session | None = None
        self._last_time, self._clock_lock = 0, threading.Lock()
        self._project: str | None = None
        with self._quietly():
            self._project = self._redactor.text(os.fspath(project or os.getcwd()))
            name = title and self._redactor.preview(title, TITLE_LIMIT)
            self._send("session", {"cwd": self._project, "title": name, "titled_by_user": True})
        atexit.register(self.close)

    @property
    def dropped(self) -> int:
        return self._sender.dropped

    @property
    def last_error(self) -> str | None:
        return self._sender.last_error

    @overload
    def step(self, function: F, /) -> F: ...
    @overload
    def step(self, name: str | None = None) -> Callable[[F], F]: ...
    def step(self, name: object = None) -> object:
        """Decorator: each call is a step in this session. Its result is not recorded."""
        return _decorator(name, self.call)

    @contextlib.contextmanager
    def call(
        self, tool: str, arguments: object = None, *, call_id: str | None = None
    ) -> Iterator[None]:
        """Record the block as one step, which fails if the block raises an exception."""
        call_id, began = identifier(str(call_id or uuid.uuid4())), time.perf_counter()
        body: dict[str, object] = {}
        with self._quietly():
            body["tool"] = self._redactor.preview(tool, TITLE_LIMIT)
            body |= describe(tool, arguments, self._project, self._redactor)
        at = self._send("step", body, call_id)
        # A call that is cancelled or interrupted has no result, and stays unknown.
        status = None
        try:
            yield
            status = "ok"
        except GeneratorExit:
            status = "ok"
            raise
        except Exception:
            status = "failed"
            raise
        finally:
            if status is not None:
                took = round((time.perf_counter() - began) * 1000, 3)
                self._send("step", body | {"status": status, "duration_ms": took}, call_id, at)

    def prompt(self, text: str) -> None:
        """Record the start of what the user asked."""
        with self._quietly():
            self._send("prompt", {"title": title_of(text, self._redactor)})

    def load(self, task: str, **narrowing: Any) -> "Loaded":
        """The documents that the gates select. Unlike recording, this waits, and can raise."""
        from thoughtgraph.context.delivery import Loaded

        return msgspec.convert(self.tool("load_context", task=task, **narrowing), Loaded)

    def query(self, text: str, **options: Any) -> list[dict[str, Any]]:
        """Earlier decisions like this one."""
        return list(self.tool("query_decisions", query=text, **options)["decisions"])

    def check(self, description: str, **facts: Any) -> dict[str, Any]:
        """Check an action against the guardrails. The result's `allowed` is the answer."""
        return dict(self.tool("check_action", description=description, **facts))

    def think(self, text: str, **options: Any) -> None:
        """Note a thought for the next decision."""
        self.tool("record_thought", text=text, **options)

    def decide(self, decision: str, **fields: Any) -> dict[str, Any]:
        """Record a decision, with all that this session has asked and thought since its last."""
        return dict(self.tool("log_decision", decision=decision, **fields))

    def remember(
        self, text: str, *, attribution: str, excerpt: str | None = None, **item: Any
    ) -> dict[str, Any]:
        """Save one claim in the vault.

        `excerpt` is its evidence, if that is not the text itself.
        """
        items = [{"text": text, **item}]
        return dict(
            self.tool(
                "vault_remember", attribution=attribution, excerpt=excerpt or text, items=items
            )["items"][0]
        )

    def find(self, query: str, **filters: Any) -> list[dict[str, Any]]:
        """Search the vault."""
        return list(self.tool("vault_find", query=query, **filters)["hits"])

    def read(self, record: str, **options: Any) -> dict[str, Any] | None:
        found: dict[str, Any] | None = self.tool("vault_read", id=record, **options)["record"]
        return found

    def tool(self, name: str, /, **arguments: Any) -> Any:
        """Call any of the MCP tools as a step of this session. Raises ThoughtgraphError."""
        call_id = str(uuid.uuid4())
        with self.call(name, arguments, call_id=call_id):
            return self._tools.call(name, arguments, call_id)

    def flush(self, timeout: float | None = None) -> bool:
        """Wait for what is unsent, and say whether all of it went."""
        return self._sender.flush(self._timeout if timeout is None else timeout)

    def close(self) -> None:
        atexit.unregister(self.close)
        self.flush()
        self._sender.abandon()
        self._tools.close()
        if self.dropped > self._reported:
            self._reported = self.dropped
            _log.warning("thoughtgraph dropped %d events: %s", self.dropped, self.last_error)

    def __enter__(self) -> Self:
        self._outer = _current.get()
        _current.set(self)
        return self

    def __exit__(self, kind: object, error: object, traceback: TracebackType | None) -> None:
        _current.set(self._outer)
        self.close()

    async def __aenter__(self) -> Self:
        return self.__enter__()

    async def __aexit__(self, kind: object, error: object, traceback: TracebackType | None) -> None:
        _current.set(self._outer)
        await asyncio.to_thread(self.close)

    def _send(
        self, kind: str, body: dict[str, object], call_id: str | None = None, at: int = 0
    ) -> int:
        at = at or self._now()
        key = f"{call_id} {body.get('status')}" if call_id else os.urandom(12).hex()
        with self._quietly():
            self._sender.put({
                "kind": kind, "at": at, "source": "client", "key": key, "agent": self.agent,
                "session": self.id, "call_id": call_id, "body": body,
            })  # fmt: skip
        return at

    def _now(self) -> int:
        """Never the same twice and never earlier, so that steps keep their order."""
        with self._clock_lock:
            self._last_time = max(time.time_ns() // 1000, self._last_time + 1)
            return self._last_time

    @contextlib.contextmanager
    def _quietly(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self._sender.drop(1, f"an event could not be made: {type(error).__name__}")


def _configured(home: str) -> Remote | None:
    try:
        return configured(home)
    except (OSError, ValueError) as error:
        _log.warning("thoughtgraph is recording locally: %s", error)
        return None


def current_session() -> Session | None:
    """The session whose `with` block this thread or task is in."""
    return _current.get()


@overload
def step(function: F, /) -> F: ...
@overload
def step(name: str | None = None) -> Callable[[F], F]: ...
def step(name: object = None) -> object:
    """Decorator: each call is a step in the current session. Outside one, nothing is recorded."""
    return _decorator(name, _call_in_current)


def _call_in_current(tool: str, arguments: object) -> contextlib.AbstractContextManager[None]:
    session = _current.get()
    return session.call(tool, arguments) if session else contextlib.nullcontext()


def _decorator(
    given: object, record: Callable[..., contextlib.AbstractContextManager[None]]
) -> object:
    if callable(given):
        return recorded(given, None, record)
    return lambda function: recorded(function, str(given) if given else None, record)
