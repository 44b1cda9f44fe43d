import base64
import json
import shlex
from pathlib import Path

import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from tests.support.product import ask, outcomes, refusal, run, write
from thoughtgraph.client import Session
from thoughtgraph.errors import InputError
from thoughtgraph.manifest import parse_manifest


def test_a_draft_from_a_folder_validates_and_plans():
    write(
        "docs/deploy.md", '---\ntitle: "Deploying: a guide"\n---\n```\n# code\n```\nShip it. More.'
    )
    write("docs/deploy.rst", "Rollbacks\r\n=========\r\n\r\nUndo a release.".encode("utf-16"))
    write("no.md", '# 退款 "政策" \x85\n')
    write("node_modules/x/README.md", "# Not ours")
    assert "Deploying: a guide: Ship it." in run("init", "--dry-run").out
    assert ask("init")["units"] == 3
    assert ask("validate")["findings"] == []
    assert ask("plan", "undo the release")["units"][0]["path"] == "docs/deploy.rst"
    assert "--force" in refusal("init")


def test_a_draft_from_llms_txt_takes_the_links_that_are_files_here():
    write("docs/api.md", "text")
    write(
        "llms.txt",
        "# Shop\n\n## Docs\n- [API](https://shop.example/v2/docs/api): Endpoints\n"
        "- [Blog](https://shop.example/blog)\n- [Escape](../../etc/hosts)\n",
    )
    assert len(ask("init", "llms.txt")["skipped"]) == 2
    assert outcomes(ask("plan", "endpoints")) == {"docs-api": None}


def test_validate_locates_each_finding():
    write("a.md", "")
    write(
        "knowledge.yaml",
        """\
project: p
units:
  - id: a
    path: ../a.md
    intent: refunds
    trigers: restricted
    not_for: [refund]
  - id: b
    path: a.md
    temporal: {valid_from: 2026-02-01, valid_until: 2026-01-01, superseded_by: c}
    kind: skill
    load_eligible: true
manifests:
  - {id: hr, url: "http://hr"}
""",
    )
    found = [(f["line"], f["level"], f["message"]) for f in ask("validate", status=1)["findings"]]
    for line, level, words in [
        (1, "warning", "no version"), (4, "error", "unsafe path"), (6, "warning", "mean triggers"),
        (7, "warning", "never be selected"), (8, "error", "no intent"), (8, "error", "not a unit"),
        (10, "error", "never be selected"), (8, "error", "allows no tool"),
        (14, "warning", "https"),
    ]:  # fmt: skip
        assert any(each[:2] == (line, level) and words in each[2] for each in found), words
    write("knowledge.yaml", "units:\n- {id: a, access: secret}\n- {id: b, deprecated: maybe}")
    assert [f["line"] for f in ask("validate", status=1)["findings"]] == [2, 3]


def test_every_conformance_file_gets_a_report(corpus):
    for path in (corpus / "kcp/upstream/conformance").glob("*.yaml"):
        report = json.loads(run("validate", path, "--json").out)
        assert report["ok"] == all(found["level"] == "warning" for found in report["findings"])


@pytest.mark.parametrize("form", ["hex", "base64", "envelope"])
def test_a_signed_manifest_loads_until_a_byte_changes(form):
    key = Ed25519PrivateKey.generate()
    pem = key.public_key().public_bytes(
        serialization.Encoding.PEM, serialization.PublicFormat.SubjectPublicKeyInfo
    )
    declared = "" if form == "envelope" else f", public_key: {write('key.pem', pem)}"
    text = (
        f"signing: {{scheme: ed25519, signature: k.sig{declared}}}\nunits:"
        f" [{{id: refund, path: k.sig}}]\n"
    )
    signature = key.sign(text.encode())
    encoded = signature.hex() if form == "hex" else base64.b64encode(signature).decode()
    envelope = json.dumps({"algorithm": "EdDSA", "signature": encoded, "public_key": pem.decode()})
    write("k.sig", envelope if form == "envelope" else encoded)
    write("knowledge.yaml", text.rstrip())
    assert ask("plan", "refund", "--require-signature")["signature"].startswith("verified")
    stranger = Ed25519PrivateKey.generate().public_key().public_bytes_raw().hex()
    assert "signature invalid" in refusal("plan", "refund", "--trust-key", stranger)

    write("knowledge.yaml", text + "# edited\n")
    assert "signature invalid" in refusal("plan", "refund")
    with Session("bot") as session, pytest.raises(InputError, match="signature invalid"):
        session.load("refund")
    Path("k.sig").unlink()
    assert ask("plan", "refund")["signature"].startswith("unverifiable")
    assert "required" in refusal("plan", "refund", "--require-signature")


def test_init_leaves_out_what_the_host_loads_and_boilerplate_and_says_so():
    names = ["CLAUDE.md", "sub/AGENTS.md", "LICENSE.txt", "CHANGELOG.md", "CODE_OF_CONDUCT.md"]
    for name in [*names, "agents.md", "history.md"]:
        write(name, "# Words")
    drafted = ask("init")
    assert drafted["units"] == 2
    assert sorted(line.partition(":")[0] for line in drafted["skipped"]) == sorted(names)


def test_triggers_are_the_words_that_set_a_document_apart():
    write("a.md", "# Shop refunds\n\nShop refunds.\n\n## How to use it\n\nx\n\n## Step 2\n\ny")
    for name in "bcdefg":
        write(f"{name}.md", "# Shop\n\nThe shop.")
    ask("init")
    assert parse_manifest(Path("knowledge.yaml").read_text()).units[0].triggers == ("refunds",)


@pytest.mark.parametrize("folder", [".", "docs", "my notes/deep"])
def test_what_init_suggests_works_from_the_same_folder(folder):
    write(f"{folder}/refunds.md", "# Refunds")
    for line in run("init", folder).out.splitlines()[1:]:
        result = run(*shlex.split(line.replace("YOUR TASK", "refunds"))[1:])
        assert result.status == 0, result.err
        assert "plan" not in line or "1 selected" in result.out


def test_every_link_of_an_llms_txt_is_taken_or_named():
    lines = {
        "bold": "- **[B](d/bold.md)**: in bold",
        "label": "- Guide: [L](d/label.md)",
        "num": "1) [N](d/num.md)",
        "titled": '[T](d/titled.md "A title")',
        "p(1)": "\n\n      - [P](d/p(1).md)",
        "my doc": "- [S](d/my doc.md#top)",
        "ref": "\n[R][r]\n\n[r]: d/ref.md\n",
    }
    for name in lines:
        write(f"d/{name}.md", "text")
    write("llms.txt", "\n".join([*lines.values(), "- [Cut](d/cut.md", "- [Bad](http://[x/y)"]))
    drafted = ask("init", "llms.txt")
    units = parse_manifest(Path("knowledge.yaml").read_text()).units
    assert [unit.path for unit in units] == [f"d/{name}.md" for name in lines]
    assert (units[0].intent, len(drafted["skipped"])) == ("B: in bold", 2)


@pytest.mark.parametrize("piece", ["\n", "<!--", "```\n", "[", "<", "a_", "aB", " ", "=\n"])
def test_init_finishes_on_a_long_run_of_one_mark(piece):
    write("odd.md", "x" + piece * 100_000)
    write("llms.txt", "[Odd](odd.md)\n" + "\n" * 100_000 + "x")
    assert ask("init", "llms.txt")["units"] == 1
