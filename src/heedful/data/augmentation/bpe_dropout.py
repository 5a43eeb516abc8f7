"""BPE dropout (Provilkov et al., 2020): the same words, now and then in smaller pieces."""

import numpy as np
from numpy.typing import NDArray

from heedful.data.tokens import PAD, Sentences


def bpe_dropout(text: Sentences, halves: NDArray[np.int32], rate: float, generator: np.random.Generator) -> Sentences:
    """Undo each piece's last merge with probability `rate`. That is cheaper than encoding the text again."""
    drawn = generator.random(len(text.ids), np.float32) < rate
    split = np.flatnonzero(drawn & (halves[text.ids, 0] != PAD))
    first_halves, second_halves = halves[text.ids[split]].T
    ids = np.insert(text.ids, split + 1, second_halves)
    ids[split + np.arange(len(split))] = first_halves

    def moved(positions: NDArray[np.int64]) -> NDArray[np.int64]:
        return positions + np.searchsorted(split, positions)  # One on for each split before it.

    starts = moved(text.starts)
    return Sentences(ids, starts, moved(text.starts + text.lengths) - starts)
