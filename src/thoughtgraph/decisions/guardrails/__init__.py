"""Rules that an action is checked against. None is ever skipped in silence."""

from thoughtgraph.decisions.guardrails.check import Verdict, check
from thoughtgraph.decisions.guardrails.files import RuleFiles
from thoughtgraph.decisions.guardrails.rules import Rulebook

__all__ = ["RuleFiles", "Rulebook", "Verdict", "check"]
