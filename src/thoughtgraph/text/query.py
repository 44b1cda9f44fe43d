"""A task as the words to search documents for, with small talk set apart."""

import re
from dataclasses import dataclass
from functools import lru_cache

from thoughtgraph.text.redact import REDACTED
from thoughtgraph.text.words import plain_words, root_of, whole_names

# These are never the subject of a task.
_CHAT = frozenset(
    """
    actually again ah ahead almost already alright also always another any anything anyway awesome
    bad basically better bit bitte both bother bye carry certainly cheers come comes cool course
    danke definitely directly done dont each either else enough even ever everything exactly
    excellent fair far fine go goes going gone good got gracias great guess happy he hello her
    here hey hi him his hmm honestly hope huh im ja just kind kindly knew know less let lets lgtm
    like lol lot love made make many maybe mean means meant mention merci might mind more much
    must need needed needs nein never nice nope normally nothing now obrigado oh ok okay once one
    ones only oops other ought oui perfect perhaps pls pretty probably quite rather real really
    right said say seem seems sense shall she some something sorry sound sounds still stuff such
    sure tell than thank thanks thing things think thinking though thought thoughts thx together
    too totally uh um vale very want wanted way weiter well went whatever wonder worry wow yeah
    yep yes yet yup
    sí спасибо да нет 好的 谢谢 继续 はい ありが りがと がとう
    """.split()  # noqa: SIM905
)
# People steer an agent with these. They help to rank documents, but are no reason to give one.
_STEERING = frozenset(
    """
    above accept add address after afternoon agree all alternative amend answer apply approach
    approve ask attempt back before begin between branch break broke broken bug build cancel
    change check choice choose clean clear code comment commit compare complete confirm confuse
    continue correct create current day decide delete describe detail diff discuss do doc double
    down draft earlier easy edit end error evening example exist explain fail feedback few figure
    file find finish first fix follow forget forward function git github give happen help hold
    idea ignore implement improve individual instead integration investigate issue item job keep
    last later leave left line lint list little local long look main manual master md merge method
    minor minute mistake moment morning move multiple new next night nit note off old open option
    origin out over parent part pass pause pick plan point pr prefer previous problem proceed
    progress pull push put question quick read ready reason rebase recap redo refactor remain
    remove rename repeat reply rerun respond rest result resume retry revert review run same save
    second see ship short shorter show simple simpler simplify skip slow small solution squash
    stage start stash status step stop stuck suggest summarise summarize summary take task term
    test third through tidy time today todo tomorrow try turn two typo understand undo unit until
    up update use verify wait week whole work write wrong yesterday
    """.split()  # noqa: SIM905
)
# A question about a procedure needs no other subject: "how do I run the tests?"
_ASKS_HOW = re.compile(
    r"(?i)\b(?:how (?:to|(?:do|does|can|should) (?!you\b))|where (?:do|does|should) (?!you\b)"
    r"|what(?: is|'s| are) (?:the|our) (?:way|process|steps|policy|rules?|conventions?)\b)"
)


_CODE = re.compile(r"\b(?:[A-Z]{3,}|[A-Za-z]+\d\w*)\b|(?<=`)\w+(?=`)")


@dataclass(frozen=True, slots=True, eq=False)
class Word:
    """One word of a task."""

    text: str
    root: str
    steers: bool = False
    # Whether it is a whole name such as `max_body_size`, whose parts are words too.
    is_name: bool = False
    # Whether it is written like code: `ECONNRESET`, `E501`, `maxAge`.
    is_code: bool = False

    @property
    def is_chat(self) -> bool:
        return self.text in _CHAT


def words_of(task: str) -> list[Word]:
    """The task's words in order and with repeats, and then its whole names, such as `max_size`."""
    task = task.replace(REDACTED, " ")
    asks_how = _ASKS_HOW.search(task)
    codes = {code.lower() for code in _CODE.findall(task)}
    words = [
        Word(
            text,
            root,
            _is_slight(text) or text in _CHAT or (not asks_how and _steers(root)),
            is_code=text in codes,
        )
        for text in plain_words(task)
        if (root := root_of(text))
    ]
    # A hyphen alone also joins ordinary words, as in "follow-up".
    identifiers = set(whole_names(re.sub(r"(?<=\w)-(?=\w)", " ", task)))
    names = whole_names(task)
    return words + [Word(n, root_of(n), is_name=True, is_code=n in identifiers) for n in names]


def is_everyday(word: str) -> bool:
    """Whether a prompt may hold this word without being about it."""
    return word in _CHAT or _steers(root_of(word))


@lru_cache(maxsize=4096)
def _steers(root: str) -> bool:
    # Stemming the whole list would take a tenth of the hook's time.
    start = root[:2] if len(root) < 4 else root[:3]
    return any(root_of(word) == root for word in _STEERING if word.startswith(start))


def _is_slight(word: str) -> bool:
    """Whether a word is too short to tell anything, as in "option B" or "the first 20".

    Three digits are long enough, since they may be a status code.
    """
    return word.isascii() and len(word) < (3 if word.isdigit() else 2)
