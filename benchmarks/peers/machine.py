"""What the machine can do."""

import json
import os
from functools import cache

from .bench import Bench, script

CORES = len(os.sched_getaffinity(0))


@cache
def matmul_rates(bench: Bench) -> dict[str, float]:
    folder = bench.fresh_folder("matmul")
    bench.time(script("matmul_rate.py"), folder / "log", stdout=folder / "rates.json")
    return dict(json.loads((folder / "rates.json").read_text()))


def bf16_pays(bench: Bench) -> bool:
    rates = matmul_rates(bench)
    return rates["bf16"] > 1.3 * rates["torch"]
