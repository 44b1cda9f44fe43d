"""Writes of every sort, each with a key, and a count of what the ledger has of them."""

import itertools
import threading
import uuid
from collections import Counter

import httpx

from tests.support.product import ask, bearer, sql, token, tool_event

AT = 1_783_000_000_000_000


def parcel(session, call_id, **more):
    body = {"tool": "Bash", "command": f"echo {call_id}", "status": "ok"}
    named = {"key": call_id, "session": session, "call_id": call_id}
    return {"kind": "step", "at": AT, "source": "client", "body": body} | named | more


def spans(attributes, number=1, **more):
    pairs = {"gen_ai.operation.name": "execute_tool", **attributes}
    listed = [{"key": key, "value": {"stringValue": value}} for key, value in pairs.items()]
    span = {"traceId": "a" * 32, "spanId": f"{number:016x}", "attributes": listed, **more}
    return {"resourceSpans": [{"scopeSpans": [{"spans": [span]}]}]}


def harness_trace(session, task):
    return {"session_id": session, "ts": "2026-07-06T09:15:02.605Z", "task": task, "units": []}


def _events(n):
    return "/v1/events", [
        parcel("load", f"events-{n}"),
        *(parcel("load", f"{n}.{i}") for i in range(9)),
    ]


def _span(n):
    return "/v1/traces", spans({"session.id": "load", "gen_ai.tool.call.id": f"span-{n}"}, n)


def _hook(n):
    return "/hook", tool_event("load", f"hook-{n}")


def _trace(n):
    return "/trace", harness_trace("load", f"trace-{n}")


def _decision(n):
    params = {"decision": f"decision-{n}", "requestId": f"request-{n}"}
    return "/cstp", {"jsonrpc": "2.0", "id": 1, "method": "cstp.recordDecision", "params": params}


def _claim(n):
    given = {"attribution": "Alex", "excerpt": f"claim-{n}", "items": [{"text": f"claim-{n}"}]}
    return "/v1/tools/vault_remember", given | {"requestId": str(uuid.UUID(int=n))}


WRITES = {
    "events": _events, "span": _span, "hook": _hook, "trace": _trace, "decision": _decision,
    "claim": _claim,
}  # fmt: skip


class Load:
    """A write is repeated until it is acknowledged, and never after: a lost one stays lost."""

    def __init__(self, url):
        self.url, self.acknowledged, self.failures, self.unexpected = url, [], 0, []
        self._headers = bearer(token("--agent", "bot")) | {"x-session-id": "load"}
        self._stop = threading.Event()
        self._threads = [threading.Thread(target=self._run, args=(s,), daemon=True) for s in WRITES]

    def __enter__(self):
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, failure, *_):
        """Each sort finishes the write that it has begun."""
        self._stop.set()
        for thread in self._threads:
            thread.join(0 if failure else 120)

    def _run(self, sort):
        with httpx.Client(trust_env=False, timeout=60, headers=self._headers) as http:
            for number in itertools.count(1):
                while not self._send(http, *WRITES[sort](number)):
                    self.failures += 1
                    threading.Event().wait(0.05)
                self.acknowledged.append(f"{sort}-{number}")
                if self._stop.wait(0.01):
                    return

    def _send(self, http, route, content):
        try:
            reply = http.post(self.url + route, json=content)
        except httpx.TransportError:
            return False
        answer = reply.json() if "json" in reply.headers.get("content-type", "") else {}
        if reply.status_code == 503 or "StorageError" in str(answer.get("error")):
            return False
        if not reply.is_success or "error" in answer:
            self.unexpected.append((route, reply.status_code, reply.text))
        return answer.get("state") != "accepted"

    def check(self):
        assert self.unexpected == []
        assert {name.partition("-")[0] for name in self.acknowledged} == set(WRITES)
        found = stored()
        assert found == Counter(self.acknowledged)
        batched = sql("SELECT count(*) FROM events WHERE source = 'client' AND kind = 'step'")
        assert batched == [(10 * sum(name.startswith("events") for name in found),)]


def stored():
    """After a check of the chain. Steps are counted as events, since entries merge repeats."""
    assert ask("verify")["ok"]
    names = sql("SELECT call_id FROM events WHERE kind IN ('step', 'span')")
    names += sql("SELECT text FROM entries WHERE kind IN ('trace', 'decision')")
    claims = [record["title"] for record in ask("vault", "list", "--agent", "bot")]
    return Counter([name for (name,) in names if "-" in name] + claims)
