"""Padded batches of sentence pairs, and the grouping that keeps padding small."""

import math
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from heedful.data.tokens import END, PAD, START, Integers, Sentences

# The bf16 library compiles and keeps a kernel for each shape that it meets. Round numbers of rows make for few shapes.
_ROW_MULTIPLE, _FEWEST_ROUNDED = 4, 16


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
    real = np.concatenate([[0], (target_lengths[order] + 1).cumsum()])
    widths = np.maximum(source_lengths, target_lengths)[order] + 1
    groups, first = [], 0
    while first < len(order):
        widest = np.maximum.accumulate(widths[first : np.searchsorted(real, real[first] + tokens, "right") - 1])
        rows = max(1, int((widest * np.arange(1, len(widest) + 1) <= 2 * tokens).sum()))
        if rows >= _FEWEST_ROUNDED and first + rows < len(order):
            rows -= rows % _ROW_MULTIPLE
        groups.append(order[first : first + rows])
        first += rows
    return groups


def split_rows(rows: Integers, parts: int) -> list[Integers]:
    """At most `parts` runs of neighbours. The earlier ones, whose sentences are shorter, take what is left over."""
    unit = _ROW_MULTIPLE if len(rows) >= max(_FEWEST_ROUNDED, 2 * _ROW_MULTIPLE * parts) else 1
    units, parts = math.ceil(len(rows) / unit), min(parts, len(rows))
    return np.split(rows, [unit * math.ceil(units * part / parts) for part in range(1, parts)])
