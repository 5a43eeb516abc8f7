"""Padded batches of sentence pairs, and the grouping that keeps padding small."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from heedful.tokens import END, PAD, START, Integers, Sentences


@dataclass(frozen=True)
class Batch:
    source: Tensor  # [batch, source length]: the pieces, END, PAD...
    target_in: Tensor  # [batch, target length]: START, the pieces, PAD...
    target_out: Tensor  # [batch, target length]: the pieces, END, PAD...
    tokens: int  # Real target tokens, END included.

    @staticmethod
    def of(sources: Sentences, targets: Sentences, device: torch.device | str = "cpu") -> "Batch":
        target_out = targets.padded()
        target_in = np.roll(np.where(target_out == END, PAD, target_out), 1, axis=1)
        target_in[:, 0] = START
        tensors = [torch.from_numpy(table).to(device) for table in (sources.padded(), target_in, target_out)]
        return Batch(tensors[0], tensors[1], tensors[2], int(targets.lengths.sum()) + len(targets))


def group_by_length(source_lengths: Integers, target_lengths: Integers, tokens: int) -> list[Integers]:
    """Row numbers, in groups of similar length with at most `tokens` real target tokens.

    Neither side's padded table passes twice that. A pair that is over the budget by itself gets a group of its own.
    """
    order = np.lexsort((source_lengths, target_lengths))
    sizes = zip((source_lengths[order] + 1).tolist(), (target_lengths[order] + 1).tolist(), strict=True)
    cuts, first, real, widest = [], 0, 0, 0
    for index, (source, target) in enumerate(sizes):
        real, widest = real + target, max(widest, source, target)
        if index > first and (real > tokens or widest * (index - first + 1) > 2 * tokens):
            cuts.append(index)
            first, real, widest = index, target, max(source, target)
    return np.split(order, cuts) if len(order) else []
