"""Scaled dot-product attention. Tensors are [batch, head, position, d_k].

`allowed` is True where a query may look. Or, as in PyTorch, it holds numbers to add to the scores, with −∞ for no.
"""

import math
from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional as F

_TRIAL_SHAPE = (1, 4, 40, 16)


def attention_weights(query: Tensor, key: Tensor, allowed: Tensor | None) -> Tensor:
    """softmax(QKᵀ / √d_k), equation 1, as [batch, head, query, key]. Each query needs an allowed key."""
    scores = query @ key.mT / math.sqrt(query.size(-1))
    if allowed is not None and allowed.is_floating_point():
        scores = scores + allowed
    elif allowed is not None:
        scores = scores.masked_fill(~allowed, -math.inf)
    return scores.softmax(-1)


def plain_attention(query: Tensor, key: Tensor, value: Tensor, allowed: Tensor | None) -> Tensor:
    return attention_weights(query, key, allowed) @ value


def fused_attention(query: Tensor, key: Tensor, value: Tensor, allowed: Tensor | None, causal: bool = False) -> Tensor:
    """PyTorch's kernel, steered around what it does slowly. `causal` promises that `allowed` is the causal mask."""
    if not query.is_cpu:
        if causal and query.size(2) in (1, key.size(2)):  # The fastest kernel takes no mask.
            return F.scaled_dot_product_attention(query, key, value, is_causal=query.size(2) > 1)
        return F.scaled_dot_product_attention(query, key, value, allowed)
    if allowed is not None and allowed.is_floating_point():  # The CPU kernel gives these no gradient.
        return plain_attention(query, key, value, allowed)
    if allowed is not None and query.size(2) == 1:
        return _one_query(query, key, value, allowed)
    if not torch.is_autocast_enabled("cpu") and query.dtype != torch.bfloat16:
        return F.scaled_dot_product_attention(query, key, value, allowed)
    with torch.autocast("cpu", enabled=False):  # The kernel's backward pass is several times slower in bf16.
        return F.scaled_dot_product_attention(query.float(), key.float(), value.float(), allowed).to(query.dtype)


def agrees_with_kernel(attention: Callable[[Tensor, Tensor, Tensor, Tensor], Tensor]) -> bool:
    """Whether `attention(query, key, value, allowed)` gives what the kernel gives, on a small trial."""
    with torch.device("cpu"), torch.autocast("cpu", enabled=False):
        generator = torch.Generator().manual_seed(0)
        query, key, value = torch.randn(3, *_TRIAL_SHAPE, generator=generator, dtype=torch.float32)
        allowed = torch.ones(1, 1, 1, key.size(2), dtype=torch.bool)
        expected = fused_attention(query, key, value, allowed)
        return torch.allclose(attention(query, key, value, allowed), expected, atol=1e-4)


def _one_query(query: Tensor, key: Tensor, value: Tensor, allowed: Tensor) -> Tensor:
    """Thousands of one-row matrix products cost more to start than to do."""
    scores = (query * key).sum(-1)[:, :, None] / math.sqrt(query.size(-1))
    weights = scores.masked_fill(~allowed, -math.inf).softmax(-1)
    return (weights.mT * value).sum(2, keepdim=True)
