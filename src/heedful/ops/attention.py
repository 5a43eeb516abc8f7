"""Scaled dot-product attention. Tensors are [batch, head, position, d_k]; `allowed` is True where a query may look."""

import math

import torch
from torch import Tensor
from torch.nn import functional as F

_SHORT = 64  # Keys.


def attention_weights(query: Tensor, key: Tensor, allowed: Tensor | None) -> Tensor:
    """softmax(QKᵀ / √d_k), equation 1, as [batch, head, query, key]. Each query needs an allowed key."""
    scores = query @ key.mT / math.sqrt(query.size(-1))
    if allowed is not None:
        scores = scores.masked_fill(~allowed, -math.inf)
    return scores.softmax(-1)


def plain_attention(query: Tensor, key: Tensor, value: Tensor, allowed: Tensor | None) -> Tensor:
    return attention_weights(query, key, allowed) @ value


def fused_attention(query: Tensor, key: Tensor, value: Tensor, allowed: Tensor) -> Tensor:
    """PyTorch's kernel is made for long inputs. On a CPU, sentences and single search steps have faster forms."""
    if query.device.type != "cpu":
        return F.scaled_dot_product_attention(query, key, value, allowed)
    if query.size(2) == 1:
        return _one_query(query, key, value, allowed)
    if query.dtype == torch.bfloat16 and key.size(2) <= _SHORT:
        return _keys_first(query, key, value, allowed)
    with torch.autocast("cpu", enabled=False):  # The kernel's backward pass is several times slower in bf16.
        return F.scaled_dot_product_attention(query.float(), key.float(), value.float(), allowed).to(query.dtype)


def _one_query(query: Tensor, key: Tensor, value: Tensor, allowed: Tensor) -> Tensor:
    """Thousands of one-row matrix products cost more to start than to do."""
    scores = (query * key).sum(-1)[:, :, None] / math.sqrt(query.size(-1))
    return (scores.masked_fill(~allowed, -math.inf).softmax(-1).mT * value).sum(2, keepdim=True)


def _keys_first(query: Tensor, key: Tensor, value: Tensor, allowed: Tensor) -> Tensor:
    """A softmax over a few neighbouring numbers cannot fill the vector registers. One down long columns can."""
    scores = (key @ query.mT).permute(2, 0, 1, 3).contiguous()  # [key, batch, head, query]
    barred = torch.where(allowed, 0.0, -math.inf).to(scores.dtype)[(None,) * (4 - allowed.dim())].permute(3, 0, 1, 2)
    return barred.add(scores, alpha=query.size(-1) ** -0.5).softmax(0).permute(1, 2, 3, 0) @ value
