"""Finds secrets by their place in a URL, an HTTP header, SQL or a known program's arguments.

Each public function takes a text and the positions in it of the clue that it starts from.
"""

from collections.abc import Callable, Iterable, Iterator

from thoughtgraph.text.secrets.values import (
    Span,
    compiled,
    is_mixed,
    is_placeholder,
    is_random,
    line_before,
    positions,
)

# More arguments of the same command, and the word that is the secret.
_ARGUMENTS = r"(?:[^\n|;&]|(?<=\\)\n){0,200}?"
_BARE = r"""([^\s"'`;&|<>()\\]+)"""
_WORD = rf"""(?:'([^'"\n]{{1,200}})'|"([^'"\n]{{1,200}})"|(?!-){_BARE})"""
_AFTER_USER = (
    r"""(?:'[^\s:']{0,99}:([^\s']{1,200})|"[^\s:"]{0,99}:([^\s"]{1,200})"""
    rf"""|[^\s:"';&|<>]{{0,99}}:(?!//){_BARE})"""
)
_TOKEN = r"([\w.~+/=:-]*[\w=])"
_COOKIES = r"""((?:[\w.-]{1,99}=[^\s;"'`\\&|<>()]*+(?:; ?)?)++)"""

# Programs, and the pattern that leads from a program's name to its password.
_OPTIONS = {
    "mysql mariadb": rf"[a-z-]{{0,9}} (?:{_ARGUMENTS} )?-p{_WORD}",
    "7z unrar": rf"a? (?:{_ARGUMENTS} )?-p{_WORD}",
    "sshpass": rf" +-p ?{_WORD}",
    "login mongo twine cqlsh": rf"[a-z]{{0,9}} (?:{_ARGUMENTS} )?-p (?!\d+[: ]){_WORD}",
    "redis-cli": rf" (?:{_ARGUMENTS} )?-a {_WORD}",
    "sqlcmd zip mosquitto_ ipmitool": rf"[a-z]{{0,3}} (?:{_ARGUMENTS} )?-P ?{_WORD}",
    "ldap add-generic-password": rf"[a-z]{{0,9}} (?:{_ARGUMENTS} )?-w {_WORD}",
    "openssl": rf" (?:(?:enc|aes){_ARGUMENTS} -[kK] |{_ARGUMENTS} pass:){_WORD}",
    "ssh-keygen": rf" (?:{_ARGUMENTS} )?-[NP] {_WORD}",
    "ConvertTo-SecureString": rf" (?:-String )?{_WORD}",
    "htpasswd": rf" -[a-zA-Z]{{0,4}}b[a-zA-Z]{{0,4}} (?:[^\s;&|<>]{{1,99}} ){{1,2}}{_WORD}",
    "smbclient": rf""" (?:{_ARGUMENTS} )?-U ?["']?[^\s%]{{1,99}}%{_BARE}""",
    "curl": rf" (?:{_ARGUMENTS} )?(?:-[a-zA-Z]{{0,5}}[uU] ?|--(?:proxy-)?user[ =]){_AFTER_USER}",
}
_PROGRAMS = {name: pattern for names, pattern in _OPTIONS.items() for name in names.split()}
_PASSWORD_READERS = ("sudo", "passw", "gh ")
_READS_PASSWORD = (
    r"\| *(?:sudo -k?S|(?:sudo )?chpasswd|gh secret set"
    r"|[^\n|;&]{0,150}(?:--password-stdin|--with-token|passwd --stdin))"
)
_WEBHOOK = (
    r"://(?:hooks\.slack\.com/[a-z]+/|discord(?:app)?\.com/api/webhooks/"
    r"|api\.telegram\.org/bot(?=\d))((?:\d+:)?[\w/-]{20,})"
)


def url(text: str, starts: Iterator[int]) -> Iterator[Span]:
    password = (
        r"""://[^\s/:?#"'\[;&|<>]{0,99}:(?!\d{1,5}[/?#,;&|])"""
        r"""(?:([^\s/"'`<>]{1,300})|([^\s@"'`<>]{1,300}))@(?=[\w\[$/{<])"""
    )
    token = r"://([\w.~%+=-]{16,300}+)(?::(?:x-oauth-basic)?)?@"
    for at in starts:
        if "@" in text[at : at + 400]:
            yield from _groups(text, [at], token, is_random) or _groups(text, [at], password)
        if text.startswith(("hooks.", "discord", "api.telegram"), at + 3):
            yield from _groups(text, [at], _WEBHOOK)


def go_mysql_address(text: str, starts: Iterator[int]) -> Iterator[Span]:
    """Finds the password in `user:password@tcp(host)/database`."""
    for at in starts:
        found = compiled(r"""\w:([^\s"'`:]+)$""").search(line_before(text, at))
        if found and _is_not_a_label(found[1]) and not is_placeholder(found[1]):
            yield at - len(found[1]), at


