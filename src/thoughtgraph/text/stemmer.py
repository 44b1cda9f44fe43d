"""Reduces an English word to its stem with Snowball, so that "deploy" finds "deployment"."""

import sys
from functools import cache
from importlib import import_module
from types import ModuleType
from typing import Any

# Snowball would take the s of these for a plural, and so confuse "iOS" with "IO".
_NOT_PLURAL = frozenset(
    {"alias", "aws", "bias", "canvas", "cors", "dns", "gas", "https", "ios", "lens", "rds", "saas",
     "sms", "tls"}
)  # fmt: skip
_PLURAL_IN_US = frozenset({"cpus", "gpus", "menus", "skus"})


def stem(word: str) -> str:
    """Takes a word in lower case. Related words give one result, which need not be a word."""
    if len(word) < 3 or not word.isalpha():
        # A word with a digit has no ending but the plural: "EC2s".
        return word.removesuffix("s") if len(word) > 3 else word
    if word in _NOT_PLURAL or (word.endswith("es") and word[:-2] in _NOT_PLURAL):
        return word.removesuffix("es")
    # Snowball leaves the plural of an abbreviation alone: "PRs", "VMs", "CPUs".
    if word in _PLURAL_IN_US or (word[-1] == "s" != word[-2] and set(word).isdisjoint("aeiouy")):
        return word[:-1]
    # A stemmer holds the word that it works on, so threads cannot share one.
    root: str = _english()().stemWord(word)
    return root


@cache
def _english() -> Any:
    """Snowball's English stemmer alone. Its package would import 37 languages, in 30 ms."""
    from importlib.util import find_spec

    spec = find_spec("snowballstemmer")
    if spec is None:
        raise ModuleNotFoundError("No module named 'snowballstemmer'")
    package = sys.modules.setdefault("_snowball", ModuleType("_snowball"))
    package.__path__ = list(spec.submodule_search_locations or ())
    return import_module("_snowball.english_stemmer").EnglishStemmer
