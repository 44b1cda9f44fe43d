"""The vault as an agent's everyday memory: one call to save, find, correct or withdraw."""

import pytest

from tests.support.product import ask, refusal, run, write
from tests.support.vaults import Vault
from thoughtgraph.errors import InputError, NotFoundError

pytestmark = pytest.mark.both_engines


@pytest.fixture
def vault():
    return Vault()


def correct(vault, name, text, **more):
    return vault("lifecycle", op="correct", id=name, text=text, reason="it moved", **more)


def test_a_claim_is_corrected_in_one_call_and_keeps_its_subject(vault):
    page = vault.page("Atlas", type="project")
    old = vault.claim("Atlas ships on Friday", kind="decision")
    receipt = correct(vault, old, "Monday", passage="Friday", attribution="Sam", excerpt="Monday!")
    read = vault("read", id=receipt["replacementId"])
    about = read["record"]["metadata"]
    assert read["record"]["body"] == "Atlas ships on Monday\n"
    assert (about["entities"], about["claim_kind"]) == ([page], "decision")
    assert (about["attribution"], read["evidence"][0]["excerpt"]) == ("Sam", "Monday!")
    assert vault.found("Friday") == [receipt["replacementId"]]
    with pytest.raises(InputError, match="is superseded"):
        correct(vault, old, "Tuesday")


def test_a_correction_that_nobody_is_named_for_is_the_agents_inference(vault):
    new = correct(vault, vault.claim("The port is 80"), "The port is 8080")["replacementId"]
    about = vault.session.read(new)["metadata"]
    assert (about["assertion_origin"], about["attribution"]) == ("agent_inference", "bot")


def test_a_page_is_corrected_by_its_title_but_an_unseen_edit_is_never_overwritten(vault):
    name = vault.page("Deploys", "Use make.\n")
    correct(vault, "deploys", "Use just.\n")
    file = vault.root / "notes/deploys.md"
    write(file, file.read_text() + "Ask Sam first.\n")
    with pytest.raises(InputError, match="edited by someone else"):
        correct(vault, name, "Use npm.\n")
    with pytest.raises(InputError, match="there 0 times"):
        correct(vault, name, "npm", passage="make")
    correct(vault, name, "npm", passage="just")
    assert vault.session.read(name)["body"] == "Use npm.\nAsk Sam first.\n"
    assert ask("vault", "history", name)[0]["reason"] == "it moved"


def test_a_note_is_withdrawn_in_one_call_but_never_by_a_guess(vault):
    twins = {vault.page("Twin"), vault.page("Twin")}
    name = vault.claim("The port is 80")
    for wrong, more in (("Twin", {}), (name[:4], {}), (name, {"expectedRevision": 2})):
        with pytest.raises((InputError, NotFoundError), match=r"could be|no one record|revision 1"):
            vault("lifecycle", op="withdraw", id=wrong, reason="wrong", **more)
    vault("lifecycle", op="withdraw", id=name, reason="wrong")
    assert vault.current() == twins


def test_an_inference_needs_no_speaker_and_is_marked_wherever_it_is_found(vault):
    text = "The flaky test depends on the clock"
    with pytest.raises(InputError, match="needs attribution and excerpt"):
        vault("remember", items=[{"text": text}])
    vault("remember", items=[{"text": text, "origin": "agent_inference"}])
    (hit,) = vault.session.find("flaky", detail="compact")
    assert hit["assertionOrigin"] == "agent_inference"
    assert vault.session.read(hit["id"])["metadata"]["inferred_by"]["agent"] == "bot"
    assert vault.session.load("flaky test").documents[0].content.startswith("(Inferred")
    assert "inferred by the agent" in run("vault", "search", "flaky").out
    assert vault.session.remember(text, attribution="Sam")["status"] == "inserted"


def test_a_save_brings_back_similar_notes_and_no_others(vault):
    claim = vault.claim("Releases go out on Friday")
    page = vault.page("Handbook", "Be kind.\n\nReleases go out after review.\n")
    vault.claim("Friday lunch is pizza")
    Vault("other", "o").claim("Releases go out on Sunday")
    saved = vault.session.remember("Releases go out on Monday", attribution="Sam")
    assert {each["id"]: each["text"] for each in saved["similar"]} == {
        claim: "Releases go out on Friday",
        page: "Releases go out after review.",
    }
    assert "similar" not in vault.session.remember("The office cat is Tom", attribution="Sam")


def test_a_question_in_plain_words_finds_its_note(vault):
    wanted = vault.claim("Integration tests must hit a real database, never mocks")
    for other in ("Tests run on every push", "Lunch is at noon", "The logo is blue", "Sam is away"):
        vault.claim(other)
    question = "Am I allowed to mock the database when writing tests?"
    assert [(hit["id"], hit["partial"]) for hit in vault.session.find(question)] == [(wanted, True)]
    assert vault.found(question, mode="all") == []
    assert vault.found("database lunch") == []
    assert vault.found("Where is the fire exit?") == []


def test_commands_default_to_the_agent_that_connect_set_up():
    ask("connect", "codex")
    write("notes/a.md", "apple")
    assert ask("vault", "import", "notes")["agent"] == "codex"
    Vault().page("Pear")
    assert [each["title"] for each in ask("vault", "list")] == ["a"]
    ask("disconnect", "codex")
    assert "several vaults" in refusal("vault", "list")
