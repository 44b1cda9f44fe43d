"""Steps and the activity between them: one line each, and in full."""

from collections.abc import Iterator, Sequence

from thoughtgraph.conversation.events import Edit
from thoughtgraph.explain.timeline import ActivityView, EntryView, LinkView, StepView
from thoughtgraph.explain.tokens import Tokens
from thoughtgraph.explain.turns import TurnView
from thoughtgraph.terminal.text import Line, fields, local, plain
from thoughtgraph.text.plural import pluralize

_MARKS = {
    "ok": ("✓", "green"),
    "failed": ("✗", "red"),
    "rejected": ("⊘", "yellow"),
    "unknown": ("?", "yellow"),
}
_RESULTS = {True: ("passed", "green"), False: ("failed", "red"), None: ("unknown", "yellow")}
_LINK_WORDS = {
    "drew_on": "drew on",
    "after_failure": "after the failure of",
    "checked_by": "checked by",
}
_STATUS_WORDS = {"unknown": "unknown: no result was seen"}


def entry_line(entry: EntryView, project: str | None = None) -> Line:
    body = (
        _step_line(entry, project)
        if isinstance(entry, StepView)
        else _activity_line(entry, project)
    )
    if entry.inherited_from:
        body = [("(inherited) ", "dim"), *((text, "dim") for text, _ in body)]
    return [(local(entry.at, "%H:%M:%S "), "dim"), ("↳ " if entry.subagent else "", "dim"), *body]


def _step_line(step: StepView, project: str | None) -> Line:
    return [
        _MARKS["failed" if step.check and step.check.passed is False else step.status],
        (f" {step.tool} ", "bold"),
        *(
            (f"[{each.kind} {_RESULTS[each.passed][0]}] ", _RESULTS[each.passed][1])
            for each in step.checks
        ),
        ("[guided] " if step.guided else "", "cyan"),
        (_within(step.command, project), ""),
    ]


def _activity_line(entry: ActivityView, project: str | None) -> Line:
    facts = entry.facts
    match entry.kind:
        case "prompt":
            return [
                (f"» {entry.turn}. " if entry.turn else "» ", "bold cyan"),
                (entry.text, "cyan"),
            ]
        case "given":
            return [("+ given without a gate ", "dim"), (_within(entry.text, project), "")]
        case "interruption":
            return plain("─ interrupted by the person", "yellow")
        case "rewind":
            return plain("─ rewound: the last turns were taken out of the context", "yellow")
        case "choice":
            return [("● the person decided ", "blue"), (entry.text.replace(f"{project}/", ""), "")]
        case "compaction":
            return plain("─ compaction: earlier context may be gone", "yellow")
        case "subagent":
            state = "finished" if entry.status == "ok" else "started"
            return plain(f"sub-agent {entry.text or entry.subagent} ({state})", "dim")
        case "trace":
            outcome = f"{facts['selected']} selected / {facts['skipped']} skipped "
            return [("◆ trace ", "magenta"), (outcome, ""), (entry.text, "dim")]
        case "retrieval":
            returned = f"◇ {pluralize(len(facts['documents']), 'document')} returned "
            dropped = facts.get("dropped_attributes")
            lost = f"({pluralize(dropped, 'attribute')} dropped) " if dropped else ""
            return [(returned, "magenta"), (lost, "yellow"), (entry.text, "")]
        case "read" | "write":
            titles = ", ".join(
                f"{each['title']} @{each['revision']}" for each in facts["records"][:5]
            )
            asked = f" for '{facts['query']}'" if "query" in facts else ""
            return [
                (f"{'▷' if entry.kind == 'read' else '▶'} {facts['label']}{asked}: ", "green"),
                (titles or "nothing", ""),
            ]
        case "decision":
            return [
                ("● decision ", "blue"),
                ("⛔ " if facts["blocked"] else "", "red"),
                (entry.text, ""),
            ]
        case "input" if facts["type"] == "reasoning":
            return [("○ thought (reported) ", "dim"), (entry.text, "")]
        case "input":
            return [("○ ", "blue"), (entry.text, "red" if entry.status == "failed" else "dim")]
        case "prohibited":
            return attempt_line(entry)
    return plain(f"{entry.kind} {entry.text}")


def attempt_line(attempt: ActivityView, repeats: int = 1) -> Line:
    facts = attempt.facts
    where = "/".join(filter(None, [facts.get("playbook"), facts.get("step")]))
    pattern = facts.get("pattern") if facts.get("pattern") != attempt.text else None
    rest = [facts.get("dimension"), pattern and f"matches {pattern}", where and f"in {where}"]
    return [
        ("⛔ prohibited attempt ", "red"),
        (f"×{repeats} " if repeats > 1 else "", "bold"),
        (attempt.text, ""),
        ("".join(f" · {part}" for part in rest if part), "dim"),
    ]


