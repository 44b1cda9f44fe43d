"""A vault's files and dates must work on Windows and macOS too."""

import base64
import os
import subprocess
import sys

import pytest

from tests.support.vaults import Vault


@pytest.mark.parametrize("title", ["CON", "aux", "Com1", "nul."])
def test_a_title_that_is_a_windows_device_gets_another_file_name(title):
    vault = Vault()
    path = vault.session.read(vault.page(title))["path"]
    assert path == f"notes/{title.lower().rstrip('.')}_.md"


@pytest.mark.parametrize(
    ("given", "kept"), [("a:b?.txt", "a_b_.txt"), ("aux.tar.gz", "aux_.tar.gz"), ("end.", "end_")]
)
def test_an_attachment_is_kept_under_a_name_that_windows_can_hold(given, kept):
    vault = Vault()
    data = base64.b64encode(b"text").decode()
    reply = vault("attach", op="chunk", filename=given, attribution="Alex", data=data, final=True)
    assert [path.name for path in vault.root.glob("artifacts/*/*")] == [kept]
    assert reply["evidence"]["filename"] == given


def test_titles_that_differ_only_in_case_or_unicode_form_get_different_files():
    vault = Vault()
    paths = [vault.session.read(vault.page(t))["path"] for t in ("Café", "CAFÉ", "Cafe\u0301")]
    assert len({path.casefold() for path in paths}) == 3


def test_a_day_in_utc_needs_no_database_of_time_zones():
    code = (
        "import sys; sys.modules['tzdata'] = None; from thoughtgraph.client import Session;"
        " print(Session('bot', 's').tool('vault_timeline', op='day', date='2026-03-04')['total'])"
    )
    environment = os.environ | {"PYTHONTZPATH": ""}
    assert subprocess.check_output([sys.executable, "-c", code], env=environment).strip() == b"0"
