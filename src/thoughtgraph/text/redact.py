"""Takes secrets out of text before it is recorded. Standard library only.

A pattern runs only on text that holds one of its clues, so ordinary text costs one search, and
the hook compiles no pattern that it does not need.
"""

import re
from itertools import groupby

REDACTED = "[redacted]"
LONGEST_ID = 256

# Also after an escape, so that a key is found in JSON text and in a URL.
_START = r"(?:(?<![A-Za-z0-9])|(?<=\\[nrt])|(?<=%[0-9A-F]{2}))"
_KEY = r"[A-Za-z0-9_-]"
_QUOTE = r"""\\?["']"""
# A value as a shell or a configuration file writes it, unless it only names a variable.
_VALUE = (
    rf"(?!(?:{_QUOTE})?(?:\[redacted\]|\$[({{]|\$(?-i:[A-Z_][A-Z0-9_]*)(?![^\s\"'\\;&|])))"
    r"""(?:\\"(?P<secret_escaped>(?:(?!\\").)+)"""
    r"""|"(?P<secret_double>(?:\\.|[^"\\])++)"""
    r"""|'(?P<secret_single>[^']+)"""
    r"""|(?P<secret>[^\s"'=](?:[^\s"'\\&;]|\\(?!")|[&;](?![\s&]|\w+=))*+))"""
)
_SECRET_WORD = (
    r"(?:secrets?|pass(?:word|wd|phrase)s?|token|credentials?"
    r"|(?:api|access|private|account|auth|signing|encryption|license|master)[_-]?keys?)"
)
_SECRET_NAME = rf"{_SECRET_WORD}(?:[_-]?(?:key|value|id|string|\d+)|[_-][\w-]{{0,40}})?"
_NAME_CLUES = ("secret", "pass", "token", "credential", "key")

# Clues in lower case, and a pattern. Its group `secret…` is replaced, or else all that it matches.
_RULES: tuple[tuple[tuple[str, ...], str], ...] = (
    (
        ("key",),
        r"(?s)-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY[A-Z ]{0,10}-----"
        r".*?(?:-----END [A-Z0-9 ]{0,60}-----|\Z)",
    ),
    (
        ("sk-", "xai-", "pplx-"),
        rf"{_START}(?:sk|xai|pplx)-(?=[a-z_-]{{0,200}}[A-Z0-9]|(?:ant|proj)-|[a-z]{{16}}){_KEY}{{16,}}",
    ),
    (("k_live_", "k_test_", "whsec_"), rf"{_START}(?:[sr]k_(?:live|test)|whsec)_{_KEY}{{10,}}"),
    (
        ("ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_", "glpat-"),
        rf"gh[pousr]_[A-Za-z0-9]{{20,}}|(?:github_pat_|glpat-){_KEY}{{20,}}",
    ),
    (("tg_",), rf"tg_[0-9a-f]{{8}}_{_KEY}{{43}}"),
    (("akia", "asia"), r"(?:AKIA|ASIA)[A-Z0-9]{16,}"),
    (("aiza", "ya29."), rf"(?:AIza|ya29\.){_KEY}{{20,}}"),
    (("xox", "xapp-"), rf"{_START}(?:xox[a-z]|xapp)-{_KEY}{{10,}}"),
    (
        ("hf_", "npm_", "gsk_", "lin_api_", "shpat_", "dop_v1_"),
        rf"{_START}(?:hf|npm|gsk|lin_api|shpat|dop_v1)_[A-Za-z0-9]{{20,}}",
    ),
    (("pypi-", "sg."), rf"pypi-AgE{_KEY}{{20,}}|{_START}SG\.{_KEY}{{16,99}}\.{_KEY}{{16,}}"),
    (("://",), r"hooks\.slack\.com/services/(?P<secret>[A-Za-z0-9/]{20,})"),
    (("eyj",), rf"{_START}eyJ{_KEY}{{4,2000}}+\.{_KEY}{{2,}}+\.{_KEY}*+"),
    (
        ("authorization",),
        rf"(?i)authorization(?:{_QUOTE})?\s{{0,9}}[:=]\s{{0,9}}(?:{_QUOTE})?"
        r"(?:(?:bearer|basic|token|apikey)\s{1,9}|(?=[\w.~+/=-]{20}))(?P<secret>[\w.~+/=:-]+)",
    ),
    # Not the ordinary word in "bearer tokens".
    (("bearer",), r"(?i:bearer)\s{1,9}(?![a-z]{1,15}\b(?![.~+/=-]\w))(?P<secret>[\w.~+/=-]{8,})"),
    (("cookie:",), r"""(?i)cookie:\s{0,9}(?P<secret>[\w.-]{1,99}=[^\n"']+)"""),
    (
        ("://",),
        r"://[^\s/:]{0,99}:(?!\$[{A-Z])"
        r"""(?:(?P<secret>[^\s/"']{1,300})|(?!\d+/)(?P<secret_slashed>[^\s@"']{1,300}))@""",
    ),
    (("curl",), r"""\s(?:-u\s?|--user[\s=])["']?[^\s:]{1,99}:(?![$/])(?P<secret>[^\s"']+)"""),
    (("mysql", "sshpass"), rf"(?:mysql[^\n|;]{{0,200}}?\s-p|sshpass\s+-p\s*){_VALUE}"),
    (_NAME_CLUES, rf"(?i){_SECRET_NAME}(?:{_QUOTE}\]?)?(?:=|[ \t]{{1,40}}:?=[ \t]*){_VALUE}"),
    (("key", "pass", "_pwd=", "_auth="), rf"[A-Z0-9]_(?:KEY|PASS|PWD|AUTH)={_VALUE}"),
    # After a colon, a short plain word is prose: "forgot password: what now".
    (
        _NAME_CLUES,
        rf"(?i){_SECRET_NAME}(?:{_QUOTE})?:[ \t]*+"
        rf"(?![a-z]{{1,12}}[,.?)]?(?:[\s\"']|$)|[\[{{/]){_VALUE}",
    ),
    (
        _NAME_CLUES,
        rf"(?i)(?:[_-]{_SECRET_WORD}|api[_-]?key|(?m:^)[ \t]{{0,40}}password):[ \t]+{_VALUE}",
    ),
    (
        _NAME_CLUES,
        rf"(?i)--(?:[a-z]{{1,20}}-){{0,3}}(?:password|secret|token|(?:api|access|secret)-?key)"
        rf"[ \t]+(?!-){_VALUE}",
    ),
)
_CLUES = sorted({clue for clues, _ in _RULES for clue in clues})
# Grouped by their first letters, which makes it twice as fast. It runs on every event.
_find_clue = re.compile(
    "|".join(
        f"{first}(?:{'|'.join(re.escape(clue[1:]) for clue in clues)})"
        for first, clues in groupby(_CLUES, key=lambda clue: clue[0])
    )
).search

