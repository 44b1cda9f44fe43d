"""Finds values that are given to a name such as `password`, in code, settings, commands or prose.

The surer the name and the syntax are, the less the value has to look like a secret.
"""

from collections.abc import Iterator
from functools import lru_cache
from re import Match

from thoughtgraph.text.secrets.values import (
    Span,
    compiled,
    is_mixed,
    is_name,
    is_placeholder,
    is_random,
    line_before,
)

# What a value has to be to count as a secret: any text, mixed like `hunter2`, or long and random.
_ANY, _MIXED, _RANDOM = range(3)

# Names are compared as lower-case words that are joined by underscores.
_VARIANT = r"(?:_(?:value|val|string|str|base|b64|hex|prod|production|dev|staging|live|new|\d+))*$"
_SURE_NAME = (
    r"(?:pass_?(?:word|wd|phrase)|secret|requirepass|masterauth|sshpass"
    r"|(?:api|access|secret|private|account|auth|signing|encryption|license|master)_?key"
    r"|(?:api|access|auth|refresh|bearer|bot|github|gh|gitlab|npm|slack|vault)_?token"
    r"|(?:db|database|mysql|redis|smtp|mail|ftp|admin|root|user|store|key)_?(?:pass|pwd?))"
)
_LIKELY_NAME = r"(?:token|credentials?|(?:^|_)(?:pass|pwd?|auth)|passcode)"
_POSSIBLE_NAME = (
    r"(?:^|_)(?:(?:api|app)?keys?|tokens?|secrets?|passwords?|authorization)(?:_|$)"
    r"|(?:^|_)(?:sig|signature|salt|pat|login)$"
)
_HARMLESS_NAME = (
    r"(?:^|_)(?:public|pub|publishable|cache|primary|foreign|sort|partition|idempotency|object"
    r"|row|page|next|continuation|cancel|cancellation|gpg|host|dedupe?)_(?:key|token)$"
    r"|(?<!secret)_ids?$|_(?:url|uri|path|file|dir|name|type|hash|sha|digest|fingerprint|arn"
    r"|prefix|pattern|regex|re|chars|alphabet|format|version|at|ref|env|header|field|label)s?$"
)
_NAME_CHARACTERS = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"

# From the telling part of a name to the start of its value.
_LINK = r"""(?xi)
    (?P<dash>(?<=-))? (?P<name>[\w-]{2,50}+) (?P<closed>\\?["'`]\]?\)?|\*\*|\[\d*\])?
    (?: ,?\s{1,40}\\?["']?value\\?["']?[:=]\ ? | ,\\?"value\\?":\ ?  # name: X, value: Y
    | (?P<second>=?\((?:[\w.]{1,40}|["'][^"'\n]{1,80}["']),\ ?(?=["']))  # login(user, password)
    | (?P<beside>\ ?(?:===?|!==?|\|\||\?\?|\ or|,|\()\ ?(?=\\?["']))
    | (?P<assign>
        (?::\ ?&?(?:'static\ )?[a-z][\w.\[\]|? ]{0,30}|\ string|\ \{\ get;[ a-z;]{0,20}\})?  # type
        [ \t]{0,40}(?:=>(?=\ {0,9}\\?["'])|(?:[:?]|\|\|)?=(?![=>])|<-(?=\ ["']))
        (?:[ \t]{0,40}(?P<call>[\w.:\[\]]{1,40}+\((?=b?["']))?|\r?\n[ \t]{1,40}(?=["'])))
    | (?P<colon>\ ?:(?!:)(?:\*\*)?(?:\ [|>]-?\r?\n)?[ \t]{0,40})
    | (?P<tag>>(?=[^<\s]{1,999}+</))
    | (?P<prose>\ (?:for\ [\w.@ -]{1,30}?\ )?(?:is|was|to|-(?=\ [a-z0-9]{20})):?\ )
    | \ (?:<<<|--body|-b|--value|--secret-string)\x20
    | (?P<space>[ \t]{1,40}(?(dash)|(?!(?-i:[a-z_])++[\s.,:])))
    )
    (?!(?-i:[A-Za-z_.]{1,15}+|[a-z_.]++)[,()\[])  # a variable or a call
    (?:(?:[bru@ln]|br|rb)(?=["'])|(?=\\?["'`]|[^\s,;()=][^\s(]{3}))
"""
_QUOTED = r'''(\\"|"""|\'\'\'|["'`])((?:(?!\1)(?:\\.|[^\n\\]))*+)(\1)?'''
_BARE_CHARACTER = r"""(?:[^\s"'`;&|<>()\\]|\\(?![nrt"'\s]))"""
# A value without quotes is judged by so many of its characters.
_JUDGED = 100
# What must come before a name whose value follows after only a space, or else what it must be.
_SETS_NAME = (
    r"(?i)(?:(?:^|\s)(?:set|setx|setenv|config|env|#define|with|encrypted)"
    r"|\b(?:login|user|role) \S+|\bset -\w+) +\"?[\w./:@-]*$"
)
_DIRECTIVES = ("password", "requirepass", "masterauth", "auth_pass")
_SEARCHES_FOR_NAME = r"""\b(?:[ef]?grep|rg)(?: +-[\w-]+)* +(?:[\w-]+|"[\w-]+"|'[\w-]+')$"""
# Alone on its line, as in a .env file, a password may hold what a shell takes for operators.
_REST_OF_PASSWORD = r"""(?!.*(?:&&|[;|][a-z./]|[;|&)]\s*$|=.))[;&|][^\s"'`<>]+\s*$"""
# Base64 or the like, and not a path or a name in short parts such as `linux-x64-node20`.
_ENCODED = r"(?=[\w+/%.~:-]++=*+$).{0,80}?[A-Za-z0-9]{12}"
_COMMON_WORD = (
    r"(?:string|str|bytes|boolean|number|integer|object|unknown|required|optional|options?|flag"
    r"|argument|parameter|instead|should|inherit|include|omit|write|read|value|text|secrets)\??$"
)


