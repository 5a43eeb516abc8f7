"""Switch heads off in a Hugging Face model, by zeroing their share of the input to W^O."""

import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

from torch import Tensor, nn

from heedful.attention.maps import Kind
from heedful.errors import HeedfulError

# What the families call W^O, the matrix that mixes the heads' outputs.
_W_O = re.compile(r"(attention|attn)\.(output\.dense|c_proj|o|o_proj|out_proj|out_lin|dense)$", re.IGNORECASE)
_CROSS = re.compile(r"EncDecAttention|encoder_attn|cross_?att", re.IGNORECASE)


@contextmanager
def gate(network: Any, scales: dict[Kind, Tensor], only_kind: Kind | None) -> Iterator[None]:
    """Multiply each head's output by `scales[kind][layer, head]`. `only_kind` is for a model with one stack."""
    with ExitStack() as hooks:
        for kind, layers in scales.items():
            matrices = [
                module
                for name, module in network.named_modules()
                if _W_O.search(name) and (only_kind or _kind_of(name)) == kind
            ]
            if len(matrices) != len(layers):
                raise HeedfulError(
                    f"Heedful cannot tell the layers of a {network.config.model_type} model apart, so it cannot switch "
                    "their heads off. Leave them all on."
                )
            for matrix, heads in zip(matrices, layers, strict=True):
                hooks.enter_context(matrix.register_forward_pre_hook(partial(_scale, heads)))
        yield


def _kind_of(name: str) -> Kind:
    if _CROSS.search(name):
        return "cross"
    return "decoder" if "decoder" in name.split(".") else "encoder"


def _scale(heads: Tensor, _: nn.Module, inputs: tuple[Tensor, ...]) -> Tensor:
    by_head = inputs[0].unflatten(-1, (len(heads), -1))
    return (by_head * heads.to(by_head)[:, None]).flatten(-2)
