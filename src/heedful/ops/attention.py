"""Scaled dot-product attention. Tensors are [batch, head, position, d_k].

`allowed` is True where a query may look. Or, as in PyTorch, it holds numbers to add to the scores, with −∞ for no.
"""

import math

import torch
from torch import Tensor
from torch.nn import functional as F


def attention_weights(query: Tensor, key: Tensor, allowed: Tensor | None) -> Tensor:
    """softmax(QKᵀ / √d_k), equation 1, as [batch, head, query, key]. Each query needs an allowed key."""
    scores = query @ key.mT / math.sqrt(query.size(-1))
    if allowed is not None:
        scores = scores + allowed if allowed.is_floating_point() else scores.masked_fill(~allowed, -math.inf)
    return scores.softmax(-1)


def plain_attention(query: Tensor, key: Tensor, value: Tensor, allowed: Tensor | None) -> Tensor:
    return attention_weights(query, key, allowed) @ value


def fused_attention(query: Tensor, key: Tensor, value: Tensor, allowed: Tensor | None) -> Tensor:
    """PyTorch's kernel, steered around what it does slowly on a CPU."""
    if query.device.type != "cpu":
        return F.scaled_dot_product_attention(query, key, value, allowed)
    if allowed is not None and allowed.is_floating_point():  # The CPU kernel gives these no gradient.
        return plain_attention(query, key, value, allowed)
    if allowed is not None and query.size(2) == 1:
        return _one_query(query, key, value, allowed)
    with torch.autocast("cpu", enabled=False):  # The kernel's backward pass is several times slower in bf16.
        return F.scaled_dot_product_attention(query.float(), key.float(), value.float(), allowed).to(query.dtype)


def _one_query(query: Tensor, key: Tensor, value: Tensor, allowed: Tensor) -> Tensor:
    """Thousands of one-row matrix products cost more to start than to do."""
    scores = (query * key).sum(-1)[:, :, None] / math.sqrt(query.size(-1))
    return (scores.masked_fill(~allowed, -math.inf).softmax(-1).mT * value).sum(2, keepdim=True)
