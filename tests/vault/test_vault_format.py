import os
import shutil
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.product import ask, refusal, run, write
from tests.support.vaults import Vault
from thoughtgraph.errors import InputError
from thoughtgraph.vault.format.evidence import descriptor_of
from thoughtgraph.vault.format.frontmatter import RecordError, compose, edited, split
from thoughtgraph.vault.format.records import hash_of, parse_record
from thoughtgraph.vault.format.schema import Citation

TRANSCRIPT = "0bd49d2343f5353db59f06782830d200a65ffba912c03a247fff60521b179abf"


def snapshot(folder):
    return {
        path.relative_to(folder): path.read_bytes()
        for path in Path(folder).rglob("*")
        if path.is_file()
    }


@pytest.fixture
def sample(corpus):
    ask("vault", "import", corpus / "vault/sample-vault", "--agent", "bot")
    return Vault()


def test_the_sample_vault_is_read_as_its_format_says(corpus, sample):
    source = corpus / "vault/sample-vault"
    assert sorted(record["kind"] for record in ask("vault", "list")) == [
        "claim",
        *["page"] * 4,
        *["relationship"] * 2,
    ]
    assert ask("vault", "check")["findings"] == []
    assert [
        c["verified"] for name in sample.current() for c in sample("read", id=name)["evidence"]
    ] == [True] * 4
    assert (
        hash_of((source / "claims/pilot-decision.md").read_text())
        == "1361456a8b5736131dac3e58ff6b5221e3bcecf7cdd83401861419d63db9ba60"
    )
    assert (
        descriptor_of(Citation("artifacts/planning-meeting.txt", TRANSCRIPT))[0]
        == "31c9f2fb4829432fe9d11c50bf93e7f29625bf75287087b89af8db27383b6436"
    )
    in_order = ["sample_claim_pilot", "sample_project_garden", "sample_meeting_planning"]
    assert sample.found("pilot") == sample.found("pilots") == in_order
    assert sample.found("Volunteer") == ["sample_person_alex"]
    assert snapshot(sample.root) == {
        path: content.replace(b"visibility: sample", b"visibility: private")
        for path, content in snapshot(source).items()
    }
    assert ask("vault", "import", source)["records"] == 0
    shutil.copy(corpus / "vault/ontologies/knowledge-default.yaml", sample.root / "ontology.yaml")
    assert (
        sample("status")["ontologyFingerprint"]
        == "5bf32c5f3ea6eb1a64a113d84a59643f874533d2b999911cb3e33204c67ec4e9"
    )


@pytest.mark.parametrize(
    ("withdrawn", "hidden"),
    [
        ("sample_org_harbor", {"sample_rel_supports"}),
        (
            "sample_claim_pilot",
            {
                "sample_project_garden",
                "sample_meeting_planning",
                "sample_rel_supports",
                "sample_rel_leads",
            },
        ),
    ],
)
def test_a_withdrawal_hides_its_dependents_as_its_dry_run_said(sample, withdrawn, hidden):
    before = sample.current()
    preview = sample.change("withdraw", withdrawn, dryRun=True)
    assert ({item["id"] for item in preview["impact"]["items"]}, sample.current()) == (
        hidden,
        before,
    )
    file = sample.root / sample.session.read(withdrawn)["path"]
    active = file.read_bytes()
    sample.change("withdraw", withdrawn)
    file.write_bytes(active)
    assert before - sample.current() == hidden | {withdrawn}


def test_one_broken_file_is_a_located_finding_and_nothing_more(sample, tmp_path):
    root, good = sample.root, (sample.root / "companies/harbor-collective.md").read_text()
    write(root / "notes/yaml.md", good.replace("title: ", "title: [").replace("harbor", "yaml"))
    write(root / "notes/alias.md", "---\na: &x 1\nb: *x\n---\n")
    write(root / "notes/latin.md", b"caf\xe9")
    write(
        root / "notes/foreign.md",
        good.replace("private", "sample").replace("org_harbor", "foreign"),
    )
    os.symlink(write(tmp_path / "outside.md", good), root / "notes/link.md")
    os.mkfifo(root / "notes/pipe.md")
    findings = {
        f["path"]: (f["code"], f["line"]) for f in ask("vault", "check", status=1)["findings"]
    }
    assert findings["notes/alias.md"] == ("invalid-record", 3)
    assert [code for code, _ in findings.values()].count("unsafe-path") == 2
    assert (len(findings), len(sample.current())) == (6, 7)

    shutil.rmtree(root / "notes")
    write(root / "companies/copy.md", good)
    assert sample.session.read("sample_org_harbor") is None
    assert {"duplicate-id", "broken-reference"} <= set(sample.codes())
    (root / "companies/copy.md").unlink()
    write(root / "artifacts/planning-meeting.txt", "tampered")
    (citation,) = sample("read", id="sample_claim_pilot")["evidence"]
    assert (citation["verified"], "excerpt" in citation, len(sample.current())) == (False, False, 2)


