"""Dropout (section 5.4). Its plain twin is `torch.nn.functional.dropout`."""

import threading
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F


class _Source(threading.local):
    """Each thread draws its own numbers, so that the order in which threads run cannot change the weights."""

    def __init__(self) -> None:
        self.bits = np.random.SFC64()


_source = _Source()


def seed_dropout(seed: Sequence[int], device: torch.device) -> None:
    _source.bits = np.random.SFC64(seed)
    if device.type != "cpu":
        torch.manual_seed(_source.bits.random_raw())


def fast_dropout(x: Tensor, rate: float) -> Tensor:
    """Drawing random numbers is most of the cost on a CPU, so each 64-bit draw decides four elements."""
    if rate == 0:
        return x
    if x.device.type != "cpu":
        return F.dropout(x, rate)
    draws = _source.bits.random_raw((x.numel() + 3) // 4).view(np.uint16)[: x.numel()]
    kept = torch.from_numpy((draws >= int(rate * 2**16)).view(np.uint8)).view(x.shape)
    return x * kept.to(x.dtype).mul_(1 / (1 - rate))
