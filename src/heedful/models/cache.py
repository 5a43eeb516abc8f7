"""What the decoder keeps between steps, so that a step costs one position and not the whole prefix."""

from dataclasses import dataclass, replace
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
    """The rows of one sentence's beam lie side by side, and share one copy of its source."""

    source_allowed: Tensor  # [sentence, 1, 1, source position]
    source: list[KeysValues]  # For each layer and sentence, from the encoder's output.
    past: list[KeysValues]  # For each layer and row, from the target so far; empty at first.

    @property
    def position(self) -> int:
        return self.past[0].key.size(2) if self.past else 0

    def select(self, rows: Tensor) -> "DecoderCache":
        past = [layer.select(rows) for layer in self.past]
        sentences = len(self.source_allowed)
        owners = rows // (len(self.past[0].key) // sentences) if self.past else rows
        kept, counts = owners.unique_consecutive(return_counts=True)
        if not self.past or counts.min() < counts.max():  # Beams of unequal width cannot share.
            kept = owners
        if kept.tolist() == list(range(sentences)):
            return replace(self, past=past)
        return DecoderCache(self.source_allowed[kept], [layer.select(kept) for layer in self.source], past)


@dataclass(frozen=True)
class BaselineState:
    """What a recurrent or convolutional decoder takes from one step to the next. Every tensor has a row first."""

    source_allowed: Tensor
    source: KeysValues
    past: list[Tensor]
    position: int = 0

    def select(self, rows: Tensor) -> "BaselineState":
        past = [tensor.index_select(0, rows) for tensor in self.past]
        return BaselineState(self.source_allowed[rows], self.source.select(rows), past, self.position)
