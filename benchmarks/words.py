"""Made-up text: 5,000 words of three syllables, that of rank r drawn with weight 1/r."""

import itertools
import random

_SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprtvz" for vowel in "aiou"]
VOCABULARY = random.Random(42).sample(
    [*map("".join, itertools.product(_SYLLABLES, repeat=3))], 5000
)
_WEIGHTS = list(itertools.accumulate(1 / rank for rank in range(1, 5001)))


def zipf_words(chance):
    return lambda count: " ".join(chance.choices(VOCABULARY, cum_weights=_WEIGHTS, k=count))