# Text is redacted this far past the end of its preview, so that no secret is cut and then missed.
_OVERLAP = 4096


class Redactor:
    """The built-in patterns and the user's own. Redacting twice changes nothing."""

    def __init__(self, patterns: tuple[str, ...] = ()) -> None:
        self._extra = tuple(re.compile(pattern) for pattern in patterns)

    def may_change(self, text: str) -> bool:
        return bool(self._extra or _find_clue(text.lower()))

    def text(self, text: str) -> str:
        text = storable(text)
        for pattern in self._extra:
            text = REDACTED.join(pattern.sub(_mask, part) for part in text.split(REDACTED))
        return _redact_known(text)

    def preview(self, text: str, limit: int) -> str:
        """At most `limit` characters, redacted first and cut afterwards."""
        if len(text) <= limit and text.isprintable() and not self.may_change(text):
            return text
        window = text[: limit + _OVERLAP]
        cut = len(window) < len(text)
        if cut and (space := window.rfind(" ")) > limit:
            window = window[:space]
        window = self.text(window)
        return window[: limit - 1] + "…" if cut or len(window) > limit else window


def identifier(text: str) -> str:
    """An id that is safe to store. One that holds a secret stays distinct from the others."""
    text = storable(text)
    masked = _redact_known(text)
    if masked == text and len(text) <= LONGEST_ID:
        return text
    from hashlib import sha256  # Rarely needed, and slow to import for the hook.

    return f"{masked[:200]}#{sha256(text.encode()).hexdigest()[:12]}"


def storable(text: str) -> str:
    """Without NUL, which PostgreSQL refuses, and lone surrogates, which UTF-8 cannot hold."""
    if not text.isascii():
        text = text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")
    return text.replace("\0", "\ufffd")


def _redact_known(text: str) -> str:
    lowered = text.lower()
    if _find_clue(lowered):
        for clues, pattern in _RULES:
            if any(clue in lowered for clue in clues):
                text = re.sub(pattern, _mask, text)
    return text


def _mask(match: re.Match[str]) -> str:
    name = match.lastgroup
    start, end = match.span(name if name and name.startswith("secret") else 0)
    if start == end:
        return match[0]
    return match.string[match.start() : start] + REDACTED + match.string[end : match.end()]
