"""Dropout (section 5.4). Its plain twin is `torch.nn.functional.dropout`."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F


class _Source(threading.local):
    """Each thread draws its own numbers, so that the order in which threads run cannot change the weights."""

    bits: np.random.SFC64 | None = None


_source = _Source()


@contextmanager
def seeded_dropout(seed: Sequence[int], device: torch.device) -> Iterator[None]:
    """Inside this block, dropout in this thread follows from the seed. Outside it, it follows `torch.manual_seed`."""
    _source.bits = np.random.SFC64(seed)
    if device.type == "cuda":
        torch.cuda.manual_seed(_source.bits.random_raw())
    elif device.type == "mps":
        torch.mps.manual_seed(_source.bits.random_raw())
    try:
        yield
    finally:
        _source.bits = None


def seeded_generator() -> np.random.Generator:
    """Other random numbers that follow from the seed of the enclosing `seeded_dropout`."""
    return np.random.Generator(_source.bits or np.random.SFC64())


def fast_dropout(x: Tensor, rate: float) -> Tensor:
    """Drawing random numbers is most of the cost on a CPU, so each 64-bit draw decides four elements."""
    if rate == 0:
        return x
    if torch.compiler.is_compiling() or not x.is_cpu or _source.bits is None:
        return F.dropout(x, rate)
    draws = _source.bits.random_raw((x.numel() + 3) // 4).view(np.uint16)[: x.numel()]
    kept = torch.from_numpy((draws >= int(rate * 2**16)).view(np.uint8)).view(x.shape)
    return x * kept.to(x.dtype).mul_(1 / (1 - rate))
