"""Renders a decision for the terminal, with its deliberation as a timeline."""

from collections.abc import Iterator

from thoughtgraph.core.times import parse_time
from thoughtgraph.decisions.records import Json
from thoughtgraph.terminal.text import Line, cut, fields, local, plain
from thoughtgraph.text.plural import pluralize

_OUTCOMES = {"success": "green", "partial": "yellow", "failure": "red", "abandoned": "red"}
_MOST_FOUND = 5


def decision_line(made: Json) -> Line:
    if made.get("made_by") == "person":
        text = " ".join(made["title"].split())
        return [(f"{made['id']}  ", "dim"), ("person  ", "blue"), (cut(text, 200), "")]
    outcome = made.get("outcome")
    return [
        (f"{made['id']}  ", "dim"),
        ("⛔ " if made.get("blocked") else "", "red"),
        (made.get("decision") or made["title"], ""),
        (f"  {outcome}" if outcome else "", _OUTCOMES.get(outcome or "", "")),
    ]


def decision_lines(made: Json) -> Iterator[Line]:
    yield [("● ", "blue"), (made["decision"], "bold")]
    about = [
        f"decision {made['id']}",
        local(made["created_at"]),
        made["category"],
        f"{made['stakes']} stakes",
    ]
    confidence = f"confidence {made['confidence']:g}"
    if "confidence_before_outcome" in made:
        confidence += f" ({made['confidence_before_outcome']:g} before the outcome)"
    yield plain(f"  {' · '.join(about)} · {confidence}", "dim")
    for name, message in {
        each["guardrailId"]: each["message"] for each in made.get("blocks", ())
    }.items():
        yield plain(f"  ⛔ recorded against the block {name}: {message}", "red")
    for flag in made.get("needs_review", ()):
        yield plain(f"  ! needs review: {flag}", "yellow")
    found = made.get("deliberation") or {}
    inputs = {each["id"]: each for each in found.get("inputs", ())}
    for step in found.get("steps", ()):
        yield from _step_lines(step, inputs.get((step.get("inputs_used") or [None])[0], {}))
    if not found.get("steps"):
        yield plain("  nothing was consulted before it", "dim")
    if found.get("expired_inputs"):
        yield plain(
            f"  ! {pluralize(found['expired_inputs'], 'earlier input')} too old to attach", "yellow"
        )
    for each in found.get("convergence", {}).get("on", ()):
        yield plain(
            f"  converged on {each['id']} ({pluralize(len(each['inputs']), 'input')})", "cyan"
        )
    for reason in made["reasons"]:
        yield [(f"  reason, {reason['type']} (reported): ", "dim"), (reason["text"], "")]
    if outcome := made["outcome"]:
        result = f": {made['actual_result']}" if made["actual_result"] else ""
        yield [("  outcome ", "dim"), (outcome, _OUTCOMES.get(outcome, "")), (result, "")]


def choice_lines(choice: Json) -> Iterator[Line]:
    """A decision that the person made, with what the agent had read before it."""
    yield [("● ", "blue"), (choice["decision"], "bold")]
    about = [f"decision {choice['id']}", local(choice["created_at"]), "the person's (observed)"]
    turn = f", turn {choice['turn']}" if choice["turn"] else ""
    yield plain(f"  {' · '.join(about)} · session {choice['session']}{turn}", "dim")
    if choice["rewound"]:
        yield plain("  ! the person later rewound the conversation to before this", "yellow")
    for option in choice["options"]:
        yield [("  offered ", "dim"), (option, "")]
    found = choice["deliberation"]
    if found["session"] != choice["session"]:
        yield plain(f"  the plan was made in session {found['session']}", "dim")
    if found["earlier_inputs"]:
        yield plain(f"  {pluralize(found['earlier_inputs'], 'earlier read')} left out", "dim")
    for step in found["steps"]:
        yield from _step_lines(step, {})


def decision_detail(made: Json) -> list[Line]:
    if made.get("made_by") == "person":
        return list(choice_lines(made))
    names = ("recorded_by", "context", "pattern", "project", "lessons", "review_by", "reviewed_by")
    changes = [
        (
            f"{each['change']} {local(each['at'])}",
            f"by {each['by']}: {field['name']} from {field['from'] or 'nothing'}"
            f" to {field['to'] or 'nothing'}",
        )
        for each in made.get("changes", ())
        for field in each["fields"]
    ]
    return [
        *decision_lines(made),
        [],
        *fields(
            *((name.replace("_", " "), made.get(name)) for name in names),
            ("tags", ", ".join(made["tags"])),
            *changes,
        ),
    ]


def _step_lines(step: Json, given: Json) -> Iterator[Line]:
    # A client's own steps may have no time, or one that is none.
    time = (
        local(step["timestamp"], "%H:%M:%S")
        if parse_time(step.get("timestamp")) is not None
        else " " * 8
    )
    marks = [
        step.get("basis") != "observed" and step.get("basis"),
        step.get("after_decision") and "written afterwards",
    ]
    closing = step.get("action") == "decision_recorded"
    yield [
        (f"  {time} {'└' if closing else '├'} ", "dim"),
        (
            step.get("thought") or step.get("action", ""),
            "bold" if closing else "red" if given.get("allowed") is False else "",
        ),
        (f" ({', '.join(str(mark) for mark in marks if mark)})" if any(marks) else "", "dim"),
    ]
    names = [
        hit["id"] + (f"@{hit['revision']}" if hit.get("revision") else "")
        for hit in given.get("found", ())
    ]
    names += given.get("choices", [])
    names += [rule["guardrailId"] for rule in given.get("fired", ())]
    if names and given.get("type") != "lookup":
        more = f" and {len(names) - _MOST_FOUND} more" if len(names) > _MOST_FOUND else ""
        yield plain(f"           │   {', '.join(names[:_MOST_FOUND])}{more}", "dim")
