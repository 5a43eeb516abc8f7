"""Sentences as token ids. The special ids are part of the run format."""

from array import array
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from heedful.errors import HeedfulError

PAD, UNKNOWN, START, END = 0, 1, 2, 3
MASK = UNKNOWN  # Bytes spell whatever is unknown, which leaves this id free for pretraining.
MAX_PIECES = 1024  # A side, in training and scoring.
SPARE_PIECES = 10  # A translation may be this much longer than its source suggests.

Integers = NDArray[np.int64]


@dataclass(frozen=True)
class Sentences:
    """Many sentences in one flat array: sentence i is `ids[starts[i]:][:lengths[i]]`, without special marks."""

    ids: NDArray[np.int32]
    starts: Integers
    lengths: Integers

    @staticmethod
    def of(sentences: Iterable[Iterable[int]]) -> "Sentences":
        ids, ends = array("i"), array("q", [0])
        for sentence in sentences:
            ids.extend(sentence)
            ends.append(len(ids))
        bounds = np.frombuffer(ends, dtype=np.int64)
        return Sentences(np.frombuffer(ids, dtype=np.int32), bounds[:-1], np.diff(bounds))

    def __len__(self) -> int:
        return len(self.lengths)

    def select(self, rows: Integers) -> "Sentences":
        return Sentences(self.ids, self.starts[rows], self.lengths[rows])

    def padded(self) -> Integers:
        """[sentence, position]: each sentence, then END, then PAD."""
        columns = np.arange(self.lengths.max() + 1)
        inside = columns < self.lengths[:, None]
        table = np.full(inside.shape, PAD, dtype=np.int64)
        table[inside] = self.ids[(self.starts[:, None] + columns)[inside]]
        table[np.arange(len(self)), self.lengths] = END
        return table


def within_limit(sources: Sentences, targets: Sentences, corpus_name: str) -> Integers:
    """The rows that are short enough to train on or to score."""
    rows = np.flatnonzero(np.maximum(sources.lengths, targets.lengths) <= MAX_PIECES)
    if not len(rows):
        raise HeedfulError(f"Every pair in {corpus_name} is over {MAX_PIECES:,} pieces. Put one sentence a line.")
    return rows
