"""Which commands fail most often."""

import re
from collections import defaultdict
from collections.abc import Sequence

from thoughtgraph.capture.checks.runners import program_of
from thoughtgraph.explain.answers import Section, short
from thoughtgraph.explain.query_context import QueryContext
from thoughtgraph.explain.rates import Rate
from thoughtgraph.explain.rules.session import AuditedSession
from thoughtgraph.explain.rules.steps import checks_of, commands_of, kind_of_tool
from thoughtgraph.explain.scope import Scope
from thoughtgraph.timeline.rows import Entry

_MOST_LISTED = 10
# Programs that only prepare, and those whose exit code is an answer.
_NO_FAILURE = ("cd", "echo", "export", "source", ".", "set", "grep", "rg", "diff", "test", "which")
# Programs whose first words name the task.
_WITH_TASKS = re.compile(
    r"git|gh|go|cargo|npm|npx|pnpm|yarn|bun|deno|make|mise|just|uv|poetry|pip3?|python3?|docker"
    r"|kubectl|dotnet|mvnw?|gradlew?|bundle|rake|mix|swift|composer|terraform|ruff|golangci-lint"
)
_PASS_ON = ("run", "exec", "pr", "issue", "compose", "mod")


def failing_commands(
    context: QueryContext, sessions: Sequence[AuditedSession], scope: Scope
) -> Section:
    """A check that failed behind a pipe counts as a failure, whatever the exit code."""
    rates: dict[str, Rate] = defaultdict(Rate)
    failures: dict[str, list[Entry]] = defaultdict(list)
    for audited in sessions:
        for step in audited.steps:
            if kind_of_tool(step.tool) != "shell" or step.status not in ("ok", "failed"):
                continue
            is_own = step.origin is None and scope.includes(audited.session.name, step.at)
            if is_own and (name := _name_of(step)):
                failed = step.status == "failed" or any(c.passed is False for c in checks_of(step))
                rates[name].add(failed)
                failures[name] += [step] if failed else []
    names = sorted((name for name in rates if rates[name].count > 1), key=lambda n: -rates[n].count)
    facts = [
        context.fact(
            max(failures[name], key=lambda step: step.at),
            f"{short(name, 80)}: failed {rates[name].as_share()}",
            "inferred",
            command=name,
            failed=rates[name].as_counts(),
        )
        for name in names[:_MOST_LISTED]
    ]
    return Section("Commands that fail most", facts)


def _name_of(step: Entry) -> str:
    """Names a command by its programs and their tasks alone: `npm run lint && npm test`."""
    names, is_filter = [], False
    for command in commands_of(step):
        program = program_of(command.words[0]) if command.words else "echo"
        if not is_filter and program not in _NO_FAILURE and not command.here_document:
            words = [word for word in command.words[1:] if re.fullmatch(r"[a-z][\w:-]*", word)]
            count = 2 if words and words[0] in _PASS_ON else 1
            names.append(
                " ".join([program, *words[: count * bool(_WITH_TASKS.fullmatch(program))]])
            )
        is_filter = command.operator == "|"
    return " && ".join(dict.fromkeys(names))
