"""What the decoder keeps between steps, so that a step costs one position and not the whole prefix."""

from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor


class KeysValues(NamedTuple):
    """Each is [batch, head, position, d_k]."""

    key: Tensor
    value: Tensor

    def followed_by(self, later: "KeysValues") -> "KeysValues":
        return KeysValues(torch.cat([self.key, later.key], 2), torch.cat([self.value, later.value], 2))

    def select(self, rows: Tensor) -> "KeysValues":
        return KeysValues(self.key.index_select(0, rows), self.value.index_select(0, rows))


@dataclass(frozen=True)
class DecoderCache:
    source_allowed: Tensor  # [batch, 1, 1, source position]
    source: list[KeysValues]  # For each layer, from the encoder's output.
    past: list[KeysValues]  # For each layer, from the target so far; empty at first.
    sentence: Tensor  # [batch]: which source each row translates.

    @property
    def position(self) -> int:
        return self.past[0].key.size(2) if self.past else 0

    def select(self, rows: Tensor) -> "DecoderCache":
        past, sentence = [layer.select(rows) for layer in self.past], self.sentence[rows]
        if torch.equal(sentence, self.sentence):  # A beam mostly reorders rows within a sentence.
            return DecoderCache(self.source_allowed, self.source, past, sentence)
        return DecoderCache(self.source_allowed[rows], [layer.select(rows) for layer in self.source], past, sentence)
