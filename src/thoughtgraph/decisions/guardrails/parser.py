"""Turns the content of one rule file into rules and circuit breakers.

What cannot be understood is a problem, which blocks every check. What is legal but probably a
mistake is a doubt, which every check warns of.
"""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from thoughtgraph.decisions.guardrails.expressions import compiled
from thoughtgraph.decisions.guardrails.mistakes import (
    DECIDING_KEYS,
    doubt_about,
    doubts_about,
    meant_by,
    nearest,
)
from thoughtgraph.decisions.guardrails.rules import (
    Breaker,
    Problem,
    Rule,
    Rulebook,
    Test,
    comma_parts,
    number,
)
from thoughtgraph.decisions.records import Json

_BREAKER_LIST = "circuit_breakers"
_LISTS = ("guardrails", "rules", _BREAKER_LIST)
_EVERY_PROJECT = ("*", "all", "any", "global")
_RULE_KEYS = ("id", "name", "description", "message", *DECIDING_KEYS)
_FLAT_KEY = re.compile(r"(condition|requires)_(.+)", re.IGNORECASE)
_ACTIONS = ("block", "warn", "warning", "log", "info", "notify")
_BREAKER_AMOUNTS = {"failure_threshold": 5, "window_ms": 3_600_000, "cooldown_ms": 1_800_000}
_BREAKER_KEYS = ("scope", "description", "notify", *_BREAKER_AMOUNTS)
_BREAKER_SCOPE = re.compile(r"global|(stakes|category|agent|project|tag) *: *(.+)", re.IGNORECASE)


def add_file(book: Rulebook, path: str, tree: object) -> None:
    sections = {"rules": tree}
    if isinstance(tree, dict) and tree.keys() & _LISTS:
        sections = tree
        book.problems += [Problem(path, message) for message in _misplaced(tree)]
    items = [(name, item) for name in _LISTS for item in _listed(sections.get(name))]
    if not items:
        book.notes.append(Problem(path, "it holds no rules"))
    for section, item in items:
        origin = f"{path}:{getattr(item, 'line', 1)}"
        try:
            if not isinstance(item, dict):
                raise ValueError(f"{str(item)[:40]!r} is not a rule, which is a mapping with an id")
            if section == _BREAKER_LIST or "failure_threshold" in item:
                book.breakers.append(breaker := _breaker(item))
                if doubt := doubt_about(*breaker.scope.partition(":")[::2]):
                    book.doubts.append(Problem(origin, f"a breaker {doubt}"))
            else:
                _add_rule(book, item, origin)
        except ValueError as error:
            name = f"rule {item['id']}: " if isinstance(item, dict) and "id" in item else ""
            book.problems.append(Problem(origin, f"{name}{error}"))


def _misplaced(tree: Json) -> Iterator[str]:
    """The keys beside a file's lists that look like rules, or like part of one."""
    for key, value in tree.items():
        if key in _LISTS:
            continue
        first = next(iter(_listed(value)), None)
        if meant := nearest(key.lower(), _LISTS):
            yield f"it has the key {key}; did you mean {meant}?"
        elif key.lower() in DECIDING_KEYS or _FLAT_KEY.fullmatch(key):
            yield f"{key} stands outside the list of rules, where it has no effect"
        elif isinstance(first, dict) and first.keys() & {"action", "failure_threshold"}:
            yield f"the rules under {key} would not be read; list them under guardrails"


def _add_rule(book: Rulebook, written: Json, origin: str) -> None:
    rule, ignored = _rule(written, origin)
    doubts, notes = list(doubts_about(rule)), []
    for key in ignored:
        if meant := nearest(key.lower(), _RULE_KEYS):
            doubts.append(f"has the key {key}, which has no effect; did you mean {meant}?")
        else:
            notes.append(f"has the key {key}, which has no effect")
    first = next((other for other in book.rules if other.id == rule.id), None)
    if first is None or rule.id == "unknown":
        book.rules.append(rule)
    else:
        # To replace a rule is allowed, but an id that was reused by accident switches a block off.
        is_copy = replace(rule, origin=first.origin, expression=first.expression) == first
        remarks = doubts if rule.action == "block" and not is_copy else notes
        remarks.append(f"is overridden by {first.origin}")
    book.doubts += [Problem(origin, f"rule {rule.id} {doubt}") for doubt in doubts]
    book.notes += [Problem(origin, f"rule {rule.id} {note}") for note in notes]


