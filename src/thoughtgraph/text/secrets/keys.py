"""Finds secrets that are known by their own shape: providers' keys, JWTs and private keys."""

from collections.abc import Iterator

from thoughtgraph.text.secrets.values import Span, compiled, is_random, positions

_KEY = "[A-Za-z0-9_-]"
_PLAIN = f"[A-Za-z0-9]{{20}}{_KEY}*"
# A long run with no dash sets a key apart from a name such as `sk-1234-fix-billing`.
_DASHED = f"(?={_KEY}{{0,60}}?(?:[A-Za-z0-9]{{16}}|[A-Z][a-z]?[0-9A-Z])){_KEY}{{16,}}"

# The prefixes of keys, and the pattern of what follows them.
_SHAPES = {
    "sk-ant- sk-proj- sk-live- sk-test-": f"{_KEY}{{16,}}",
    "github_pat_ glpat- pypi-AgE AIza ya29. GOCSPX-": f"{_KEY}{{16,}}",
    "sk- xai- pplx- xapp- nvapi- tskey- glrt- gldt- glptt- hvs. dp.pt. dp.st. sq0": _DASHED,
    "sk_live_ sk_test_ rk_live_ rk_test_ whsec_": f"{_KEY}{{10,}}",
    "ghp_ gho_ ghu_ ghs_ ghr_ hf_ npm_ gsk_ r8_ lin_api_ shpat_ shpss_ dop_v1_ sbp_ ntn_": _PLAIN,
    "dckr_pat_ glsa_ sntry lsv2_ pscale_ PMAK- ATATT AGE-SECRET-KEY-": _DASHED + "=*",
    "rubygems_ pul- dapi": "[0-9a-f]{32,}",
    "xox": f"[a-z]-{_KEY}{{10,}}",
    "tg_": f"[0-9a-f]{{8}}_{_KEY}{{43}}",
    "AKIA ASIA": "[A-Z0-9]{16,}",
    "SG.": rf"{_KEY}{{16,99}}\.{_KEY}{{16,}}",
    "eyJ": rf"{_KEY}{{4,2000}}+\.{_KEY}{{2,}}+\.{_KEY}*+",
}
_PREFIXES = {prefix: rest for prefixes, rest in _SHAPES.items() for prefix in prefixes.split()}
# These cannot be part of a word, so they count wherever they stand.
_ANYWHERE = ("gh", "github", "glpat", "tg_", "AKIA", "ASIA", "AIza", "ya29", "pypi")
# Turns each character that a key may have into `w`, and any other into a space.
_OUTLINE = bytes(b" w"[bytes([byte]).isalnum() or byte in b"_-"] for byte in range(256))
_LONG_WORD, _SPACE = b"w" * 16, ord(" ")

_REST_OF_BLOCK = (
    r"PRIVATE KEY[A-Z ]{0,10}-----((?:[\w+/=\s\\:,.]|-(?!-))*+)-----END [A-Z0-9 ]{0,60}-----"
)
_BLOCK_BODY = r"[\w+/]{16}|^(?:\s|\\n)*+[\w+/=]{3}[^ ]*+\s*+$"
_NEXT_LINE = r"(?s).{0,120}?(?:\\n|[^\w+/\\])([A-Za-z0-9+/]{20,}=*|[A-Za-z0-9+/]++=+(?![^\s\\\"']))"


def provider_keys(text: str) -> Iterator[Span]:
    long_words = len(text) >= len(_LONG_WORD) and _long_words(text)
    if not long_words:
        return
    for prefix in [prefix for prefix in _PREFIXES if prefix in long_words]:
        end = 0
        for at in positions(text, prefix):
            counts = at >= end and (prefix.startswith(_ANYWHERE) or _starts_word(text, at))
            if counts and (rest := compiled(_PREFIXES[prefix]).match(text, at + len(prefix))):
                end = rest.end()
                yield at, end


def _long_words(text: str) -> str:
    """The small part of a text in which a key can be. It is quicker to search than the whole."""
    find = (text.encode("ascii", "replace").translate(_OUTLINE) + b" ").find
    words, end = set(), 0
    while (start := find(_LONG_WORD, end)) >= 0:
        end = find(_SPACE, start + 16)
        words.add(text[start:end])
        if text[start - 1] == ".":  # As after `SG.`, or after a JWT's short first part
            words.add(text[max(0, start - 16) : start])
    # No prefix is made of hexadecimal digits, and every event has UUIDs or hashes.
    return " ".join([word for word in words if word.strip("0123456789abcdef-")])


def _starts_word(text: str, at: int) -> bool:
    """Whether a word starts at this position.

    One also starts after an escape, so that a key is found in JSON text, a URL and coloured output.
    """
    before = text[max(0, at - 6) : at]
    if not (before[-1:].isalnum() and before[-1].isascii()):
        return True
    return bool(compiled(r"(?:\\[nrtbf]|\\u00[01].|%[0-9A-F]{2}|[\[;]\d\d?m)$").search(before))


def private_key(text: str, starts: Iterator[int]) -> Iterator[Span]:
    """A whole block, or else the lines of base64 after its first line, which code may only name."""
    end = 0
    for at in starts:
        begin = compiled(r"-----BEGIN [A-Z0-9 ]{0,30}$").search(text, max(0, at - 41), at)
        if at < end or not begin:
            continue
        block = compiled(_REST_OF_BLOCK).match(text, at)
        if block and compiled(_BLOCK_BODY).search(block[1]):
            end = block.end()
            yield begin.start(), end
            continue
        end = at
        while (line := compiled(_NEXT_LINE).match(text, end)) and _is_key_line(line[1]):
            end = line.end()
            yield line.span(1)


def _is_key_line(line: str) -> bool:
    return len(line) > 60 or line.startswith(("MII", "b3Bl")) or is_random(line, 4)
