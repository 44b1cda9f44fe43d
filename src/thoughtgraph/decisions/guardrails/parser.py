"""One rule file's content as rules and breakers.

What could change a verdict if it were misread is a problem, which blocks. Other doubts are notes.
"""

import difflib
import re
from typing import Any

from thoughtgraph.decisions.guardrails.expressions import compiled
from thoughtgraph.decisions.guardrails.rules import Breaker, Problem, Rule, Rulebook, Test, number
from thoughtgraph.decisions.records import STAKES, Json

_RULE_LISTS = ("guardrails", "rules")
_BREAKER_LIST = "circuit_breakers"
_DECIDING_KEYS = ("action", "scope", "condition", "requires")
_RULE_KEYS = ("id", "name", "description", "message", *_DECIDING_KEYS)
_FLAT_KEY = re.compile(r"(condition|requires)_(.+)", re.IGNORECASE)
_ACTIONS = ("block", "warn", "warning", "log", "info", "notify")
_BREAKER_AMOUNTS = {"failure_threshold": 5, "window_ms": 3_600_000, "cooldown_ms": 1_800_000}
_BREAKER_KEYS = ("scope", "description", "notify", *_BREAKER_AMOUNTS)
_BREAKER_SCOPE = re.compile(r"global|(stakes|category|agent|project|tag) *: *(.+)", re.IGNORECASE)


def add_file(book: Rulebook, path: str, tree: object) -> None:
    sections = {"rules": tree}
    if isinstance(tree, dict) and tree.keys() & {*_RULE_LISTS, _BREAKER_LIST}:
        sections = tree
    items = [
        (name, item)
        for name in (*_RULE_LISTS, _BREAKER_LIST)
        for item in _listed(sections.get(name))
    ]
    if not items:
        book.notes.append(Problem(path, "it holds no rules"))
    for section, item in items:
        origin = f"{path}:{getattr(item, 'line', 1)}"
        try:
            if not isinstance(item, dict):
                raise ValueError(f"{str(item)[:40]!r} is not a rule, which is a mapping with an id")
            if section == _BREAKER_LIST or "failure_threshold" in item:
                book.breakers.append(_breaker(item))
            else:
                _add_rule(book, item, origin)
        except ValueError as error:
            name = f"rule {item['id']}: " if isinstance(item, dict) and "id" in item else ""
            book.problems.append(Problem(origin, f"{name}{error}"))


def _add_rule(book: Rulebook, written: Json, origin: str) -> None:
    rule, ignored = _rule(written, origin)
    doubts = [f"has the key {key}, which has no effect" for key in ignored]
    doubts += [
        f"tests for the stakes {value!r}, which is not one of {', '.join(STAKES)}"
        for test in rule.conditions
        for value in test.options
        if test.field == "stakes" and not Test.of("stakes", list(STAKES)).holds(value)
    ]
    first = next((other for other in book.rules if other.id == rule.id), None)
    if first is None or rule.id == "unknown":
        book.rules.append(rule)
    else:
        doubts.append(f"is overridden by {first.origin}")
    book.notes += [Problem(origin, f"rule {rule.id} {doubt}") for doubt in doubts]


def _rule(written: Json, origin: str) -> tuple[Rule, list[str]]:
    """With the keys that mean nothing here."""
    item: Json = {}
    tests: dict[str, list[Test]] = {"condition": [], "requires": []}
    ignored = []
    for key, value in written.items():
        spelling = key.strip().lower()
        if flat := _FLAT_KEY.fullmatch(key.strip()):
            tests[flat[1].lower()].append(Test.of(flat[2], value))
        elif spelling in item:
            raise ValueError(f"it has {spelling} twice")
        elif spelling in _RULE_KEYS:
            item[spelling] = value
        elif meant := _meant_by(spelling, value):
            raise ValueError(f"it has the key {key}; did you mean {meant}?")
        else:
            ignored.append(key)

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
        scope=[str(each) for each in _listed(item.get("scope"))],
        conditions=tests["condition"],
        requirements=tests["requires"],
        compound="condition" in item,
        expression=compiled(str(condition["cel"])) if "cel" in condition else None,
    )
    return rule, ignored


def _meant_by(key: str, value: object) -> str | None:
    """The key that an unknown one stands for, if to ignore it would change the rule."""
    if str(value).strip().lower() == "block":
        return "action"
    if key in ("when", "if", "unless") or key.startswith("condition"):
        return "condition, or condition_ and a fact"
    if key.startswith("require"):
        return "requires, or requires_ and a fact"
    close = difflib.get_close_matches(key.partition("_")[0], _DECIDING_KEYS, n=1, cutoff=0.8)
    return close[0] if close else None


def _test(key: str, value: object) -> Test:
    """In a condition mapping, a key such as `size_gt` names a comparison."""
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
