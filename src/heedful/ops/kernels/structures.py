"""The arguments of the kernels. Each class has the fields of the C++ struct of its name, which explains them."""

import ctypes
import math
from ctypes import Structure, c_double, c_long, c_uint64, c_void_p
from typing import Any

from heedful.config import ModelConfig
from heedful.ops.kernels.build import WIDTH_MULTIPLE, library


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

    @staticmethod
    def of(config: ModelConfig, **fields: Any) -> "Step":
        """For a Transformer of this shape."""
        return Step(
            d_model=config.d_model,
            heads=config.heads,
            d_ff=config.d_ff,
            encoder_layers=config.encoder_layers,
            decoder_layers=config.decoder_layers,
            norm_first=config.norm == "pre",
            score_scale=1 / math.sqrt(config.d_model // config.heads) if config.scale_scores else 1,
            **fields,
        )


Finish = ctypes.CFUNCTYPE(c_double, c_long, ctypes.POINTER(c_long), c_long, c_double)


class Search(Structure):
    _fields_ = (
        *_fields("vocabulary start end beam n_best forbid_repeats pieces_ahead", c_long),
        ("nats_behind", c_double),
        *_fields("length_penalties limits", c_void_p),
        ("finish", Finish),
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


def has_whole_vectors(config: ModelConfig) -> bool:
    """Whether the kernels can take a Transformer of these widths."""
    d_k = config.d_model // config.heads
    return d_k % WIDTH_MULTIPLE == 0 and config.d_ff % WIDTH_MULTIPLE == 0


def stock_sizes(config: ModelConfig, vocabulary: int) -> list[int]:
    """The sizes of the parameters. The kernels read them by their order, and would overrun one of another size."""
    d_model = config.d_model
    d_ff = config.d_ff
    norm = [d_model, d_model]
    attention = [d_model**2, d_model, 2 * d_model**2, 2 * d_model, d_model**2, d_model, *norm]
    feed_forward = [d_model * d_ff, d_ff, d_ff * d_model, d_model, *norm]
    sizes = [vocabulary * d_model]
    sizes += (attention + feed_forward) * config.encoder_layers
    sizes += (attention + attention + feed_forward) * config.decoder_layers
    return sizes + (2 * norm if config.norm == "pre" else [])


def call(name: str, *arguments: Structure) -> None:
    """Run a kernel. Other Python threads go on meanwhile. The caller must keep every array that it points to alive."""
    if getattr(library(), name)(*map(ctypes.byref, arguments)):
        raise MemoryError
