"""Applies the rules to the facts of an action."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from thoughtgraph.decisions.guardrails.mistakes import misspelt_fact
from thoughtgraph.decisions.guardrails.rules import (
    ORDERINGS,
    AbsentError,
    Rule,
    Rulebook,
    Test,
    number,
)
from thoughtgraph.decisions.records import Json

UNLOADED = "guardrails:unloaded"
DOUBTFUL = "guardrails:doubtful"


@dataclass
class Verdict:
    """The rules that blocked an action, warned of it, or lacked a fact."""

    violations: list[Json] = field(default_factory=list)
    warnings: list[Json] = field(default_factory=list)
    not_evaluated: list[Json] = field(default_factory=list)
    rules: int = 0

    @property
    def allowed(self) -> bool:
        return not self.violations

    def add(self, name: str, description: str, message: str, severity: str) -> None:
        entry = {"guardrailId": name, "name": description, "message": message, "severity": severity}
        (self.violations if severity == "block" else self.warnings).append(entry)


def check(
    book: Rulebook, facts: Mapping[str, Any], vouched: Mapping[str, Any] | None = None
) -> Verdict:
    """`vouched` holds facts from earlier checks, which can meet a requirement."""
    given = {name: fact for name, fact in facts.items() if fact is not None}
    known = {**(vouched or {}), **given}
    verdict = Verdict(rules=len(book.rules))
    for origin, problem in book.problems:
        verdict.add(UNLOADED, "A rule cannot be loaded", f"{origin}: {problem}", "block")
    for origin, doubt in book.doubts:
        verdict.add(DOUBTFUL, "A rule may not work as meant", f"{origin}: {doubt}", "warn")
    for rule in book.rules:
        try:
            if (message := _fired(rule, given, known)) is not None:
                verdict.add(rule.id, rule.description, message, rule.action)
        except AbsentError as error:
            reason = f"the fact {error} was not given"
            verdict.not_evaluated.append(
                {"guardrailId": rule.id, "reason": reason, "missing": str(error)}
            )
        except ValueError as error:
            verdict.add(
                rule.id, rule.description, f"{rule.id} could not be evaluated: {error}", rule.action
            )
    return verdict


def _fired(rule: Rule, facts: dict[str, Any], vouched: dict[str, Any]) -> str | None:
    where = facts.get("project") or facts.get("scope")
    if rule.scope and where and not Test.of("scope", rule.scope).holds(where):
        return None
    if not _applies(rule, facts):
        return None
    unmet = [why for test in rule.requirements if (why := _unmet(test, vouched.get(test.field)))]
    if rule.requirements and not unmet:
        return None
    if rule.message:
        return re.sub(
            r"\{(\w+)\}", lambda name: str(vouched.get(name[1], name[0]))[:500], rule.message
        )
    return f"{rule.id}: {'; '.join(unmet)}" if unmet else f"Guardrail {rule.id} triggered"


def _applies(rule: Rule, facts: dict[str, Any]) -> bool:
    """One condition that is plainly false settles it, whatever is wrong with the others."""
    failures: list[Exception] = []
    for test in rule.conditions:
        try:
            if test.field not in facts and (meant := misspelt_fact(test.field)):
                raise ValueError(f"there is no fact {test.field}; did you mean {meant}?")
            if test.field not in facts:
                raise AbsentError(test.field)
            if not test.holds(facts[test.field]):
                return False
        except (AbsentError, ValueError) as error:
            failures.append(error)
    if rule.expression is not None and not rule.expression(facts):
        return False
    if failures:
        # An error fires the rule, so it counts for more than an absent fact.
        raise min(failures, key=lambda error: isinstance(error, AbsentError))
    return True


def _unmet(test: Test, fact: object) -> str | None:
    if fact is None:
        return f"Missing: {test.field}"
    if test.holds(fact):
        return None
    got = number(fact) if test.operator in ORDERINGS else str(fact)[:200]
    return f"{test.field}: expected {test.written}, got {got}"
