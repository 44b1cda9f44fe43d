"""The English stemmer of version 1 of the gates. Traces recorded then are replayed with it.

Any change here would make those traces differ from what was recorded.
"""

import re

_NOT_PLURAL = frozenset(
    {"alias", "aws", "bias", "canvas", "cors", "dns", "gas", "https", "ios", "lens", "news",
     "rds", "saas", "series", "sms", "species", "tls"}
)  # fmt: skip
_NOT_INFLECTED = frozenset({"embed", "during", "evening", "marketing", "morning", "nothing"})
_VOWEL = re.compile("[aeiouy]")
_SYLLABLE = re.compile("[aeiouy]+[^aeiouy]")
# One short syllable: its final e is what tells "plane" from "plan".
_SHORT = re.compile("[^aeiouy]*[aeiouy][^aeiouwxy]")


def stem(word: str) -> str:
    """Takes a word in lower case. Related words give one result, which need not be a word."""
    if len(word) < 3 or word in _NOT_PLURAL:
        return word
    word = _without_tense(_singular(word))
    if word.endswith("ation") and len(word) > 7:
        word = word[:-3] + "e"
    elif word.endswith("ment") and _syllables(word[:-4]) > 1:
        word = word[:-4]
    if word.endswith("ate") and _syllables(word[:-3]) > 1:
        word = word[:-3]
    if len(word) > 3 and word.endswith("e") and not _SHORT.fullmatch(word[:-1]):
        word = word[:-1]
    if word.endswith("ll") and _syllables(word) > 1:
        word = word[:-1]
    return word[:-1] + "i" if len(word) > 2 and word.endswith("y") else word


def _singular(word: str) -> str:
    if word.endswith("es") and word[:-2] in _NOT_PLURAL:
        return word[:-2]
    if word.endswith("s") and not word.endswith("ss"):
        # "status" keeps its s, while "CPUs" and "menus" do not.
        latin = word.endswith("us") and _VOWEL.search(word[:-2]) and word != "menus"
        return word if latin else word[:-1]
    return word


def _without_tense(word: str) -> str:
    if word in _NOT_INFLECTED or word.endswith("eed"):
        return word
    root = word.removesuffix("ing") if word.endswith("ing") else word.removesuffix("ed")
    if root == word or len(root) < 2 or not _VOWEL.search(root):
        return word
    if len(root) > 3 and root[-1] == root[-2] and root[-1] not in "aeiouflsz":
        return root[:-1]
    return root + "e" if _SHORT.fullmatch(root) or root.endswith(("at", "u")) else root


def _syllables(word: str) -> int:
    return len(_SYLLABLE.findall(word))
