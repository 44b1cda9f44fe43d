"""Reads one value as its author meant it, or says that it cannot."""

import re
import unicodedata
from datetime import date, datetime
from decimal import Decimal
from typing import cast, get_args

from thoughtgraph.gates.model import Access, Relevance, is_amount
from thoughtgraph.manifest.nodes import Mapping, Node

_FLAGS = {
    **dict.fromkeys(["true", "yes", "y", "on", "1"], True),
    **dict.fromkeys(["false", "no", "n", "off", "0"], False),
}
_ACCESS: tuple[Access, ...] = ("public", "authenticated", "restricted")
KINDS = ("knowledge", "schema", "service", "policy", "executable", "skill", "playbook")
_MONTHS = (
    "january", "february", "march", "april", "may", "june", "july", "august", "september",
    "october", "november", "december",
)  # fmt: skip

_YEAR_FIRST = re.compile(r"(\d{4})([-/.]?)(\d\d|(?<=\D)\d)\2(\d\d|(?<=\D)\d)(?:[t ]\s*(\d.*))?")
_DAY_FIRST = re.compile(
    r"(?P<day>\d\d?)(?:st|nd|rd|th|\.)?[ -](?P<month>[a-z]+)\.?,?[ -](?P<year>\d{4})"
)
_MONTH_FIRST = re.compile(r"(?P<month>[a-z]+)\.? (?P<day>\d\d?)(?:st|nd|rd|th)?,? (?P<year>\d{4})")
_PLAIN_NUMBER = re.compile(r"\+?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d{1,3})?", re.ASCII)
_GROUPED_NUMBER = re.compile(r"[1-9]\d{0,2}([, _'’])(?:\d{2,3}\1)*\d{3}(?:\.\d+)?", re.ASCII)
_BASED_NUMBER = re.compile(r"0x[0-9a-f]+|0o[0-7]+|0b[01]+")
_ITEM = re.compile(r"(?:\{[^{}]*\}|\([^()]*\)|[^,])+")
# A thousand and more in one country, and about one in another.
_AMBIGUOUS_SIZE = re.compile(r"[1-9]\d{0,2}\.\d{3}")
_AMBIGUOUS_PRICE = re.compile(r"[1-9]\d{0,2},\d{3}")


class UnreadableError(Exception):
    """A value cannot be read. `remedy` says how to write it."""

    def __init__(self, code: str, remedy: str) -> None:
        self.code = f"manifest.{code}"
        self.remedy = remedy


def text(node: Node) -> str:
    if not isinstance(node, str):
        remedy = "Write one piece of text, in quotes if it holds a colon or a bracket."
        raise UnreadableError("bad-value", remedy)
    return node.strip()


def name(node: Node) -> str:
    """Text that is compared with other text, without the quotes that a word processor curls."""
    written = text(node)
    if written.isascii():
        return written
    if written[0] in "“‘„" and written[-1] in "”’“":
        written = written[1:-1].strip()
    return unicodedata.normalize("NFC", written)


def keyword(node: Node) -> str:
    return unicodedata.normalize("NFKC", name(node)).casefold()


def prose(node: Node) -> str:
    """Text, or several pieces of it: a list of sentences, or one for each language."""
    if isinstance(node, str):
        return str(node)
    parts = node.values() if isinstance(node, Mapping) else node or ()
    return ", ".join(text(part) for part in parts if part is not None)


def phrases(node: Node) -> tuple[str, ...]:
    items = node if isinstance(node, list) else [node]
    if not all(item is None or isinstance(item, str) for item in items):
        remedy = "Write a list of text, such as [one, two], with quotes around any colon."
        raise UnreadableError("bad-value", remedy)
    return tuple(filter(None, [name(item) for item in items if item is not None]))


def names(node: Node) -> tuple[str, ...]:
    """A list, which may also be written on one line without brackets."""
    return phrases([*re.split("[,;]", node)] if isinstance(node, str) else node)


def identifiers(node: Node) -> tuple[str, ...]:
    """Names that hold no comma, so that `["human, agent"]` is two as well."""
    found = names(node)
    if any("," in each or ";" in each for each in found):
        return tuple(part for each in found for part in names(each))
    return found


