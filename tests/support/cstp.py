"""A CSTP client."""

from tests.support.product import bearer, token


class Cstp:
    def __init__(self, server, agent="alice", session=None, secret=None):
        self.server, self.secret = server, secret or token("--agent", agent)
        self.headers = bearer(self.secret) | ({"x-session-id": session} if session else {})

    def reply(self, method, **params):
        call = {"jsonrpc": "2.0", "id": 1, "method": f"cstp.{method}", "params": params}
        return self.server.post("/cstp", json=call, headers=self.headers).json()

    def __call__(self, method, **params):
        reply = self.reply(method, **params)
        assert "result" in reply, reply
        return reply["result"]

    def think(self, text, **params):
        return self("recordThought", text=text, **params)

    def check(self, description="act", **facts):
        return self("checkGuardrails", action={"description": description, **facts})

    def decide(self, decision="decided", **params):
        """The stored record, read in a way that leaves no lookup behind."""
        name = self("recordDecision", decision=decision, **params)["id"]
        return self("getDecision", id=name, agentId="reader")["decision"]


def texts(decision):
    return [each["text"] for each in decision.get("deliberation", {}).get("inputs", [])]
