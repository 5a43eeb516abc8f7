"""Score the attention heads of any model against dependency trees. It takes plain arrays, and needs only numpy.

`Sentence`, `score_heads` and the results it returns are public; `docs/heads.md` has an example.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from heedful.attention.words import Flags, Span, membership, merge_pieces

__all__ = ["RelationScore", "Score", "Sentence", "score_heads"]

DIRECTIONS = ("dependent→governor", "governor→dependent")


@dataclass(frozen=True)
class Sentence:
    weights: ArrayLike
    """Self-attention between the pieces: [layer, head, query, key]."""
    pieces: Sequence[Span]
    """Each piece's (start, end) in the text. Marks such as `</s>` have an empty span, such as (0, 0)."""
    words: Sequence[Span]
    """Each word's (start, end) in the same text."""
    governors: Sequence[int | None]
    """The index of each word's governor, from 0. None for the root, and for any word that is not to be scored."""
    relations: Sequence[str]


@dataclass(frozen=True)
class Score:
    accuracy: float
    interval: tuple[float, float]  # 95%, by Wilson's method.
    count: int
    baseline: float  # The accuracy of always guessing `offset`.
    offset: int  # From the dependent to its governor, in words.


@dataclass(frozen=True)
class RelationScore(Score):
    head: tuple[int, int]  # Layer and head, from 0.
    direction: str
    distant: Score | None  # The same head on only the words that are not next to their governor.


class Arcs(NamedTuple):
    """Every occurrence of one relation."""

    hits: Flags  # [arc, direction, layer, head]: whether the strongest weight joined the two words.
    offsets: NDArray[np.int64]

    def distant(self) -> "Arcs":
        apart = np.abs(self.offsets) > 1
        return Arcs(self.hits[apart], self.offsets[apart])

    def usual_offset(self) -> int:
        counts = Counter(self.offsets.tolist())
        return int(max(counts, key=lambda offset: (counts[offset], -abs(offset), offset)))


def score_heads(choose_on: Iterable[Sentence], score_on: Iterable[Sentence]) -> dict[str, RelationScore]:
    """For each relation in both sets, commonest first: the best head on one set, scored on the other."""
    chosen, held_out = tally(choose_on), tally(score_on)
    shared = sorted(chosen.keys() & held_out.keys(), key=lambda name: (-len(held_out[name].offsets), name))
    return {name: _score_relation(chosen[name], held_out[name]) for name in shared}


def tally(sentences: Iterable[Sentence]) -> dict[str, Arcs]:
    hits, offsets = defaultdict(list), defaultdict(list)
    for sentence in sentences:
        strongest = _strongest_links(sentence)
        for word, (governor, relation) in enumerate(zip(sentence.governors, sentence.relations, strict=True)):
            if governor is None:
                continue
            if governor == word or not 0 <= governor < len(sentence.words):
                raise ValueError(f"Word {word} cannot have governor {governor}. Count from 0, with None for the root.")
            hits[relation].append([strongest[..., word] == governor, strongest[..., governor] == word])
            offsets[relation].append(governor - word)
    return {relation: Arcs(np.array(hits[relation]), np.array(offsets[relation])) for relation in hits}


def wilson_interval(share: float, count: int, z: float = 1.96) -> tuple[float, float]:
    middle = share + z**2 / (2 * count)
    spread = z * math.sqrt(share * (1 - share) / count + z**2 / (4 * count**2))
    scale = 1 + z**2 / count
    return max(0.0, (middle - spread) / scale), min(1.0, (middle + spread) / scale)


def _strongest_links(sentence: Sentence) -> NDArray[np.int64]:
    """[layer, head, word]: the other word that each weights most, or -1 where it gives other words no weight."""
    weights, size = np.asarray(sentence.weights, dtype=np.float32), len(sentence.pieces)
    if weights.ndim != 4 or weights.shape[2:] != (size, size):
        raise ValueError(f"With {size} pieces, weights must be [layer, head, {size}, {size}], not {weights.shape}.")
    if len(sentence.governors) != len(sentence.words):
        raise ValueError(f"There are {len(sentence.words)} words but {len(sentence.governors)} governors.")
    members = membership(sentence.words, sentence.pieces)
    # Not only a word's own: two words in one piece would seem joined by that piece's weight on itself.
    merged = merge_pieces(weights, members, members) * ~(members @ members.T)
    return np.where(merged.max(-1) > 0, merged.argmax(-1), -1)


def _score_relation(chosen: Arcs, held_out: Arcs) -> RelationScore:
    totals = chosen.hits.sum(0)
    direction, layer, head = map(int, np.unravel_index(totals.argmax(), totals.shape))

    def score(choosing: Arcs, scored: Arcs) -> Score:
        accuracy, count = float(scored.hits[:, direction, layer, head].mean()), len(scored.offsets)
        offset = choosing.usual_offset()
        return Score(
            accuracy, wilson_interval(accuracy, count), count, float(np.mean(scored.offsets == offset)), offset
        )

    apart = chosen.distant(), held_out.distant()
    distant = score(*apart) if all(len(arcs.offsets) for arcs in apart) else None
    overall = vars(score(chosen, held_out))
    return RelationScore(**overall, head=(layer, head), direction=DIRECTIONS[direction], distant=distant)
