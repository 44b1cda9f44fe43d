"""An agent that shared its store can have it back, and no two stores have one name."""

import pytest

from tests.support.product import ask, refusal
from tests.support.vaults import Vault

pytestmark = pytest.mark.both_engines


def members(change, agent, *more):
    return ask("vault", "members", change, *more, "--agent", agent)


@pytest.fixture
def shared():
    """The id of the page that bot had when it shared its store with clerk."""
    page = Vault().page("Kettle")
    members("share", "bot", "Team", "--with", "clerk")
    return page


@pytest.mark.parametrize("order", [("bot", "clerk"), ("clerk", "bot")])
def test_the_sharer_has_its_store_again_once_everyone_has_left(shared, order):
    vault = Vault()
    store = vault("status")["vault"]
    for agent in order:
        members("leave", agent)
        vault.current()
    assert (vault("status")["vault"], vault.current()) == (store, {shared})
    assert Vault("clerk", "c").current() == set()


def test_taking_a_store_back_ends_the_sharing_and_loses_nothing_saved_meanwhile(shared):
    vault, clerk = Vault(), Vault("clerk", "c")
    assert "take-back team --agent bot" in members("leave", "bot")["message"]
    meanwhile = vault.page("Toaster")
    assert "did not share" in refusal("vault", "members", "take-back", "Team", "--agent", "clerk")
    members("take-back", "bot", "Team")
    assert (vault.current(), clerk.current()) == ({shared}, set())
    members("join", "clerk", "Interim store of bot")
    assert clerk.current() == {meanwhile}


@pytest.mark.parametrize("by_command", [False, True])
def test_a_store_that_the_first_release_left_without_an_owner_comes_back(
    shared, monkeypatch, by_command
):
    with monkeypatch.context() as patch:
        patch.setattr("thoughtgraph.vault.admin.membership._give_back", lambda *given: [])
        members("leave", "clerk")
        members("leave", "bot")
    if by_command:
        members("leave", "bot")
        assert len(ask("vault", "list", "--agent", "bot")) == 1
    assert Vault().current() == {shared}


def test_a_second_store_cannot_be_shared_under_the_same_name(shared):
    Vault("other", "o").page("Ledger")
    assert "already called" in refusal("vault", "members", "share", " team", "--agent", "other")
    members("join", "other", "TEAM")
    assert Vault("other", "o").current() == {shared}
