"""The sampled softmax (Jean et al., 2015): most pieces are too unlikely to be worth a logit at every update."""

from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

_MULTIPLE = 64  # Few shapes, and whole tiles for the matrix products.


class Sample(NamedTuple):
    """The pieces that stand for the whole vocabulary in one micro-batch. Every right answer is among them."""

    pieces: Tensor  # In rising order.
    log_weights: Tensor  # Added to each one's logit: the log of how many pieces like it it stands for.


def draw_sample(
    targets: NDArray[np.int64], chances: NDArray[np.float64], count: int, generator: np.random.Generator
) -> Sample | None:
    """The targets' own pieces and at least `count` others, or None if that would be the whole vocabulary.

    This is priority sampling (Duffield et al., 2007): the size is fixed, a piece's chance of being drawn grows with
    `chances`, and the weighted sum of anything over the sample is, on average, its sum over the vocabulary.
    """
    priority = chances / (1 - generator.random(len(chances)))
    priority[targets] = np.inf
    size = int(np.isinf(priority).sum()) + count
    size += -size % _MULTIPLE
    if size >= len(chances):
        return None
    highest = np.argpartition(priority, -size - 1)[-size - 1 :]
    threshold = priority[highest[0]]  # Of the first piece that is left out.
    pieces = np.sort(highest[1:])
    weights = np.where(np.isinf(priority[pieces]), 1, np.maximum(1, threshold / chances[pieces]))
    return Sample(torch.from_numpy(pieces), torch.from_numpy(np.log(weights).astype(np.float32)))