def bearer_token(text: str, starts: Iterator[int]) -> Iterable[Span]:
    return _groups(text, starts, rf"(?i:bearer)[ \t]{{1,9}}{_TOKEN}", _is_not_a_word)


def authorization_header(text: str, starts: Iterator[int]) -> Iterable[Span]:
    pattern = (
        r"""(?i:authorization[\\"'\]]{0,3} ?[:=,][ \t\\"']{0,9}"""
        rf"(?:bearer|basic|token|api-?key|bot|key|ssws|splunk|negotiate)) {_TOKEN}"
    )
    return _groups(text, starts, pattern, _is_not_about_headers)


def cookie_header(text: str, starts: Iterator[int]) -> Iterator[Span]:
    header = r"""(?i:cookies?)(?:\\?["'])?[:= ] ?\\?["']?""" + _COOKIES
    for start, end in _groups(text, starts, header):
        yield from _cookie_values(text, start, end)


def sql_password(text: str, starts: Iterator[int]) -> Iterable[Span]:
    """Finds the password in `IDENTIFIED BY 'password'`.

    In lower case and with no user before it, the phrase is taken for prose.
    """
    starts = (at for at in starts if text[at] == "I" or " user " in line_before(text, at))
    pattern = r"""(?i:identified (?:with \w{1,40} )?by) \\?['"]([^'"\s\\]+)"""
    return _groups(text, starts, pattern)


def program_option(text: str, starts: Iterator[int]) -> Iterator[Span]:
    """Finds the password in an option of a known program, such as `mysql -pPASSWORD`."""
    stretches: list[list[int]] = []
    for at in starts:
        if text[at + 2 : at + 3].isalpha() or text.startswith("-u", at + 2):
            if stretches and at - 200 <= stretches[-1][1]:
                stretches[-1][1] = at
            else:
                stretches.append([max(0, at - 200), at])
    searched = "\n".join([text[start:end] for start, end in stretches])
    for program in [program for program in _PROGRAMS if program in searched]:
        ends = (at + len(program) for at in positions(text, program) if _is_run(text, at))
        yield from _groups(text, ends, _PROGRAMS[program])
    if "curl" in searched:
        options = (at for at in positions(text, " -b ") if "curl" in line_before(text, at))
        for start, end in _groups(text, options, r""" -b ["']?""" + _COOKIES):
            yield from _cookie_values(text, start, end)


def piped_password(text: str, starts: Iterator[int]) -> Iterable[Span]:
    """Finds the password in `echo PASSWORD | sudo -S`."""
    starts = (at for at in starts if any(s in text[at : at + 400] for s in _PASSWORD_READERS))
    return _groups(text, starts, rf"echo (?:-n )?{_WORD} *(?={_READS_PASSWORD})")


def _is_not_a_label(value: str) -> bool:
    return value.lower() not in ("pass", "password", "passwd", "pwd", "pw", "token")


def _is_not_a_word(value: str) -> bool:
    return is_mixed(value) or bool(compiled(r"[A-Za-z+/]{8,}=+$|[a-z]{16,}$|\d{8,}$").match(value))


def _is_not_about_headers(value: str) -> bool:
    """Prose goes on with a word, as in "the Authorization: Bearer header"."""
    word = r"(?i:authenticat|credential|(?:\w+_)?token)|[A-Z_]+$"
    return _is_not_a_word(value) or (len(value) >= 8 and not compiled(word).match(value))


def _is_run(text: str, at: int) -> bool:
    """Whether the word here may be a program, rather than part of a name or of a folder's path."""
    before = text[max(0, at - 4) : at]
    in_name = before[-1:].isalnum() or before.endswith(("/", ".", "-", "_", "="))
    return not in_name or before.endswith(("bin/", "\\n", "un"))


def _cookie_values(text: str, start: int, end: int) -> Iterator[Span]:
    for cookie in compiled("=([^;]+)").finditer(text, start, end):
        if _is_not_a_word(cookie[1]) and not is_placeholder(cookie[1]):
            yield cookie.span(1)


def _groups(
    text: str,
    starts: Iterable[int],
    pattern: str,
    is_secret: Callable[[str], bool] = _is_not_a_label,
) -> list[Span]:
    """Where the pattern matches at one of `starts`, the group that it matched last."""
    spans, end = [], 0
    for at in starts:
        if at >= end and (found := compiled(pattern).match(text, at)):
            group, end = found.lastindex or 0, found.end()
            if is_secret(found[group]) and not is_placeholder(found[group]):
                spans.append(found.span(group))
    return spans
