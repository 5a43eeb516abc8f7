"""The arguments of the kernels. Each class has the fields of the C++ struct of its name, which explains them."""

import ctypes
from ctypes import Structure, c_double, c_long, c_uint64, c_void_p
from typing import Any

from heedful.ops.kernels.build import library


def _fields(names: str, kind: Any) -> list[tuple[str, Any]]:
    return [(name, kind) for name in names.split()]


class Step(Structure):
    _fields_ = (
        *_fields("d_model heads d_ff encoder_layers decoder_layers norm_first bf16", c_long),
        *_fields("score_scale dropout", c_double),
        ("seed", c_uint64),
        *_fields("weights gradient positions", c_void_p),
        ("sentences", c_long),
        *_fields("source source_starts target target_starts", c_void_p),
    )


class Loss(Structure):
    _fields_ = (
        ("vocabulary", c_long),
        ("targets", c_void_p),
        ("competing", c_long),
        *_fields("sample log_weights", c_void_p),
        *_fields("smoothing r_drop loss nll", c_double),
    )


class Muon(Structure):
    _fields_ = (
        *_fields("count rows columns bf16", c_long),
        *_fields("weights mean gradient", c_void_p),
        *_fields("momentum negligible decay rate", c_double),
        ("rounds", c_long),
        ("coefficients", c_void_p),
    )


def call(name: str, *arguments: Structure) -> None:
    """Run a kernel. Other Python threads go on meanwhile. The caller must keep every array that it points to alive."""
    if getattr(library(), name)(*map(ctypes.byref, arguments)):
        raise MemoryError