class _Label:
    """A name that may be a secret's, with the text on its line before it and the link after it."""

    def __init__(self, before: str, name: str, link: Match[str], needs: int) -> None:
        self.before, self.name, self.link, self.needs = before, name, link, needs


def named_value(text: str, starts: Iterator[int]) -> Iterator[Span]:
    """`starts` are the positions of a word such as `pass` or `token`."""
    end = 0
    for at in starts:
        link = at >= end and compiled(_LINK).match(text, at)
        if link and (label := _label(text, link)):
            is_quoted = text.startswith(('"', "'", "`", '\\"'), link.end())
            if span := _quoted(text, label) if is_quoted else _bare(text, label):
                end = span[1]
                yield span


def _label(text: str, link: Match[str]) -> _Label | None:
    line = line_before(text, link.end("name"))
    before = line.rstrip(_NAME_CHARACTERS)
    name = line[len(before) :]
    needs = _needs_of(name)
    if needs is None or (name == "PASS" and link["colon"]):  # That one is a test's result.
        return None
    if link["space"] and not name.startswith("-") and not _is_set(before, name, link):
        if compiled(r"""["']?[A-Za-z0-9]{20}""").match(text, link.end()):
            needs = _RANDOM
        elif _is_loosely_set(before, name, text[link.end()]) and not link["closed"]:
            needs = max(needs, _MIXED)
        else:
            return None
    if link["call"]:  # As in `[]byte("…")`, but also `getenv("…")`
        needs = _RANDOM
    if link["second"]:
        is_login = name.lower().endswith(("auth", "login", "credential", "credentials"))
        needs = _MIXED if is_login else _RANDOM
    # `grep password: notes2` searches a file.
    is_apart = " " in link[0] and ("grep " in before or "rg " in before)
    if is_apart and compiled(_SEARCHES_FOR_NAME).search(line + (link["closed"] or "")):
        return None
    if link["prose"] or (link["beside"] and not name.startswith(("-", "set", "Set", "with"))):
        needs = max(needs, _MIXED)
    return _Label(before, name, link, needs)


def _is_set(before: str, name: str, link: Match[str]) -> bool:
    if not before.strip():
        return name in _DIRECTIVES and not link["closed"]
    return bool(compiled(_SETS_NAME).search(before))


def _is_loosely_set(before: str, name: str, first: str) -> bool:
    """Whether a value follows its name with only a space between.

    This holds for `storePassword "…"` and `log in with password …`, but not `rm password old2`.
    """
    if not before.strip():
        return first in "\"'"
    return name == "password" and bool(compiled(r"(?<![\w-])[a-z]+ [\w/]+ $").search(before))


@lru_cache(4096)
def _needs_of(name: str) -> int | None:
    words = "_".join(compiled(r"[Bb]64|[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+").findall(name)).lower()
    if compiled(_HARMLESS_NAME).search(words) or name.startswith("--no-"):
        return None
    if compiled(_SURE_NAME + _VARIANT).search(words) or name.endswith("_PASS"):
        return _ANY
    if compiled(_LIKELY_NAME + _VARIANT).search(words):
        return _MIXED
    return _RANDOM if compiled(_POSSIBLE_NAME).search(words) else None


def _quoted(text: str, label: _Label) -> Span | None:
    found = compiled(_QUOTED).match(text, label.link.end())
    if not found:
        return None
    quote, value, closed = found.groups()
    # In `grep "password=" a; echo "b"`, the quote after the name ends a string.
    if not closed or (label.before + label.link[0]).count(quote) % 2:
        word = compiled(f"{_BARE_CHARACTER}+").match(text, found.start(2))
        is_secret = word and word[0][0] not in ".,+%:" and is_mixed(word[0])
        return word.span() if word and is_secret and _fits(word[0], label) else None
    is_phrase = " " in value
    if is_phrase and not compiled(r"""[^\s"'`;|&<>][^"'`;|&<>\\]*+(?<=[^\s:.?])$""").match(value):
        return None
    if not _fits(value, label) or (label.link["beside"] and is_name(value)):
        return None
    if not is_mixed(value) and (
        len(value) < 4
        or quote == "`"
        or not value.isascii()
        or is_name(value)
        or compiled(_COMMON_WORD).match(value)
        or (is_phrase and compiled(r"^[A-Z]|\b(?:the|is|of|to|not)\b").search(value))
    ):
        return None
    return found.span(2)


