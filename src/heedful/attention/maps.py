"""What every head did on one sentence pair, as plain arrays and tokens."""

import re
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

Kind = Literal["encoder", "decoder", "cross"]
KINDS: tuple[Kind, ...] = ("encoder", "decoder", "cross")
MAX_SHOWN = 256  # Pieces a side, with the start or end mark. The weights grow with the square of this.
WORDS_AND_PUNCTUATION = re.compile(r"[^\W_]+(?:['’-][^\W_]+)*|\S")
NO_WORD = -1  # The word index of the start and end marks.


class Head(NamedTuple):
    """Layers and heads are counted from 0, as in the arrays."""

    kind: Kind
    layer: int
    head: int

    @property
    def title(self) -> str:
        return f"Layer {self.layer}, head {self.head}"


@dataclass(frozen=True)
class Vectors:
    """What the heads of one kind were given, each [layer, head, position, d_k]."""

    query: NDArray[np.float32]
    key: NDArray[np.float32]
    value: NDArray[np.float32]


@dataclass(frozen=True)
class AttentionMaps:
    """Weights are [layer, head, query, key], and each row sums to 1.

    `source_tokens` ends with `</s>`. `target_tokens` are the decoder's inputs, so they begin with `<s>`, and row i
    is the step that reads token i and predicts token i + 1. A token that begins a word after a space starts with
    `▁`. `source_word_of[i]` is the index in `source_words` of the word that token i belongs to, or `NO_WORD`.
    """

    source: str
    target: str
    source_tokens: list[str]
    target_tokens: list[str]
    source_words: list[str]
    target_words: list[str]
    source_word_of: list[int]
    target_word_of: list[int]
    encoder: NDArray[np.float32]
    decoder: NDArray[np.float32]
    cross: NDArray[np.float32]
    vectors: dict[Kind, Vectors]
    position_base: float | None  # Of the model's sinusoids, if it has them.

    def weights(self, kind: Kind) -> NDArray[np.float32]:
        return {"encoder": self.encoder, "decoder": self.decoder, "cross": self.cross}[kind]
