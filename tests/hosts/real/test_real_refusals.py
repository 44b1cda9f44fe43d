"""`connect --enforce` in each real host: the model is never sent a withheld document."""

from pathlib import Path

import pytest

from tests.hosts.real.test_real_hosts import connect, make_project, only_session
from tests.support.product import write

pytestmark = pytest.mark.sqlite_only

UNIT = "  - {id: fraud, path: docs/secret.md, intent: Fraud, audience: [agent], auth_scope: risk,"


def test_a_withheld_document_never_reaches_the_model(host):
    make_project(host)
    write("docs/secret.md", "Hold each ORDER-OVER-900 for review.\n")
    write("knowledge.yaml", f"{Path('knowledge.yaml').read_text()}{UNIT} access: restricted}}\n")
    connect(host, "--enforce", "knowledge.yaml")
    tries = [
        *host.read("docs/secret.md"),
        *host.search("review", "docs"),
        *host.shell("cat docs/secret.md"),
        *host.shell("cd docs && head s*.md"),
    ]
    sent = host.run("Look at the documents", [*tries, *host.read("docs/refunds.md")])
    assert "ORDER-OVER-900" not in sent
    assert "the access gate withholds the unit fraud" in sent
    assert "A refund needs a receipt." in sent
    session = only_session()
    attempts = [each for each in session["activity"] if each["kind"] == "prohibited"]
    assert [each["facts"]["unit"] for each in attempts] == ["fraud"] * 4
    assert [step["status"] for step in session["steps"]] == ["failed"] * 4 + ["ok"]
    read = [each["path"] for step in session["steps"] for each in step["files"]]
    assert [Path(path).name for path in read] == ["refunds.md"]
