"""Finds the sentences in which a person corrected an agent, or told it how to work."""

import re
from collections.abc import Iterator
from hashlib import sha256
from typing import NamedTuple

from thoughtgraph.explain.conversation import Conversation, position
from thoughtgraph.explain.requests import is_steering
from thoughtgraph.explain.rules.session import sentences_of
from thoughtgraph.timeline.facts import ChoiceFacts
from thoughtgraph.timeline.rows import Entry, Session

# A longer message is a task or pasted text, and a longer sentence is no rule.
_LONGEST_MESSAGE = 600
_LONGEST_SENTENCE = 240
_FILLER = r"(?:(?:and|but|also|so|ok|okay|oh|please|pls|just|again|wait|no|actually|we|you)\W+)*"
_CORRECTS = re.compile(
    rf"(?:^|[,;:(—–-] ?){_FILLER}(?:don['’]?t(?! (?:know|think|have|we|you|see))|do not"
    r"|never(?! mind)|always|stop \w+ing|avoid|prefer|remember(?: to|:)|no more|must"
    r"|should(?: not|n['’]t)? (?:\w+ ){0,2}us(?:e|ing))\b"
    rf"|^(?:no|nope|nah|wrong|again)[,.!:;—–-]|^{_FILLER}use\b|\b(?:instead of|rather than)\b"
    r"|\b(?:use|using|call|write|run)\b.*(?:\binstead\b|, not\b)|\bno need\b|\bfrom now on\b"
    r"|\byou (?:forgot|missed|keep|didn['’]?t|did not|should have|haven['’]t)\b"
    r"|\bi (?:\w+ )?(?:told you|said|asked you)\b|\bwhy (?:did|are|do|would) you\b"
    r"|\blet['’]?s (?:not|avoid|never)\b"
    # The like in German, French, Spanish, Portuguese, Norwegian, Russian, and then in Chinese,
    # Japanese and Korean.
    r"|\b(?:nein|nie(?:mals)?|immer|(?:an)?statt|bitte (?:nicht|keine?)|jamais|toujours|au lieu d"
    r"|nunca|siempre|sempre|en (?:vez|lugar) de|em vez de|no uses|não use|aldri|alltid|ikke bruk"
    r"|нет|никогда|всегда|вместо|не (?:надо|нужно|используй))\b"
    r"|不要|别用|不许|禁止|总是|而不是|ないで|必ず|ではなく|지 마|항상|대신",
    re.IGNORECASE,
)
# Text that a host or a program wrote in the person's place.
_NOT_TYPED = re.compile(r"[/<{\[]|Operation stopped by hook|Caveat:|Stop hook")
_PASTED = re.compile(r"(?s:```.*?(?:```|\Z))|^\s*[>$❯+].*", re.MULTILINE)


class Correction(NamedTuple):
    """One sentence of the person's."""

    words: str
    # "rejection" of a step, "interruption" of the agent, or an ordinary "prompt".
    occasion: str
    # The prompt, or the entry that records the rejection.
    entry: Entry
    session: Session
    turn: int | None

    @property
    def is_plain(self) -> bool:
        """False for what counts only because it followed an interruption."""
        return self.occasion != "interruption" or bool(_CORRECTS.search(self.words))

    @property
    def id(self) -> str:
        named = f"{self.session.name}\0{self.entry.ref}\0{self.words}"
        return sha256(named.encode(errors="replace")).hexdigest()[:10]


def corrections_in(conversation: Conversation) -> Iterator[Correction]:
    """All that was said to reject a step counts. Of a prompt, the sentences that correct do.

    The first sentence after an interruption counts too, unless it asks, or only says to go on.
    """
    for entry, occasion, message in _messages(conversation):
        if entry.origin is not None or conversation.is_rewound(entry):
            continue
        if len(message) > _LONGEST_MESSAGE or _NOT_TYPED.match(message):
            continue
        sentences = list(sentences_of(_PASTED.sub("", message)))
        for at, sentence in enumerate(sentences):
            follows_no = at > 0 and re.fullmatch(
                r"(?i)(?:no|nope|stop|wrong)\W*", sentences[at - 1]
            )
            interrupts = (
                occasion == "interruption"
                and at == 0
                and "?" not in sentence
                and not is_steering(sentence)
            )
            counts = (
                occasion == "rejection" or interrupts or follows_no or _CORRECTS.search(sentence)
            )
            if counts and len(sentence) <= _LONGEST_SENTENCE:
                turn = conversation.turn_of(entry)
                yield Correction(
                    sentence.lstrip("-* "), occasion, entry, conversation.session, turn
                )


def _messages(conversation: Conversation) -> list[tuple[Entry, str, str]]:
    whole = conversation.whole_prompts(conversation.prompts)
    interrupted = {conversation.turn_of(each) for each in conversation.interruptions}
    found = [
        (prompt, "interruption" if before in interrupted else "prompt", whole[prompt.id])
        for before, prompt in enumerate(conversation.prompts)
    ]
    for choice in conversation.choices:
        if (facts := choice.facts_as(ChoiceFacts)).type == "rejection":
            found.append((choice, "rejection", facts.answer))
    return sorted(found, key=lambda message: position(message[0]))
