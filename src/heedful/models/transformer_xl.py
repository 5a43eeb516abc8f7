"""Transformer-XL (Dai et al., 2019): a language model that reads a segment at a time, and remembers those before."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from heedful.config import ModelConfig
from heedful.models.protocol import Network
from heedful.models.transformer import (
    Embedding,
    FeedForward,
    MultiHeadAttention,
    Residual,
    causal_mask,
    sinusoidal_positions,
)

Memory = list[Tensor]  # Each layer's input at earlier positions, [batch, position, d_model]. Empty at first.


class TransformerXL(Network):
    embedding: Embedding

    def __init__(self, config: ModelConfig, pieces: int) -> None:
        super().__init__()
        self.config, self.embedding = config, Embedding(config, pieces)
        self.decoder = nn.ModuleList(Layer(config) for _ in range(config.decoder_layers))
        self.decoder_norm = nn.LayerNorm(config.d_model) if config.norm == "pre" else nn.Identity()

    def forward(self, tokens: Tensor, memory: Memory | None = None, keep: int = 0) -> tuple[Tensor, Memory]:
        """Hidden states, and the memory of the last `keep` positions for the next segment."""
        x, kept = self.embedding(tokens), []
        earlier = memory[0].size(1) if memory else 0
        allowed = causal_mask(x.size(1), earlier, x.device)
        # Whatever is further back than training ever looked counts as that far, so that a longer memory is no surprise.
        distance = torch.arange(earlier + x.size(1), device=x.device).flip(0)
        distance = distance.clamp(max=self.config.memory + self.config.segment - 1)
        distances = sinusoidal_positions(distance, self.config.d_model, self.config.position_base)
        for index, layer in enumerate(self.decoder):
            seen = torch.cat([memory[index], x], dim=1) if memory else x
            kept.append(seen[:, max(seen.size(1) - keep, 0) :].detach())  # No gradient passes from segment to segment.
            x = layer(seen, distances, allowed)
        return self.decoder_norm(x), kept


class Layer(nn.Module):
    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.self_attention, self.self_residual = RelativeAttention(config), Residual(config)
        self.feed_forward, self.feed_residual = FeedForward(config), Residual(config)

    def forward(self, seen: Tensor, distances: Tensor, allowed: Tensor) -> Tensor:
        """Keys and values come from the memory and the segment, and queries from the segment alone."""
        y, segment = self.self_residual.read(seen), slice(-len(allowed), None)
        x = self.self_residual.add(seen[:, segment], self.self_attention.relative(y[:, segment], y, distances, allowed))
        return self.feed_residual.add(x, self.feed_forward(self.feed_residual.read(x)))


class RelativeAttention(MultiHeadAttention):
    """Section 3.3: the score of query i on key j is (q_i + u)·k_j + (q_i + v)·W_R R_(i−j), over √d_k."""

    def __init__(self, config: ModelConfig) -> None:
        super().__init__(config)
        self.w_r = nn.Linear(config.d_model, config.d_model, bias=False)
        self.u, self.v = (nn.Parameter(torch.zeros(config.d_model)) for _ in range(2))

    def relative(self, x: Tensor, seen: Tensor, distances: Tensor, allowed: Tensor) -> Tensor:
        query, (key, value) = self.w_q(x), self.keys_values(seen)
        content, position = (self.split_heads(query + bias.to(query.dtype)) for bias in (self.u, self.v))
        by_distance = position @ self.split_heads(self.w_r(distances)[None] / math.sqrt(self.d_k)).mT
        added = relative_shift(by_distance).masked_fill(~allowed, -math.inf)
        return self.w_o(self.attention(content, key, value, added).transpose(1, 2).flatten(2))


def relative_shift(by_distance: Tensor) -> Tensor:
    """Appendix B: from [query, distance], furthest first, to [query, key], by sliding each row to the left.

    A column of zeros is added and the rows are cut anew. What lands on a later key is rubbish, and must be masked.
    """
    queries, keys = by_distance.shape[-2:]
    return F.pad(by_distance, (1, 0)).flatten(-2)[..., queries:].unflatten(-1, (queries, keys))
