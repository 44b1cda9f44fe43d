"""Takes secrets out of text before it is recorded. Standard library only, for the hook."""

import re
from collections.abc import Callable, Iterable, Iterator

from thoughtgraph.text.secrets import keys, syntax
from thoughtgraph.text.secrets.values import Span, positions

REDACTED = "[redacted]"
LONGEST_ID = 256


def _named_value(text: str, starts: Iterator[int]) -> Iterable[Span]:
    from thoughtgraph.text.secrets.names import named_value  # Most runs of the hook do without.

    return named_value(text, starts)


_NAME_CLUES = (
    "pass", "pw", "secret", "token", "key", "credential", "auth", "login", "salt", "_pat=",
    "sig=", "signature=",
)  # fmt: skip
# Text in lower case that comes with a secret, and the function that looks where that text is.
_FINDERS: dict[str, Callable[[str, Iterator[int]], Iterable[Span]]] = {
    **dict.fromkeys(_NAME_CLUES, _named_value),
    "private key": keys.private_key,
    "://": syntax.url,
    "@tcp(": syntax.go_mysql_address,
    "bearer": syntax.bearer_token,
    "authorization": syntax.authorization_header,
    "cookie": syntax.cookie_header,
    "identified ": syntax.sql_password,
    " -": syntax.program_option,
    "echo ": syntax.piped_password,
}

# Text is redacted this far past the end of its preview, so that no secret is cut and then missed.
_OVERLAP = 4096


class Redactor:
    """Replaces secrets, and whatever the user's own patterns match, with `[redacted]`.

    Line breaks are kept, so that each line keeps its number. Redacting twice changes nothing.
    """

    def __init__(self, patterns: tuple[str, ...] = ()) -> None:
        self._extra = tuple(re.compile(pattern) for pattern in patterns)

    def may_change(self, text: str) -> bool:
        """False if the text holds no secret, and, where it is JSON, none of its strings does."""
        if self._extra:
            return True
        lowered = _lowered(text)
        # JSON escapes no part of a clue.
        clues = [clue for clue in _FINDERS if clue in lowered]
        if any(keys.provider_keys(text)) or _found(text, lowered, clues):
            return True
        if not clues or not text.startswith(("{", "[", '"')):
            return False
        strings = _json_strings(text)
        return strings is None or bool(_found(strings, _lowered(strings), clues))

    def text(self, text: str) -> str:
        text = storable(text)
        for pattern in self._extra:
            text = REDACTED.join(_redact_matches(pattern, part) for part in text.split(REDACTED))
        return _redact_known(text)

    def preview(self, text: str, limit: int) -> str:
        """At most `limit` characters, redacted first and cut afterwards."""
        window = text[: limit + _OVERLAP]
        cut = len(window) < len(text)
        if cut and (space := window.rfind(" ")) > limit:
            window = window[:space]
        window = self.text(window)
        return window[: limit - 1] + "…" if cut or len(window) > limit else window


def identifier(text: str) -> str:
    """An id that is safe to store. One that holds a secret stays distinct from the others."""
    # In a single word, only a provider's key can be a secret. Nearly every id is one word.
    is_word = text.isascii() and text.replace("-", "").replace("_", "").isalnum()
    if is_word and len(text) <= LONGEST_ID and not any(keys.provider_keys(text)):
        return text
    text = storable(text)
    masked = _redact_known(text)
    if masked == text and len(text) <= LONGEST_ID:
        return text
    from hashlib import sha256  # Rarely needed, and slow to import for the hook.

    return f"{masked[:200]}#{sha256(text.encode()).hexdigest()[:12]}"


def storable(text: str) -> str:
    """Replaces NUL, which PostgreSQL refuses, and lone surrogates, which UTF-8 cannot hold."""
    if not text.isascii():
        text = text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")
    return text.replace("\0", "\ufffd")


def _lowered(text: str) -> str:
    """Unlike `str.lower`, this keeps every character in its place."""
    return text.lower() if text.isascii() else text.encode("ascii", "replace").decode().lower()


def _found(text: str, lowered: str, clues: list[str]) -> list[Span]:
    return [span for clue in clues for span in _FINDERS[clue](text, positions(lowered, clue))]


def _json_strings(encoded: str) -> str | None:
    """The strings of a JSON text, each on a line of its own. None if it has a rare escape."""
    text = encoded.replace("\\\\", "\1").replace('\\"', "\2").replace('"', "\n")
    text = text.replace("\\n", "\n").replace("\\t", "\t").replace("\\r", "\r")
    return None if "\\" in text else text.replace("\1", "\\").replace("\2", '"')


def _redact_known(text: str) -> str:
    lowered = _lowered(text)
    clues = [clue for clue in _FINDERS if clue in lowered]
    spans = _found(text, lowered, clues) if clues else []
    spans += keys.provider_keys(text)
    return _masked(text, sorted(spans)) if spans else text


def _redact_matches(pattern: re.Pattern[str], text: str) -> str:
    """Takes out a match's group whose name starts with `secret`, or else the whole match."""
    spans = []
    for match in pattern.finditer(text):
        group = match.lastgroup or ""
        spans.append(match.span(group if group.startswith("secret") else 0))
    return _masked(text, spans)


def _masked(text: str, spans: Iterable[Span]) -> str:
    """`spans` are in order, and may overlap."""
    merged: list[Span] = []
    for start, end in spans:
        if merged and start < merged[-1][1]:
            merged[-1] = merged[-1][0], max(end, merged[-1][1])
        else:
            merged.append((start, end))
    parts: list[str] = []
    done = 0
    for start, end in merged:
        parts += text[done:start], re.sub(r"[^\r\n]+", REDACTED, text[start:end])
        done = end
    return "".join(parts) + text[done:]
