"""A session's turns: each message from the person, and what came of it."""

from bisect import bisect_right
from collections import defaultdict
from itertools import accumulate

import msgspec

from thoughtgraph.core.times import format_time
from thoughtgraph.explain.conversation import Conversation
from thoughtgraph.explain.tokens import Tokens, total_of, use_by_reply
from thoughtgraph.ledger import Database


class TurnView(msgspec.Struct):
    """One message from the person, and all that followed until the next."""

    number: int
    prompt: str
    # The last text that the agent showed in the turn. It is the agent's own account: `reported`.
    reply: str | None
    at: str
    tokens: Tokens
    interrupted: bool
    # Whether the person went back to before this turn, which took it out of the context.
    rewound: bool
    # Whether a fork copied the turn from another session.
    inherited: bool
    # The id of the prompt's entry.
    node: int


def turns_of(db: Database, conversation: Conversation) -> list[TurnView]:
    prompts = conversation.prompts
    whole, replies = conversation.whole_prompts(prompts), conversation.replies(prompts)
    interrupted = {conversation.turn_of(each) for each in conversation.interruptions}
    starts, uses = list(accumulate((each.at for each in prompts), max)), defaultdict(list)
    for at, use in use_by_reply(db, conversation.session):
        uses[bisect_right(starts, at) or 1].append(use)
    return [
        TurnView(
            number=number,
            prompt=whole[prompt.id],
            reply=replies[prompt.ref][-1].text if prompt.ref in replies else None,
            at=format_time(prompt.at),
            tokens=total_of(uses[number]),
            interrupted=number in interrupted,
            rewound=conversation.is_rewound(prompt),
            inherited=prompt.origin is not None,
            node=prompt.id,
        )
        for number, prompt in enumerate(prompts, start=1)
    ]