def grouped_attempts(entries: list[EntryView]) -> list[tuple[ActivityView, int]]:
    """Each distinct prohibited attempt and how often it was made, the most frequent first."""
    groups: dict[object, list[ActivityView]] = {}
    for entry in entries:
        if isinstance(entry, ActivityView) and entry.kind == "prohibited":
            names = ("playbook", "step", "dimension", "binding_source", "pattern")
            groups.setdefault((entry.text, *map(entry.facts.get, names)), []).append(entry)
    return [(group[-1], len(group)) for group in sorted(groups.values(), key=len, reverse=True)]


def entry_detail(entry: EntryView) -> list[Line]:
    common = (
        ("time", local(entry.at, "%Y-%m-%d %H:%M:%S")),
        ("sub-agent", entry.subagent),
        ("seen by", ", ".join(entry.sources)),
        ("inherited from", entry.inherited_from),
    )
    if isinstance(entry, ActivityView):
        facts = {name.replace("_", " "): fact for name, fact in entry.facts.items()}
        documents = [
            plain(f"  {found.get('id', '(no id)')}  {found.get('score', '')}")
            for found in facts.pop("documents", ())
        ]
        return [_activity_line(entry, None), *documents, [], *fields(*facts.items(), *common)]
    return [
        [_MARKS[entry.status], (f" {entry.tool}", "bold")],
        *map(plain, entry.command.split("\n")),
        *_quoted("The person said", entry.feedback, "yellow"),
        *_quoted("It failed with", entry.error, "red"),
        *([[], plain("Links (inferred)", "bold")] if entry.links else []),
        *(line for link in entry.links for line in _link_lines(link)),
        [],
        *fields(
            ("status", _STATUS_WORDS.get(entry.status, entry.status)),
            ("turn", entry.turn),
            *((each.kind, _RESULTS[each.passed][0]) for each in entry.checks),
            ("exit code", entry.exit_code),
            ("took", None if entry.duration_ms is None else f"{entry.duration_ms:,.0f} ms"),
            *((file.action, f"{file.path} ({file.basis})") for file in entry.files),
            ("guide", entry.guide),
            ("started", entry.spawned and f"sub-agent {entry.spawned}"),
            ("call id", entry.call_id),
            *common,
        ),
    ]


def turn_detail(turn: TurnView) -> list[Line]:
    marks = [
        word
        for word, is_so in (("interrupted", turn.interrupted), ("rewound", turn.rewound))
        if is_so
    ]
    return [
        plain(", ".join([f"Turn {turn.number}", *marks]), "bold"),
        *(plain(line, "cyan") for line in turn.prompt.split("\n")),
        *_quoted("The agent's last reply (reported)", turn.reply, ""),
        [],
        *fields(
            ("time", local(turn.at, "%Y-%m-%d %H:%M:%S")), ("tokens", tokens_text(turn.tokens))
        ),
    ]


def diff_lines(edits: Sequence[Edit]) -> Iterator[Line]:
    for edit in edits:
        yield from ([], plain(edit.path, "bold"))
        for hunk in edit.hunks:
            yield plain(f"@@ {hunk.line or ''}", "dim")
            yield from (plain(f"- {line.expandtabs(4)}", "red") for line in hunk.removed)
            yield from (plain(f"+ {line.expandtabs(4)}", "green") for line in hunk.added)


def tokens_text(tokens: Tokens) -> str:
    read = tokens.input + tokens.cache_read + tokens.cache_write
    return f"{read:,} in, {tokens.output:,} out" if tokens.total else ""


def _link_lines(link: LinkView) -> Iterator[Line]:
    names = f", for {', '.join(link.names[:3])}" if link.kind == "drew_on" and link.names else ""
    yield plain(f"  {_LINK_WORDS.get(link.kind, link.kind)} {link.source or link.to}{names}")
    yield from [plain(f"    {link.evidence}", "dim")] if link.evidence else []


def _quoted(title: str, text: str | None, style: str) -> list[Line]:
    lines = [plain(f"  {line}", style) for line in (text or "").split("\n")]
    return [[], plain(title, "bold"), *lines] if text else []


def _within(text: str, project: str | None) -> str:
    """A path in the project is shown from there."""
    return text.removeprefix(project.rstrip("/") + "/") if project and project != "/" else text
