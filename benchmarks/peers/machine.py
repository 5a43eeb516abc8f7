"""What the machine is, and what it can do."""

import json
import os
import platform
import re
from functools import cache
from importlib.metadata import version
from pathlib import Path

from .bench import Bench, script

CORES = len(os.sched_getaffinity(0))


def describe() -> str:
    fields = dict(re.findall(r"(?m)^(model name|flags)\s*: (.*)$", Path("/proc/cpuinfo").read_text()))
    features = [
        flag for flag in ("avx2", "avx512f", "avx512_bf16", "amx_bf16") if flag in fields.get("flags", "").split()
    ]
    processor = ", ".join([fields.get("model name", platform.machine()), *features])
    return f"{processor}; {CORES} cores; torch {version('torch')}"


@cache
def matmul_rates(bench: Bench) -> dict[str, float]:
    folder = bench.fresh_folder("matmul")
    bench.time(script("matmul_rate.py"), folder / "log", stdout=folder / "rates.json")
    return dict(json.loads((folder / "rates.json").read_text()))


def bf16_pays(bench: Bench) -> bool:
    rates = matmul_rates(bench)
    return rates["bf16"] > 1.3 * rates["torch"]
