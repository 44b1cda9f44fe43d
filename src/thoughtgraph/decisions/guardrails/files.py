"""Reads the rule files, and again whenever one changes."""

import difflib
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from thoughtgraph.decisions.guardrails.expressions import compiled
from thoughtgraph.decisions.guardrails.rules import Breaker, Problem, Rule, Rulebook, Test, number
from thoughtgraph.manifest import ManifestError
from thoughtgraph.manifest.encoding import decode

_KEYS = ("id", "description", "action", "message", "scope", "condition", "requires")
_WARNINGS = ("warn", "warning", "log", "info", "notify")
_BREAKER_SCOPE = re.compile(r"global|(?:stakes|category|agent|project|tag):.+")
_LIMIT = 4 * 1024 * 1024


class RuleFiles:
    def __init__(self, named: Sequence[Path], optional: Sequence[Path] = ()) -> None:
        """Files or folders.

        One that was `named` must exist, or a typo would switch its rules off.
        """
        self._named, self._optional = named, optional
        self._known: tuple[object, Rulebook] = (None, Rulebook())

    def current(self) -> Rulebook:
        # The bytes are compared, since an edit can leave both size and time as they were.
        files = [file for path in self._named for file in _files(os.fspath(path), True)]
        files += [file for path in self._optional for file in _files(os.fspath(path), False)]
        if files != self._known[0]:
            book = Rulebook()
            for path, content in dict(files).items():
                _read(book, path, content)
            self._known = files, book
        return self._known[1]


def _files(path: str, required: bool) -> Iterator[tuple[str, bytes | str]]:
    """Each file's bytes, or why it cannot be read."""
    try:
        if os.path.isdir(path):
            for name in sorted(os.listdir(path)):
                if name.lower().endswith((".yaml", ".yml")) and not name.startswith("."):
                    yield from _files(os.path.join(path, name), True)
        elif required and not os.path.isfile(path):
            yield path, "no such file or folder"
        elif required:
            with open(path, "rb", buffering=0) as file:
                too_large = os.fstat(file.fileno()).st_size > _LIMIT
                yield (
                    path,
                    f"larger than the limit of {_LIMIT >> 20} MB" if too_large else file.read(),
                )
    except OSError as error:
        yield path, error.strerror or "unreadable"


def _read(book: Rulebook, path: str, content: bytes | str) -> None:
    from thoughtgraph.manifest.tree import read_values

    if isinstance(content, str):
        book.problems.append(Problem(path, content))
        return
    try:
        tree = read_values(decode(content, path), path) if content else None
    except ManifestError as error:
        book.problems.append(Problem(f"{path}:{error.problems[0].line}", error.problems[0].message))
        return
    rules, breakers = tree, None
    if isinstance(tree, dict) and tree.keys() & {"guardrails", "rules", "circuit_breakers"}:
        rules, breakers = tree.get("guardrails", tree.get("rules")), tree.get("circuit_breakers")
    for items in (rules, breakers):
        for item in items if isinstance(items, list) else filter(None, [items]):
            origin = f"{path}:{getattr(item, 'line', 1)}"
            try:
                if not isinstance(item, dict):
                    raise ValueError(
                        f"{str(item)[:40]!r} is not a rule, which is a mapping with an id"
                    )
                if items is breakers or "failure_threshold" in item:
                    book.breakers.append(_breaker(item))
                else:
                    _add(book, _rule(item, origin))
            except ValueError as error:
                name = f"rule {item['id']}: " if isinstance(item, dict) and "id" in item else ""
                book.problems.append(Problem(origin, f"{name}{error}"))


def _add(book: Rulebook, rule: Rule) -> None:
    first = next((other for other in book.rules if other.id == rule.id != "unknown"), None)
    if first is None:
        book.rules.append(rule)
    else:
        book.notes.append(Problem(rule.origin, f"rule {rule.id} is overridden by {first.origin}"))


def _rule(written: dict[str, Any], origin: str) -> Rule:
    item = {key.strip().lower(): value for key, value in written.items()}
    conditions: list[Test] = []
    requirements: list[Test] = []
    for key, (spelt, value) in zip(item, written.items(), strict=True):
        prefix = key.partition("_")[0]
        if prefix in ("condition", "requires") and key != prefix:
            (conditions if prefix == "condition" else requirements).append(
                Test.of(spelt.strip().partition("_")[2], value)
            )
        elif key not in _KEYS and (meant := difflib.get_close_matches(prefix, _KEYS[2:], 1, 0.8)):
            raise ValueError(f"it has the key {spelt}; did you mean {meant[0]}?")
    if not isinstance(required := item.get("requires") or {}, dict):
        raise ValueError("requires must be a mapping, such as {code_review: true}")
    requirements += [Test.of(name, value) for name, value in required.items()]

    condition, expression = item.get("condition", {}), None
    if isinstance(condition, str):
        condition = {"cel": condition}
    if not isinstance(condition, dict):
        raise ValueError("condition must be CEL text or a mapping")
    for key, value in condition.items():
        if key == "cel":
            expression = compiled(str(value))
        elif found := re.fullmatch(r"(.+)_(lte?|gte?)", key):
            conditions.append(
                Test.of("quality_score" if found[1] == "quality" else found[1], value, found[2])
            )
        else:
            conditions.append(Test.of(key, value))

    action = str(item.get("action") or "warn").strip().lower()
    if action != "block" and action not in _WARNINGS:
        raise ValueError(f"its action is {action!r}; write block or warn")
    if not item.keys() & {"id", "action"} and not (conditions or requirements or expression):
        raise ValueError("this is not a rule: it has no id, action or condition")
    scope = item.get("scope") or []
    return Rule(
        id=str(item.get("id") or "unknown"),
        origin=origin,
        description=str(item.get("description") or ""),
        action=action,
        message=str(item.get("message") or ""),
        scope=[str(each) for each in (scope if isinstance(scope, list) else [scope])],
        conditions=conditions,
        requirements=requirements,
        compound="condition" in item,
        expression=expression,
    )


def _breaker(item: dict[str, Any]) -> Breaker:
    scope = str(item.get("scope"))
    if not _BREAKER_SCOPE.fullmatch(scope):
        raise ValueError(
            "a breaker's scope is global, or stakes:, category:, agent:, project: or tag: and a"
            " value"
        )
    amounts = []
    for key, default in (
        ("failure_threshold", 5),
        ("window_ms", 3_600_000),
        ("cooldown_ms", 1_800_000),
    ):
        amount = number(item.get(key, default))
        if amount is None or not 1 <= amount <= 1e12:
            raise ValueError(f"the breaker's {key} must be a number, 1 or more")
        amounts.append(int(amount))
    return Breaker(scope, *amounts)
