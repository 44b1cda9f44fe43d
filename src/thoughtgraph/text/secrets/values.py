"""Tells a value that may be a secret from a word, a variable or a placeholder."""

import re
from collections.abc import Iterator
from functools import cache

Span = tuple[int, int]

compiled = cache(re.compile)

# What stands in for a value: a variable, a template's field, a mask, or an example from a manual.
_PLACEHOLDER = (
    r"\[redacted|.*?(?:\$[{(]|=\$[A-Z]|\{\{|#\{|%\(|<%|\.\.\.|…)|.*?\{[A-Za-z_][\w.\[\]]{0,60}\}|[\W_]*$"
    r"|(?:\$(?:[A-Z_][A-Z0-9_]*|[A-Za-z_:]+\d?|\d)|%[a-z]|\{\d*\})(?![\w!@#$])|%\w+%$"
    r"|<[^>]*(?:>|$)|\[[A-Za-z_ -]+\]$|[\^~>=]+\d+\.\d|@\w+@$|__\w+__$"
    r"|(?i:(?:x+|true|false|yes|no|on|off|null|nil|none|undefined|redacted|hidden|masked|todo)$"
    r"|(?:your|test|fake|dummy|mock|example|sample|placeholder)[a-z_ -]*$)"
)
_LOCATION = (
    r"(?:~|\.\.?|[A-Z]:)[/\\]|[a-z][a-z0-9+]*://|arn:|/[a-z._-]+(?:/|$)"
    r"|[\w./-]+\.(?:txt|json|ya?ml|toml|ini|conf|cfg|env|pem|key|crt|p12|md|log|py|go|[jt]s|sh)$"
)
# Words that have digits of their own.
_TECHNICAL = (
    r"(?i)(?:sha|utf|base|md|aes|rsa|pkcs|int|float|oauth|http|argon|pbkdf|[her]s|ipv)-?\d{1,3}"
    r"|\d+-(?:bit|byte|char|digit)|ed25519|x509|b64|\b[iuv]\d{1,3}\b|k8s|i18n"
)


def positions(text: str, clue: str) -> Iterator[int]:
    at = text.find(clue)
    while at >= 0:
        yield at
        at = text.find(clue, at + len(clue))


def line_before(text: str, at: int) -> str:
    """The end of the line up to `at`: 200 characters at most."""
    return text[max(0, at - 200) : at].rpartition("\n")[2]


def is_placeholder(value: str) -> bool:
    """Whether the value only stands for a secret, or says where one is kept."""
    value = value[:200]
    return bool(compiled(_PLACEHOLDER).match(value) or compiled(_LOCATION).match(value))


def is_random(value: str, shortest: int = 8) -> bool:
    """Whether letters, capitals and digits alternate more often than they do in names."""
    value = value[:200]
    if len(value) < shortest or " " in value or not value.isascii():
        return False
    if _has_odd_letters(value):
        return True
    value = compiled(_TECHNICAL).sub("word", value)
    pieces = compiled(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+").findall(value)
    numbers, length = sum(map(str.isdigit, pieces)), sum(map(len, pieces))
    if numbers == len(pieces):
        return False
    if numbers:
        return numbers >= 3 or (len(pieces) > 3 and length < 3 * len(pieces))
    return length >= 16 and value.rstrip("=").isalpha() and length < 3 * len(pieces)


def _has_odd_letters(value: str) -> bool:
    """Whether a long run of letters and digits has more rare letters than words would."""
    lowered = value.rstrip("=").lower()
    if len(lowered) < 24 or not lowered.isalnum():
        return False
    rare, vowels = (sum(map(lowered.count, letters)) for letters in ("jqvwxz", "aeiou"))
    return rare * 9 >= len(lowered) > vowels * 3.5


def is_mixed(value: str) -> bool:
    """Whether the value has letters with digits or symbols, as `hunter2` has."""
    value = compiled(_TECHNICAL).sub("word", value[:200])
    if len(value) < 6 or " " in value or not compiled(r"[^\W\d_]").search(value):
        return False
    return bool(compiled(r"\d|\w[!@#$%^*]").search(value)) or is_random(value)


def is_name(value: str) -> bool:
    """Whether the value is itself a name for a secret, such as `X-Api-Key` or `DB_PASSWORD`."""
    whole = r"(?:(?i:pass(?:word|wd|phrase)?|token|(?:api)?key)\d?|[A-Z]+(?:_[A-Z]+)+|S(?i:ecret))$"
    in_parts = (
        r"(?=.*(?:[_.:/ -]|[a-z][A-Z]))(?=.*(?i:pass|secret|token|key|auth|cred))"
        r"(?!(?i:my|super|top)[_ -]?[sS])[A-Za-z_.:/ -]+(?:(?<=[a-z])\d)?$"
    )
    return len(value) < 100 and bool(compiled(f"{whole}|{in_parts}").match(value))
