"""Compile the kernels for this processor, once, and load them."""

import ctypes
import hashlib
import os
import subprocess
import tempfile
from functools import cache
from pathlib import Path

import torch

from heedful.errors import log

_FOLDER = Path(__file__).parent
_FLAGS = ["-O2", "-std=c++17", "-shared", "-fPIC", "-fno-math-errno", "-ffp-contract=fast", "-mavx2", "-mfma"]
_AVX512_FLAGS = ["-mavx512f", "-mavx512bw", "-mavx512dq", "-mavx512vl"]
WIDTH_MULTIPLE = 16  # The kernels work on whole vectors, so every width must be a multiple of this.


@cache
def processor_features() -> frozenset[str]:
    """What Linux says that the processor can do. Empty on other systems."""
    cpuinfo = Path("/proc/cpuinfo")
    lines = cpuinfo.read_text().splitlines() if cpuinfo.exists() else []
    return frozenset(next((line for line in lines if line.startswith("flags")), "").split())


@cache
def library() -> ctypes.CDLL | None:
    """The kernels, or None where this processor or the lack of a compiler rules them out.

    HEEDFUL_KERNELS=0 switches them off.
    """
    if os.environ.get("HEEDFUL_KERNELS") == "0" or not {"avx2", "fma"} <= processor_features():
        return None
    try:
        return ctypes.CDLL(str(_compiled(compiler_flags())))
    except (OSError, subprocess.CalledProcessError) as error:
        log.warning("Using PyTorch alone, which is slower. The fast kernels need g++ (%s).", _cause(error))
        return None


def compiler_flags() -> list[str]:
    """PyTorch's choice of instructions is followed, so that ATEN_CPU_CAPABILITY=avx2 imitates an older processor."""
    if torch.backends.cpu.get_cpu_capability() != "AVX512":
        return _FLAGS
    return _FLAGS + _AVX512_FLAGS + (["-mavx512bf16"] if "avx512_bf16" in processor_features() else [])


def _compiled(flags: list[str]) -> Path:
    from platformdirs import user_cache_path

    sources = [path.read_bytes() for path in sorted([*_FOLDER.glob("*.h"), *_FOLDER.glob("*.cpp")])]
    digest = hashlib.sha256(b"".join(sources) + " ".join(flags).encode()).hexdigest()
    path = user_cache_path("heedful", ensure_exists=True) / f"kernels-{digest[:16]}.so"
    if not path.exists():
        # Another process may be compiling too, so the file gets its name only once it is whole.
        with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
            partial = Path(scratch, path.name)
            command = [os.environ.get("CXX", "g++"), *flags, str(_FOLDER / "library.cpp"), "-o", str(partial)]
            subprocess.run(command, check=True, capture_output=True)
            partial.replace(path)
    return path


def _cause(error: OSError | subprocess.CalledProcessError) -> str:
    if isinstance(error, OSError):
        return str(error)
    return next((line for line in error.stderr.decode(errors="replace").splitlines() if "error" in line), "it failed")
