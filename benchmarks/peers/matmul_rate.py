"""Print the best GFLOP/s of a large matrix product, by library and precision, as JSON."""

import json
import timeit
from typing import Any

import torch


def gigaflops(matrix: Any) -> float:
    seconds = min(timeit.repeat(lambda: matrix @ matrix, number=1, repeat=8))
    return 2 * len(matrix) ** 3 / seconds / 1e9


if __name__ == "__main__":
    matrix = torch.rand(1536, 1536)
    small = torch.rand(512, 512).bfloat16()  # Where bfloat16 is emulated, a large product takes seconds.
    # NumPy's threads keep spinning after its turn, so it goes last.
    print(json.dumps({"torch": gigaflops(matrix), "bf16": gigaflops(small), "numpy": gigaflops(matrix.numpy())}))
