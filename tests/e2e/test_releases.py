"""What a release stored opens whole in this one."""

import gzip
import json
import tarfile

import pytest

from tests.releases import FOLDER, answer
from tests.support.cstp import Cstp
from tests.support.product import ask
from tests.support.vaults import Vault

# Sentences for people, which a release may reword.
WORDING = ("text", "summary", "title", "notes", "detail", "needs_review")


def assert_kept(then, now, where):
    """A later release may add fields, and sentences to a summary."""
    if isinstance(then, dict):
        for key in then.keys() - (WORDING if "sections" in str(where) or "detail" in then else ()):
            assert_kept(then[key], now[key], (*where, key))
    elif isinstance(then, list):
        assert len(then) == len(now), where
        for number, pair in enumerate(zip(then, now, strict=True)):
            assert_kept(*pair, (*where, number))
    elif where[-1] == "summary":
        assert now.startswith(then), where
    else:
        assert then == now, where


def without_what_0_1_0_missed(audit):
    """Its audit listed the decisions that used a corrected note, and missed the sessions."""
    stale = audit["sections"][1]["facts"]
    missed = [stale.pop(0)["about"] for _ in range(2)]
    assert [(each["session"], each["record"][:8]) for each in missed] == [
        ("incident-response-advanced", "ce103387"),
        ("incident-response-standard", "ce103387"),
    ]
    audit["figures"]["findings"] -= 2
    return audit | {"summary": audit["summary"].replace("8 findings", "6 findings")}


@pytest.mark.parametrize("release", ["0.1.0", "0.2.0"])
def test_a_kept_data_folder_gives_the_same_answers_and_takes_more(release, home, serve):
    with tarfile.open(FOLDER / f"{release}.tar.xz") as archive:
        archive.extractall(home.parent, filter="data")
    expected = json.loads(gzip.decompress((home.parent / "expected.json.gz").read_bytes()))
    (_, verified), *said = expected["said"]
    spool = (home / "spool").rename(home.parent / "spool")
    assert ask("verify")["head"] == verified["head"]
    for rebuilt in (False, True):
        for command, then in said:
            now = answer(command)
            if (release, command) == ("0.1.0", ["audit"]):
                now = without_what_0_1_0_missed(now)
            if (release, command[0]) == ("0.1.0", "impact"):  # It named a record only by its id.
                named = "of “Checkout is capped at 200 connections”, record"
                then = then | {"title": then["title"].replace("of record", named)}
            assert_kept(then, now, (rebuilt, *command))
        ask("rebuild")

    spool.replace(home / "spool")
    assert ask("show", "still-in-the-spool")["steps"][0]["call_id"] == "call-1"
    vault = Vault("incident-response", "later")
    claim = vault.claim("The pool was resized")
    assert (vault.found("resized"), vault("status")["git"]["state"]) == ([claim], "committed")
    assert Cstp(serve(), secret=expected["token"]).decide("Go on")["recorded_by"] == vault.agent
    assert ask("verify", "--head", verified["head"])["ok"]
