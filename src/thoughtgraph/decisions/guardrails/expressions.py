"""Conditions written in CEL, which need the `cel` extra."""

import re
from collections.abc import Callable
from functools import cache
from typing import Any

from thoughtgraph.decisions.guardrails.rules import AbsentError

_DEFAULTS = {
    "description": "", "tags": [], "pattern": "", "reason_count": 0, "quality_score": 0.0,
    "has_tags": False, "has_pattern": False,
}  # fmt: skip
_OWN = (
    *_DEFAULTS, "category", "stakes", "confidence", "phase", "deliberation_inputs_count",
    "has_deliberation", "has_reasoning", "scope", "project",
)  # fmt: skip


def compiled(source: str) -> Callable[[dict[str, Any]], bool]:
    """Compiles a condition that is written in CEL, the Common Expression Language.

    The function that is returned raises AbsentError for a missing key, and ValueError for any other
    failure.
    """
    try:
        program = _environment().compile(source)
    except ImportError:
        raise ValueError(
            "a CEL condition needs the extra: pip install 'thoughtgraph[cel]'"
        ) from None
    except RuntimeError as error:
        raise ValueError(f"the CEL does not compile: {_reason(str(error))}") from None

    def holds(facts: dict[str, Any]) -> bool:
        action = _DEFAULTS | {name: facts[name] for name in _OWN if name in facts}
        try:
            result = program.eval(data={"action": action | {"context": facts}})
            value = result.value()
        except Exception as error:
            raise ValueError(_reason(str(error))) from None
        # An error comes back as a value, and one that Python takes for true.
        if isinstance(value, bool):
            return value
        if str(result.type()) != "ERROR":
            raise ValueError(f"the condition gives {str(value)[:80]!r}, not true or false")
        if missing := re.search(r'Key not found in map : "?([^"]*)', value):
            raise AbsentError(missing[1])
        raise ValueError(_reason(value))

    return holds


@cache
def _environment() -> Any:
    from cel_expr_python import cel

    return cel.NewEnv(variables={"action": cel.Type.Map(cel.Type.STRING, cel.Type.DYN)})


def _reason(message: str) -> str:
    return re.sub(r"^(?:[A-Z_]+: )+(?:<input>:\d+:\d+: )?", "", message.partition("\n")[0])[:300]
