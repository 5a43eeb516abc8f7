"""The highest few values of each row. Its plain twin is `torch.topk`."""

import torch
from torch import Tensor

_BLOCK = 32


def fast_top(rows: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """The `count` highest values of each row, highest first, and their columns.

    On a CPU a maximum is vectorised and a sort is not. So the row is cut into blocks, and only the blocks with the
    highest maxima are sorted: the highest values must lie in them.
    """
    blocks = rows.size(1) // _BLOCK
    if rows.device.type != "cpu" or blocks < 4 * count:
        return rows.topk(count)
    in_blocks = blocks * _BLOCK
    maxima = rows[:, :in_blocks].unflatten(1, (blocks, _BLOCK)).amax(2)
    best_blocks = maxima.topk(count, sorted=False).indices
    in_best_blocks = (_BLOCK * best_blocks[:, :, None] + torch.arange(_BLOCK)).flatten(1)
    left_over = torch.arange(in_blocks, rows.size(1)).expand(len(rows), -1)
    columns = torch.cat([in_best_blocks, left_over], dim=1)
    values, chosen = rows.gather(1, columns).topk(count)
    return values, columns.gather(1, chosen)
