"""Dropout (section 5.4). Its plain twin is `torch.nn.functional.dropout`."""

import torch
from torch import Tensor
from torch.nn import functional as F


def fast_dropout(x: Tensor, rate: float) -> Tensor:
    """Drawing random numbers is most of the cost on a CPU, so each 64-bit draw decides four elements."""
    if rate == 0:
        return x
    if x.device.type != "cpu":
        return F.dropout(x, rate)
    draws = torch.empty((x.numel() + 3) // 4, dtype=torch.int64).random_(-(2**63), None)
    kept = draws.view(torch.int16)[: x.numel()].view(x.shape).ge_(int(rate * 2**16) - 2**15)
    return (x * kept.to(x.dtype)).mul_(1 / (1 - rate))