def _rule(written: Json, origin: str) -> tuple[Rule, list[str]]:
    """The rule, and those of its keys that have no effect."""
    item: Json = {}
    tests: dict[str, list[Test]] = {"condition": [], "requires": []}
    ignored, previous = [], ""
    has_action = "action" in (key.strip().lower() for key in written)
    for key, value in written.items():
        spelling = key.strip().lower()
        if flat := _FLAT_KEY.fullmatch(key.strip()):
            tests[flat[1].lower()].append(Test.of(flat[2], value))
        elif spelling in item:
            raise ValueError(f"it has {spelling} twice")
        elif spelling in _RULE_KEYS:
            item[spelling] = value
        elif meant := meant_by(spelling, value, has_action):
            raise ValueError(f"it has the key {key}; did you mean {meant}?")
        elif value is None and previous.startswith(DECIDING_KEYS):
            # Between braces, YAML reads `scope: shop, web` as `scope: shop` and a key `web`.
            raise ValueError(f"{key} has no value; if it belongs to {previous}, write [a, {key}]")
        else:
            ignored.append(key)
        previous = spelling

    required = item.get("requires") or {}
    if not isinstance(required, dict):
        raise ValueError("requires must be a mapping, such as {code_review: true}")
    condition = item.get("condition", {})
    if isinstance(condition, str):
        condition = {"cel": condition}
    if not isinstance(condition, dict):
        raise ValueError("condition must be CEL text or a mapping")
    tests["requires"] += [Test.of(name, value) for name, value in required.items()]
    tests["condition"] += [_test(key, value) for key, value in condition.items() if key != "cel"]

    action = str(item.get("action") or "warn").strip().lower()
    if action not in _ACTIONS:
        raise ValueError(f"its action is {action!r}; write block or warn")
    if not (item.keys() & {"id", "action"} or condition or any(tests.values())):
        raise ValueError("this is not a rule: it has no id, action or condition")
    rule = Rule(
        id=str(item.get("id") or "unknown"),
        origin=origin,
        description=str(item.get("description") or ""),
        action=action,
        message=str(item.get("message") or ""),
        scope=_scope(item.get("scope")),
        conditions=tests["condition"],
        requirements=tests["requires"],
        compound="condition" in item,
        expression=compiled(str(condition["cel"])) if "cel" in condition else None,
    )
    return rule, ignored


def _scope(written: object) -> list[str]:
    """The projects that a rule is for. Empty for every project."""
    names = [part for each in _listed(written) for part in comma_parts(each) or [each]]
    if any(name is None or isinstance(name, list | dict) for name in names):
        raise ValueError("scope must be a project's name, or a list of names")
    everywhere = any(str(name).strip().lower() in _EVERY_PROJECT for name in names)
    return [] if everywhere else [str(name) for name in names]


def _test(key: str, value: object) -> Test:
    """The test for one key of a condition. A key such as `size_gt` names a comparison."""
    if found := re.fullmatch(r"(.+)_(lte?|gte?)", key):
        return Test.of("quality_score" if found[1] == "quality" else found[1], value, found[2])
    return Test.of(key, value)


def _breaker(item: Json) -> Breaker:
    if unknown := item.keys() - set(_BREAKER_KEYS):
        raise ValueError(f"a breaker takes {', '.join(_BREAKER_KEYS)}, and not {min(unknown)}")
    found = _BREAKER_SCOPE.fullmatch(str(item.get("scope")).strip())
    if found is None:
        raise ValueError(
            "a breaker's scope is global, or stakes:, category:, agent:, project: or tag: and a"
            " value"
        )
    if comma_parts(found[2]):
        raise ValueError("a breaker's scope has one value; write a breaker for each")
    scope = f"{found[1].lower()}:{found[2]}" if found[1] else "global"
    amounts = []
    for key, default in _BREAKER_AMOUNTS.items():
        amount = number(item.get(key, default))
        if amount is None or not 1 <= amount <= 1e12:
            raise ValueError(f"the breaker's {key} must be a number, 1 or more")
        amounts.append(int(amount))
    # Stakes and categories are stored in lower case.
    return Breaker(scope.lower() if scope.startswith(("stakes", "category")) else scope, *amounts)


def _listed(given: object) -> list[Any]:
    if isinstance(given, list):
        return given
    return [given] if given else []