def test_an_edit_keeps_unknown_keys_comments_and_line_ends(sample):
    file = sample.root / "people/alex-rivera.md"
    text = (
        file.read_text()
        .replace("kind: page", "# mine\nkind: page")
        .replace("revision: 1", "revision: 1  # counted")
    )
    file.write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    receipt = sample.save("sample_person_alex", tags=["no", "1e3"], body="New\nbody\n")
    saved = file.read_bytes().decode()
    assert receipt["revision"] == 3
    assert saved.count("\n") == saved.count("\r\n")
    assert all(
        part in saved for part in ("# mine\r\nkind", "revision: 3  # counted", "custom_note")
    )
    assert split(saved)[0]["tags"] == ["no", "1e3"]


def test_links_resolve_by_path_id_or_name_and_are_never_guessed():
    vault = Vault()
    one = vault.page("Café Plan", aliases=["CP"])
    vault.page("Left", aliases=["Twin"])
    vault.page("Right", aliases=["twin"])
    for body in ("[[notes/café-plan]]", f"[[{one}|x]]", "[[cp#part]]", "[x](caf%C3%A9-plan.md)"):
        vault.page("Linker", body)
    vault.page(
        "Other",
        "`[[CP]]` ![[CP]]\n```\n[[CP]]\n```\n[[Twin]] [[Nobody]] [[../../x]]"
        " [site](https://a.example/x.md)",
    )
    assert vault("connections", id=one, direction="backlinks")["total"] == 5
    assert vault.codes() == ["ambiguous-link", "missing-link", "missing-link"]


def test_a_vocabulary_extends_the_default_or_fails_without_a_fallback():
    vault = Vault()
    vault.page("Plain")
    extension = """\
format: knowledge-ontology-v1
name: ours
version: 1.0.0
description: d
extends: knowledge-default
definitions:
  - {name: pet, label: Pet, description: d, kind: page, primitive: entity, directory: pets/,
     fields: [{name: legs, label: Legs, type: number, required: true}]}
"""
    write(vault.root / "ontology.yaml", extension)
    for fields in ({}, {"legs": "four"}):
        with pytest.raises(InputError, match="legs"):
            vault.page("Rex", type="pet", fields=fields)
    assert (
        vault.session.read(vault.page("Rex", type="pet", fields={"legs": 4}))["path"]
        == "pets/rex.md"
    )
    write(vault.root / "ontology.yaml", extension.replace("knowledge-default", "absent"))
    assert (vault("status")["ontologyAvailable"], vault.current()) == (False, set())


def test_a_folder_of_plain_notes_becomes_pages_and_comes_out_again():
    write(
        "notes/Daily/2026-01-02.md",
        "---\ntags: a, b\nkind: diary\nid: 7\n# why\nmood: fine\n---\n"
        "See [[Ideas]]. 退款政策について",
    )
    write("notes/Ideas.md", "# Big ideas\r\n\r\nNaïve piloting".encode("utf-16"))
    write("notes/README.md", "---\nnot: [yaml\n---\nAbout")
    write("notes/.obsidian/x.md", "")
    before = snapshot("notes")
    assert ask("vault", "import", "notes")["records"] == 3
    assert snapshot("notes") == before
    for query, title in (
        ("naive pilot", "Big ideas"),
        ("退款", "2026-01-02"),
        ("b", "2026-01-02"),
        ("about", "Readme"),
    ):
        assert [hit["title"] for hit in ask("vault", "search", query)] == [title]
    assert "mood: fine" in run("vault", "show", "2026-01-02").out
    assert ask("vault", "check")["ok"]
    ask("vault", "export", "out")
    assert snapshot("out") == snapshot(ask("vault", "status")["path"])
    assert "not empty" in refusal("vault", "export", "out")


