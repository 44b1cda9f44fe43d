import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.product import ask, outcomes, refusal, write
from thoughtgraph.text.encoding import decode_text

NOTE = "# Größe\r\n\r\n| a | b |\r\n|---|---|\r\n| €5 | The “café”… costs 10½ |\r\n"


@given(st.text(st.characters(codec="utf-8", exclude_characters="\0\ufeff"), max_size=2000))
def test_valid_utf_8_is_never_misread(text):
    assert decode_text(text.encode()) == text


@pytest.mark.parametrize("text", ["→→★✓€€", "╔══╗\n║ÉÈÀ║", "ÃÂ©", "#", "# coding: cp1252\né", ""])
def test_utf_8_that_looks_garbled_is_still_utf_8(text):
    assert decode_text(text.encode()) == text


@pytest.mark.parametrize(
    "encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
)
@pytest.mark.parametrize("text", [NOTE, "only: plain letters\n", NOTE * 500])
def test_text_is_the_same_however_it_was_saved(text, encoding):
    assert decode_text(text.encode(encoding)) == text


def test_windows_1252_with_three_special_characters_in_a_row_is_read():
    text = "units:\n- id: u\n  intent: The “café”… refund\n"
    write("knowledge.yaml", text.encode("cp1252"))
    assert outcomes(ask("plan", "café")) == {"u": None}


@pytest.mark.parametrize(
    ("intent", "encoding"), [("Политика возврата средств", "cp1251"), ("返金について", "cp932")]
)
def test_another_code_page_is_refused_with_the_remedy(intent, encoding):
    write("knowledge.yaml", f"units:\n- id: u\n  intent: {intent}\n".encode(encoding))
    assert "Save the file as UTF-8" in refusal("plan", "refund")


def test_a_command_that_reads_no_text_file_does_not_load_the_library():
    command = [sys.executable, "-X", "importtime", "-m", "thoughtgraph", "sessions"]
    imported = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert "thoughtgraph.text.encoding" in imported
    assert "charset_normalizer" not in imported
