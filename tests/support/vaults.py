"""An agent's vault, through the client."""

from pathlib import Path

from tests.support.product import ask
from thoughtgraph.client import Session


class Vault:
    def __init__(self, agent="bot", session="s", **options):
        self.agent, self.session = agent, Session(agent, session, **options)

    def __call__(self, tool, **arguments):
        return self.session.tool(f"vault_{tool}", **arguments)

    @property
    def root(self):
        return Path(ask("vault", "status", "--agent", self.agent)["path"])

    def fences(self):
        state = self("status")
        return {
            "expectedVaultId": state["vault"],
            "expectedOntologyFingerprint": state["ontologyFingerprint"],
        }

    def target(self, name):
        record = self.session.read(name)
        return {"id": name, "expectedRevision": record["revision"], "expectedHash": record["hash"]}

    def page(self, title, body="", type="note", **more):
        given = {"title": title, "body": body, "type": type, **more}
        return self("write", items=[{"kind": "page", "input": given}])["id"]

    def save(self, name, **changes):
        return self("write", items=[{"kind": "page", "input": self.target(name) | changes}])

    def claim(self, text, **item):
        return self.session.remember(text, attribution="Alex", **item)["id"]

    def change(self, op, name, **more):
        return self(
            "lifecycle", op=op, reason="because", **self.target(name), **self.fences(), **more
        )

    def correct(self, name, text, **more):
        evidence = self.session.read(name, metadataView="full")["metadata"]["evidence"]
        replacement = {
            "kind": "claim", "title": text, "body": text, "claim_kind": "fact",
            "assertion_origin": "source",
            "attribution": "Alex", "evidence": evidence,
        }  # fmt: skip
        return self.change("correct", name, replacement=replacement, **more)

    def current(self):
        return {record["id"] for record in self("find", op="list", limit=100)["records"]}

    def found(self, query, **filters):
        return [hit["id"] for hit in self.session.find(query, **filters)]

    def codes(self):
        return sorted(finding["code"] for finding in self("status", op="findings")["findings"])
