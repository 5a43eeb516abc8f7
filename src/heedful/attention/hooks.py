"""Watch or silence attention heads from outside. The model has no flag for it, and keeps to its fused path."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from heedful.attention.maps import KINDS, Kind
from heedful.ops.attention import attention_weights

_SITES: dict[Kind, tuple[str, str]] = {
    "encoder": ("encoder.", ".self_attention.attention"),
    "decoder": ("decoder.", ".self_attention.attention"),
    "cross": ("decoder.", ".cross_attention.attention"),
}


class Call(NamedTuple):
    """What one attention layer was given. Vectors are [batch, head, position, d_k]."""

    query: Tensor
    key: Tensor
    value: Tensor
    allowed: Tensor

    def weights(self) -> Tensor:
        """[batch, head, query, key]"""
        return attention_weights(self.query.float(), self.key.float(), self.allowed)


def attention_layers(model: nn.Module, kind: Kind) -> list[nn.Module]:
    prefix, suffix = _SITES[kind]
    return [module for name, module in model.named_modules() if name.startswith(prefix) and name.endswith(suffix)]


@contextmanager
def record(model: nn.Module) -> Iterator[dict[Kind, list[Call]]]:
    """Watch one forward pass. Afterwards each kind has a call for each of its layers."""
    calls: dict[Kind, list[Call]] = {kind: [] for kind in KINDS}

    def note(layers: list[Call], index: int, _: nn.Module, inputs: Any) -> None:
        call = Call(*inputs)
        if index < len(layers):  # A recurrent decoder asks for one query at a time.
            call = call._replace(query=torch.cat([layers.pop(index).query, call.query], dim=2))
        layers.insert(index, call)

    with ExitStack() as hooks:
        for kind in KINDS:
            for index, layer in enumerate(attention_layers(model, kind)):
                hooks.enter_context(layer.register_forward_pre_hook(partial(note, calls[kind], index)))
        yield calls


@contextmanager
def gate(model: nn.Module, scales: Mapping[Kind, Tensor]) -> Iterator[None]:
    """Multiply each head's output by `scales[kind][layer, head]` in the block: 0 removes a head, 1 leaves it."""

    def scaler(heads: Tensor) -> Callable[[nn.Module, Any, Tensor], Tensor]:
        return lambda _, __, output: output * heads.to(output)[:, None, None]

    with ExitStack() as hooks:
        for kind, layers in scales.items():
            for layer, heads in zip(attention_layers(model, kind), layers, strict=True):
                hooks.enter_context(layer.register_forward_hook(scaler(heads)))
        yield