def _bare(text: str, label: _Label) -> Span | None:
    before, name, link = label.before, label.name, label.link
    start = link.end()
    found = compiled(f"{_BARE_CHARACTER}{{1,{_JUDGED}}}").match(text, start)
    if not found:
        return None
    value = found[0].rstrip(",.:]}")
    after = text[start + len(value) : start + len(value) + 200].partition("\n")[0]
    is_tight = link["assign"] == "="
    if is_tight and not before and compiled(_REST_OF_PASSWORD).match(after):
        value, after = value + after.rstrip(), ""
    # As a shell, a .env file or a URL writes it, rather than a call in code.
    is_setting = (is_tight and not after.startswith((",", ")"))) and (
        name.isupper()
        or name.startswith("-")
        or before.endswith(("export ", "?", "&"))
        or (compiled(r"[\w.]*$").match(before) and not after.strip())
        or compiled(r"[&;]\w\w+=| (?!if |or |and |for )[a-z-]").match(after)
    )
    if is_setting and name.lower().endswith("token") and label.needs == _MIXED and len(value) >= 8:
        label.needs = _ANY
    if not _fits(value, label):
        return None
    if not (_is_set_value(value, name, after) if is_setting else _is_text(value, label, after)):
        return None
    if len(found[0]) == _JUDGED:
        return (compiled(f"{_BARE_CHARACTER}+").match(text, start) or found).span()
    return start, start + len(value)


def _is_set_value(value: str, name: str, after: str) -> bool:
    """Whether what follows `NAME=` is a value, rather than code or the name of another setting."""
    if compiled(r"[\w.]+[(\[]|[a-z]+\.[\w.]*[A-Z_]{4}").match(value + after[:1]):
        return is_random(value) and not after.startswith("(")
    return not (
        len(value) < 4
        or value.lower() in name.lower()
        or compiled(_COMMON_WORD).match(value)
        or (not name.isupper() and is_name(value) and (value.isupper() or name[0] == "-"))
    )


def _is_text(value: str, label: _Label, after: str) -> bool:
    """Whether a value without quotes is text, where code would have a variable or a type."""
    before, name, link = label.before, label.name, label.link
    expression = r"[\[{*&!@:#/\\+-]?[\w.?]*\[|[{*&:#]|0x|!\d|.*(?:[,:][\w.]+[:=]|\w\+\w+\.)"
    if after.startswith("(") or compiled(expression).match(value):
        return False
    attribute = r"[!@-]?[A-Za-z_$][\w$]*(?:(?:[?!]?\.|::|->)[A-Za-z_$][\w$]*)+[?!]?$"
    if compiled(attribute).match(value):
        return any(is_random(part, 12) for part in value.split("."))
    if is_random(value) and "=" not in value.rstrip("="):
        return True
    if is_name(value) or compiled(rf"{_COMMON_WORD}|.*[=,]").match(value):
        return False
    is_yaml = link["colon"] and not before.strip(" \t-") and not after.strip()
    if compiled(r"\w*[a-z]_\w*$").match(value):
        return bool(is_yaml)
    if is_mixed(value):
        in_call = "(" in before and not after.startswith(('"', "'"))
        in_code = in_call or after.startswith((",", ";", ")", "}", " {", " +", " =", " ?"))
        in_connection_string = link["assign"] == "=" and before.endswith(";")
        is_variable = in_code and value.isidentifier() and not in_connection_string
        return name.startswith("--") or not is_variable or (name == "password" and value.islower())
    is_word = compiled(r"[a-z-]{6,}$|\d{6,}$").match(value)
    return bool(is_word and (name.startswith("--") or link["tag"] or is_yaml))


def _fits(value: str, label: _Label) -> bool:
    """Whether the value looks as much like a secret as its name calls for."""
    if label.needs == _RANDOM:
        in_url_or_option = label.before.endswith(("?", "&")) or label.name.startswith("--")
        # Elsewhere, a plain `key` or `signature` in hexadecimal is most often an id or a digest.
        is_plain = label.name.lower() in ("key", "keys", "sig", "signature", "login")
        if is_plain and not in_url_or_option and (value.islower() or value.isupper()):
            return False
        if not compiled(_ENCODED).match(value):
            return False
        fits = is_random(value, 12 if in_url_or_option else 16) or (
            label.name.endswith("_KEY") and value.islower() and is_mixed(value)
        )
    elif label.needs == _MIXED:
        # Not a colour or a regular expression, which a lexer's `token` often is.
        fits = is_mixed(value) or bool(compiled(r"[a-z]{16,}$|secret[_-]").match(value))
        fits = fits and not compiled(r"^#|[\[\\(]|[*+?]$|\d\*").search(value)
    else:
        fits = True
    return fits and not is_placeholder(value)
