"""Finds the request behind a step: what the person asked for, and not only said last."""

import re
from typing import NamedTuple

import msgspec

from thoughtgraph.conversation.events import Content
from thoughtgraph.explain.conversation import Conversation, position
from thoughtgraph.explain.query_context import QueryContext
from thoughtgraph.timeline.facts import ChoiceFacts, StepFacts
from thoughtgraph.timeline.rows import Entry

# Words with which people tell an agent to go on, agree, or wrap up. They name no work.
_STEERING = frozenset(
    """
    a about again agree agreed ahead all alright also and any apply approve approved are as awesome
    be both branch but by can carry change changes ci commit committed continue cool correct could
    create did do does doing don done draft everything excellent fine finish first fix for from go
    going good got great green have i if implement in is issue issues it just k keep last let lets
    lgtm like lint ll looks make me merge my next nice no nope not now of oh ok okay on one open
    option or our perfect plan please pls pr proceed push ready resume retry right run s second
    ship so sound sounds start step steps still sure t test tests thank thanks that the them then
    there these think third this those to too try up us was way we what will with work works would
    y ya yea yeah yep yes you your yup
    """.split()  # noqa: SIM905
)
# A number of one digit more often picks from a list that the agent has just given.
_NAMED_WORK = re.compile(
    r"\bfix (?:the |all (?:the )?)?(?:tests?|lint|ci)\b|(?:#|\b(?:issue|pr) )\d\d", re.IGNORECASE
)
# How far back a steering prompt can point.
_MOST_TURNS_BACK = 8
# A prompt this long usually makes sense without those before it.
_SELF_CONTAINED = 400


class Request(NamedTuple):
    """The prompts behind a step."""

    # The last prompt that says what to do, and the prompt of the step's own turn. Often the same.
    asked: Entry
    last: Entry


class Plan(NamedTuple):
    """An approved plan, and the step that proposed it, in this session or another."""

    approval: Entry
    proposal: Entry | None
    text: str | None


def is_steering(prompt: str) -> bool:
    """Whether a prompt only agrees or tells the agent to go on, as "yes, commit this" does."""
    words = re.findall(r"[^\W\d_]+", prompt.lower())
    return len(words) <= 12 and all(
        word in _STEERING or (len(word) == 1 and word.isascii()) for word in words
    )


def names_work(prompt: str) -> bool:
    """Whether a prompt says what to do. "Fix the tests" does, though it has only steering words."""
    return not is_steering(prompt) or bool(_NAMED_WORK.search(prompt))


def request_behind(conversation: Conversation, entry: Entry) -> Request | None:
    turn = conversation.turn_of(entry)
    if turn is None:
        return None
    last = conversation.prompts[turn - 1]
    earlier = [
        each for each in conversation.prompts[:turn] if not conversation.is_rewound(each, entry)
    ]
    recent = reversed(earlier[-_MOST_TURNS_BACK:])
    return Request(next((each for each in recent if names_work(each.text)), last), last)


def prompts_leading_to(conversation: Conversation, request: Entry, path: str | None) -> list[Entry]:
    """The earlier prompts that a short request may follow up, oldest first.

    They reach back over discussion, over work on the same file, and over work that was still going
    on when the next prompt came. They stop at a commit.
    """
    if len(conversation.whole_prompts([request])[request.id]) >= _SELF_CONTAINED:
        return []
    earlier = conversation.prompts[: conversation.prompts.index(request)][-_MOST_TURNS_BACK:]
    replies = conversation.replies(earlier)
    found, until = [], request
    for prompt in reversed(earlier):
        steps = conversation.entries(
            "e.kind = 'step' AND e.status = 'ok' AND e.rank BETWEEN ? AND ?",
            prompt.rank,
            until.rank,
        )
        until = prompt
        if conversation.is_rewound(prompt, request):
            continue
        written = {each for step in steps if step.files for each in step.files.wrote}
        has_committed = any(step.facts_as(StepFacts).made_commits for step in steps)
        said = replies.get(prompt.ref)
        was_going_on = said and steps and said[-1].at <= steps[-1].at
        if has_committed or (written and path not in written and not was_going_on):
            break
        if names_work(prompt.text):
            found.append(prompt)
    return found[::-1]


def plan_before(context: QueryContext, conversation: Conversation, entry: Entry) -> Plan | None:
    """The last plan that the person approved before the entry."""
    for approval in reversed(conversation.choices):
        digest = approval.facts_as(ChoiceFacts).plan
        if (
            digest
            and position(approval) < position(entry)
            and not conversation.is_rewound(approval, entry)
        ):
            proposal, text = proposal_of(context, approval)
            return Plan(approval, proposal, text)
    return None


def proposal_of(context: QueryContext, approval: Entry) -> tuple[Entry | None, str | None]:
    """The step that proposed an approved plan, found by the plan's text, and that text."""
    rows = context.db.rows(
        "SELECT s.id, t.ref, v.body FROM texts t JOIN sessions s ON s.name = t.session"
        " JOIN events v ON v.seq = t.id WHERE t.digest = ? AND v.at <= ? ORDER BY v.at DESC, t.id",
        approval.facts_as(ChoiceFacts).plan,
        approval.at,
    )
    for session, ref, body in rows:
        for step in context.entries(
            "e.session = ? AND e.ref = ? AND e.origin IS NULL", session, ref
        ):
            return step, msgspec.json.decode(body, type=Content).text
    return None, None


def gist_of_plan(plan: str) -> str:
    """The first paragraph of prose, in which a plan usually says what the problem is."""
    paragraphs = (re.sub(r"(?m)^#.*\n?", "", part).strip() for part in re.split(r"\n\s*\n", plan))
    prose = (part for part in paragraphs if not part.startswith(("|", "-", "```")))
    return next((part for part in prose if len(part) > 60), "")
