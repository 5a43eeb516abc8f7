"""The device and the precision that a model computes with."""

import os
import platform
import time
from dataclasses import dataclass
from pathlib import Path

import torch

from heedful.config import Runtime
from heedful.errors import HeedfulError, one_of


@dataclass(frozen=True)
class Backend:
    device: torch.device
    bf16: bool

    @staticmethod
    def start(runtime: Runtime, *, training: bool) -> "Backend":
        precision = one_of("--precision", runtime.precision, ("auto", "fp32", "bf16"))
        if runtime.threads is not None:
            if not 1 <= runtime.threads <= 1024:
                raise HeedfulError(f"--threads must be from 1 to 1024, not {runtime.threads}.")
            torch.set_num_threads(runtime.threads)
        device = _device(runtime.device.lower())
        # Translation stays in float32 unless asked, so that a sentence's batch cannot change it.
        return Backend(device, precision == "bf16" or (precision == "auto" and training and _bf16_pays(device)))

    def autocast(self) -> torch.autocast:
        return torch.autocast(self.device.type, dtype=torch.bfloat16, enabled=self.bf16)

    def __str__(self) -> str:
        threads = f", {torch.get_num_threads()} thread(s)" if self.device.type == "cpu" else ""
        return f"{self.device}{threads}, {'bf16' if self.bf16 else 'fp32'}"


def machine() -> str:
    """What a timing was taken on."""
    cpuinfo = Path("/proc/cpuinfo")
    lines = cpuinfo.read_text().splitlines() if cpuinfo.exists() else []
    facts = {key.strip(): value.strip() for key, _, value in (line.partition(":") for line in lines)}
    name = facts.get("model name", platform.machine())
    if "cpu family" in facts:  # Virtual machines often give one name to several generations.
        name += f" (family {facts['cpu family']}, model {facts.get('model')})"
    name += f" with {torch.cuda.get_device_name()}" if torch.cuda.is_available() else ""
    return f"{name}, {os.cpu_count()} cores, Python {platform.python_version()}, torch {torch.__version__}"


def _device(name: str) -> torch.device:
    present = [f"cuda:{index}" for index in range(torch.cuda.device_count())] if torch.cuda.is_available() else []
    alone = os.environ.get("WORLD_SIZE", "1") == "1"  # Ranks cannot exchange MPS tensors.
    present += ["mps", "cpu"] if alone and torch.backends.mps.is_available() else ["cpu"]
    if name == "auto":
        name = present[0].partition(":")[0]
    if name == "cuda":
        name = f"cuda:{os.environ.get('LOCAL_RANK', 0)}"
    if name not in present:
        raise HeedfulError(f"This machine has no device {name!r}. Choose --device from: auto, {', '.join(present)}.")
    return torch.device(name)


def _bf16_pays(device: torch.device) -> bool:
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    # Processor flags say yes too often, and emulated bf16 is many times slower. So time it.
    return device.type == "cpu" and _product_seconds(torch.bfloat16) < 0.75 * _product_seconds(torch.float32)


def _product_seconds(dtype: torch.dtype) -> float:
    threads = torch.get_num_threads()
    torch.set_num_threads(1)  # On a busy machine, threads that wait for each other would drown the difference.
    matrix, timings = torch.ones(256, 256, dtype=dtype), []
    for _ in range(10):
        start = time.perf_counter()
        matrix @ matrix.T
        timings.append(time.perf_counter() - start)
    torch.set_num_threads(threads)
    return min(timings)