def actions(node: Node) -> tuple[str, ...]:
    """Tools or paths. A comma parts them, unless it is in brackets, as in `Bash(a, b)`."""
    found = phrases(node)
    return tuple(filter(None, (part.strip() for each in found for part in _ITEM.findall(each))))


def patterns(node: Node) -> tuple[str, ...]:
    """Patterns for files, with `*.{js,ts}` written out as one for each ending."""
    found, waiting = [], list(reversed(actions(node)))
    while waiting:
        pattern = waiting.pop()
        if choice := re.search(r"\{([^{}]*,[^{}]*)\}", pattern):
            before, after = pattern[: choice.start()], pattern[choice.end() :]
            waiting += [before + each.strip() + after for each in reversed(choice[1].split(","))]
        else:
            found.append(pattern)
        if len(found) + len(waiting) > 10_000:
            raise UnreadableError("bad-value", "Write at most 10,000 patterns.")
    return tuple(found)


def triggers(node: Node) -> tuple[str, ...]:
    """An empty one is kept. It matches nothing for us, and everything in the KCP profile."""
    return names(node) + (("",) if isinstance(node, list) and "" in node else ())


def flag(node: Node) -> bool:
    if isinstance(node, str) and (found := _FLAGS.get(keyword(node))) is not None:
        return found
    raise UnreadableError("bad-flag", "Write true or false.")


def access(node: Node) -> Access:
    for level in _ACCESS:
        if isinstance(node, str) and keyword(node) == level:
            return level
    raise UnreadableError("bad-access", "Write public, authenticated or restricted.")


def relevance(node: Node) -> Relevance:
    for setting in get_args(Relevance):
        if isinstance(node, str) and keyword(node) == setting:
            return cast(Relevance, setting)
    raise UnreadableError("bad-value", "Write sections or description.")


def day(node: Node) -> date:
    """A time of day is dropped. Dates such as 03/04/2026 read two ways, and are refused."""
    written = _compact(node)
    try:
        if found := _YEAR_FIRST.fullmatch(written):
            if found[5]:
                clock = re.sub(r"^(\d):", r"0\1:", found[5]).replace(" ", "").replace("utc", "z")
                datetime.fromisoformat(f"2000-01-01T{clock.upper()}")
            return date(int(found[1]), int(found[3]), int(found[4]))
        if found := _DAY_FIRST.fullmatch(written) or _MONTH_FIRST.fullmatch(written):
            (month,) = (full for full in _MONTHS if full.startswith(found["month"]))
            return date(int(found["year"]), _MONTHS.index(month) + 1, int(found["day"]))
    except ValueError:
        pass
    raise UnreadableError("bad-date", "Write the date as YYYY-MM-DD, for example 2026-12-31.")


def time_of_day(node: Node) -> str:
    found = isinstance(node, str) and re.fullmatch(r"\d{4}-\d\d-\d\d([T ].+)", node)
    return found[1] if found else ""


def size(node: Node) -> float:
    written = _compact(node).removeprefix("~").removesuffix("tokens").strip()
    amount = _number(written.removesuffix("k"))
    if amount is None or _AMBIGUOUS_SIZE.fullmatch(written):
        raise UnreadableError("bad-number", "Write a whole number of 0 or more, such as 1200.")
    return float(amount.scaleb(3) if written.endswith("k") else amount)


def price(node: Node) -> Decimal:
    written = _compact(node)
    decimal_comma = re.fullmatch(r"\d+,\d+", written)
    amount = _number(written.replace(",", ".") if decimal_comma else written)
    if amount is None or _AMBIGUOUS_PRICE.fullmatch(written):
        remedy = 'Write a plain amount of 0 or more, such as "0.25", and put its unit in currency.'
        raise UnreadableError("bad-price", remedy)
    return amount


def _number(written: str) -> Decimal | None:
    if _PLAIN_NUMBER.fullmatch(written):
        amount = Decimal(written)
    elif grouped := _GROUPED_NUMBER.fullmatch(written):
        amount = Decimal(written.replace(grouped[1], ""))
    elif _BASED_NUMBER.fullmatch(written):
        amount = Decimal(int(written, 0))
    else:
        return None
    return amount if is_amount(amount) else None


def _compact(node: Node) -> str:
    """A date or number in plain characters. What cannot be one gives text that matches nothing."""
    if not isinstance(node, str) or len(node) > 64:
        return ""
    return keyword(node).replace("–", "-").replace("‐", "-")
