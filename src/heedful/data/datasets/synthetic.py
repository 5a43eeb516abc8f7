"""Generated corpora, the same on every machine."""

import random

from heedful.data.corpus import Corpus
from heedful.data.languages import Pair

COPY_SPLITS = {"train": slice(1_200, 21_200), "val": slice(1_000, 1_200), "test": slice(0, 1_000)}
_SYMBOLS = "abcdefghijklmnopqrst"


def read_copy(split: str, pair: Pair) -> Corpus:
    """Sequences of 3 to 12 letters whose translation is themselves. No sequence occurs twice, in any split."""
    generator = random.Random(0)
    distinct: dict[str, None] = {}  # A set that keeps its order.
    while len(distinct) < COPY_SPLITS[split].stop:
        # Only random() is promised to give the same numbers in every version of Python.
        length = 3 + int(generator.random() * 10)
        letters = [_SYMBOLS[int(generator.random() * len(_SYMBOLS))] for _ in range(length)]
        distinct[" ".join(letters)] = None
    sequences = list(distinct)[COPY_SPLITS[split]]
    return Corpus("copy", pair, sequences, list(sequences))
