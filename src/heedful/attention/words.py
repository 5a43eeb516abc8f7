"""From weights between pieces to weights between words."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

Span = tuple[int, int]  # The start and end of a piece or word in its text. A start or end mark has an empty one.
Floats = NDArray[np.float32]
Flags = NDArray[np.bool_]


def membership(words: Sequence[Span], pieces: Sequence[Span]) -> Flags:
    """[word, piece]: which overlap. One piece may belong to two words, as "cannot" does to "can" and "not"."""
    word = np.reshape(words, (-1, 1, 2))
    piece = np.reshape(pieces, (1, -1, 2))
    later_start = np.maximum(word[..., 0], piece[..., 0])
    earlier_end = np.minimum(word[..., 1], piece[..., 1])
    return np.asarray(later_start < earlier_end)


def merge_pieces(weights: Floats, queries: Flags, keys: Flags) -> Floats:
    """A query word takes the mean of its pieces, and a key word their sum (Clark et al., 2019)."""
    mean = queries / queries.sum(1, keepdims=True).clip(1)
    total = keys / keys.sum(0).clip(1)  # Words that share a piece share its weight.
    return np.asarray(mean.astype(np.float32) @ weights @ total.T.astype(np.float32))