@pytest.mark.parametrize(
    ("text", "title", "tags", "body"),
    [
        ("---\rtitle: Old Mac\rtags: [a]\r---\rbody", "Old Mac", ["a"], "body"),
        ("---\ntags: '#a #b'\nsource_event: yes\n---\nbody", "n", ["a", "b"], "body"),
        ("---\ntag: a\ntitle: [x]\nrecall: mine\n---\nbody", "n", ["a"], "body"),
        ("---\n---\nbody", "n", None, "body"),
        ("---\ntitle: 1984\n---\nformat: knowledge-record-v1", "1984", None, "format: know"),
        ("", "n", None, ""),
    ],
)
def test_a_note_becomes_a_sound_page_however_it_was_saved(text, title, tags, body):
    report = ask("vault", "import", write("notes/any/n.md", text).parent.parent)
    page = ask("vault", "show", "any/n.md")
    assert (page["title"], page["metadata"].get("tags"), page["body"][:12]) == (title, tags, body)
    assert (report["warnings"], ask("vault", "check")["findings"]) == ([], [])


def test_an_import_names_all_that_it_left_out_or_could_not_read(tmp_path):
    write("notes/" + "d/" * 9 + "deep.md", "x")
    write("notes/broken.md", "---\na: 1\na: 2\n---\nkept")
    os.symlink(write(tmp_path / "elsewhere/x.md", "x").parent, "notes/linked")
    report = ask("vault", "import", "notes")
    assert [Path(each["path"]).name for each in report["skipped"]] == ["linked", "deep.md"]
    assert [each["reason"][:6] for each in report["warnings"]] == ["line 3"]
    assert ask("vault", "check")["findings"] == []

    root = Path(ask("vault", "status")["path"])
    (root / "broken.md").rename(root / "moved.md")
    assert ask("vault", "import", "notes")["unchanged"] == 1
    (clash,) = ask("vault", "import", write("other/moved.md", "another note").parent)["warnings"]
    assert "moved (2).md" in clash["reason"]


def test_a_page_with_much_frontmatter_survives_an_export_and_an_import():
    ask("vault", "import", write("notes/n.md", f"---\nlong: {'x' * 5000}\n---\nbody").parent)
    ask("vault", "export", "out")
    report = ask("vault", "import", "out", "--agent", "second")
    assert snapshot(report["path"]) == snapshot("out")


@pytest.mark.parametrize(
    ("path", "old", "new"),
    [
        ("claims/pilot-decision.md", "end_line: 4", "end_line: four"),
        ("claims/pilot-decision.md", "claim_kind:", "source_event: maybe\nclaim_kind:"),
        ("relationships/alex-leads-garden.md", "to: sample_project", "to: sample_nothing"),
        ("relationships/alex-leads-garden.md", "label: leads", "label: follows"),
        ("ontology.yaml", "primitive: temporal", "primitive: Temporal"),
    ],
)
def test_a_finding_names_the_line_of_the_value_at_fault(corpus, sample, path, old, new):
    shutil.copyfile(
        corpus / "vault/ontologies/knowledge-default.yaml", sample.root / "ontology.yaml"
    )
    text = (sample.root / path).read_text()
    write(sample.root / path, text.replace(old, new, 1))
    lines = [f["line"] for f in ask("vault", "check", status=1)["findings"] if f["path"] == path]
    assert lines[0] == text[: text.index(old)].count("\n") + 1


TEXT = st.text(max_size=8) | st.sampled_from(["no", "1e3", "a: b", "~", "# c", "2026-01-01", "<<"])
VALUES = st.recursive(
    TEXT | st.integers(-9, 9) | st.booleans(),
    lambda v: st.lists(v, max_size=3) | st.dictionaries(TEXT, v, max_size=3),
    max_leaves=6,
)
FRONTS = st.dictionaries(st.sampled_from("abcd"), VALUES, min_size=1)


@given(FRONTS, FRONTS, TEXT)
def test_whatever_is_written_or_edited_reads_back_the_same(first, second, body):
    text = compose(first, body)
    assert split(text) == (first, body)
    assert split(edited(text, second, body)) == (second, body)


@given(st.text(alphabet='-\n :[]{}&*!aid1"', max_size=40))
def test_any_frontmatter_is_a_record_or_a_located_error(yaml):
    with pytest.raises(RecordError) as raised:
        parse_record("a.md", f"---\n{yaml}\n---\n")
    assert raised.value.line >= 1
