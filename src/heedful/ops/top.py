"""The highest few values of each row. Its plain twin is `torch.topk`."""

import torch
from torch import Tensor

_BLOCK = 32


def fast_top(rows: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """A maximum is vectorised and a sort is not. The highest values lie in the blocks with the highest maxima."""
    blocks = rows.size(1) // _BLOCK
    if rows.device.type != "cpu" or blocks < 4 * count:
        return rows.topk(count)
    best = rows[:, : blocks * _BLOCK].unflatten(1, (blocks, _BLOCK)).amax(2).topk(count, sorted=False).indices
    left_over = torch.arange(blocks * _BLOCK, rows.size(1)).expand(len(rows), -1)
    columns = torch.cat([(_BLOCK * best[:, :, None] + torch.arange(_BLOCK)).flatten(1), left_over], dim=1)
    values, chosen = rows.gather(1, columns).topk(count)
    return values, columns.gather(1, chosen)
