"""Scaled dot-product attention. Tensors are [batch, head, position, d_k]; `allowed` is True where a query may look."""

import math

import torch
from torch import Tensor
from torch.nn import functional as F


def attention_weights(query: Tensor, key: Tensor, allowed: Tensor | None) -> Tensor:
    """softmax(QKᵀ / √d_k), equation 1, as [batch, head, query, key]. Each query needs an allowed key."""
    scores = query @ key.mT / math.sqrt(query.size(-1))
    if allowed is not None:
        scores = scores.masked_fill(~allowed, -math.inf)
    return scores.softmax(-1)


def plain_attention(query: Tensor, key: Tensor, value: Tensor, allowed: Tensor | None) -> Tensor:
    return attention_weights(query, key, allowed) @ value


def fused_attention(query: Tensor, key: Tensor, value: Tensor, allowed: Tensor | None) -> Tensor:
    if query.device.type != "cpu" or query.dtype != torch.bfloat16:
        return F.scaled_dot_product_attention(query, key, value, allowed)
    # On sentence-sized inputs the CPU kernel's backward pass is several times slower in bf16 than in float32.
    with torch.autocast("cpu", enabled=False):
        return F.scaled_dot_product_attention(query.float(), key.float(), value.float(), allowed).bfloat16()
