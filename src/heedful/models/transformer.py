"""The Transformer: section 3 of "Attention Is All You Need" (Vaswani et al., 2017), in its order and names.

Hidden states `x` are [batch, position, d_model]. A mask `allowed` is True where a query may look at a key, and
broadcasts to [batch, head, query, key].
"""

import math
from dataclasses import replace

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from heedful.config import ModelConfig
from heedful.data.tokens import PAD
from heedful.models.cache import DecoderCache, KeysValues
from heedful.models.protocol import EncoderDecoder
from heedful.ops.attention import fused_attention
from heedful.ops.dropout import fast_dropout

LEARNED_POSITIONS = 256  # Any later position shares the last one.

# 3.1 Encoder and decoder stacks


class Transformer(EncoderDecoder[DecoderCache]):
    """Figure 1: the encoder reads the source, and the decoder writes the target while looking back at both."""

    embedding: "Embedding"

    def __init__(self, config: ModelConfig, pieces: int) -> None:
        super().__init__()
        self.embedding = Embedding(config, pieces)
        self.encoder = nn.ModuleList(EncoderLayer(config) for _ in range(config.encoder_layers))
        self.decoder = nn.ModuleList(DecoderLayer(config) for _ in range(config.decoder_layers))
        # With pre-norm nothing has normalised a stack's last sum.
        self.encoder_norm = nn.LayerNorm(config.d_model) if config.norm == "pre" else nn.Identity()
        self.decoder_norm = nn.LayerNorm(config.d_model) if config.norm == "pre" and self.decoder else nn.Identity()

    def encode(self, source: Tensor) -> tuple[Tensor, Tensor]:
        allowed = (source != PAD)[:, None, None, :]
        x = self.embedding(source)
        for layer in self.encoder:
            x = layer(x, allowed)
        return self.encoder_norm(x), allowed

    def decode(self, target: Tensor, state: DecoderCache) -> tuple[Tensor, DecoderCache]:
        """Read more of the target: all of it in training, one token in search."""
        x = self.embedding(target, first_position=state.position)
        allowed = causal_mask(target.size(1), state.position, target.device)
        past = []
        for index, layer in enumerate(self.decoder):
            earlier = state.past[index] if state.past else None
            x, seen = layer(x, earlier, allowed, state.source[index], state.source_allowed)
            past.append(seen)
        return self.decoder_norm(x), replace(state, past=past)

    def start(self, source: Tensor) -> DecoderCache:
        memory, allowed = self.encode(source)
        projected = [layer.cross_attention.keys_values(memory) for layer in self.decoder]  # type: ignore[union-attr, operator]
        return DecoderCache(allowed, projected, past=[])


class EncoderLayer(nn.Module):
    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.self_attention, self.self_residual = MultiHeadAttention(config), Residual(config)
        self.feed_forward, self.feed_residual = FeedForward(config), Residual(config)

    def forward(self, x: Tensor, allowed: Tensor) -> Tensor:
        y = self.self_residual.read(x)
        x = self.self_residual.add(x, self.self_attention(y, self.self_attention.keys_values(y), allowed))
        return self.feed_residual.add(x, self.feed_forward(self.feed_residual.read(x)))


class DecoderLayer(nn.Module):
    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.self_attention, self.self_residual = MultiHeadAttention(config), Residual(config)
        self.cross_attention, self.cross_residual = MultiHeadAttention(config), Residual(config)
        self.feed_forward, self.feed_residual = FeedForward(config), Residual(config)

    def forward(
        self, x: Tensor, earlier: KeysValues | None, allowed: Tensor, source: KeysValues, source_allowed: Tensor
    ) -> tuple[Tensor, KeysValues]:
        y = self.self_residual.read(x)
        seen = self.self_attention.keys_values(y)
        if earlier is not None:
            seen = earlier.followed_by(seen)
        x = self.self_residual.add(x, self.self_attention(y, seen, allowed))
        y = self.cross_residual.read(x).view(len(source.key), -1, x.size(-1))  # A beam's rows share their source.
        x = self.cross_residual.add(x, self.cross_attention(y, source, source_allowed).view_as(x))
        return self.feed_residual.add(x, self.feed_forward(self.feed_residual.read(x))), seen


class Residual(nn.Module):
    """The paper's post-norm is LayerNorm(x + Sublayer(x)). Pre-norm is x + Sublayer(LayerNorm(x))."""

    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.norm, self.dropout = nn.LayerNorm(config.d_model), Dropout(config.dropout)
        self.norm_first = config.norm == "pre"

    def read(self, x: Tensor) -> Tensor:
        return self.norm(x) if self.norm_first else x

    def add(self, x: Tensor, sublayer_output: Tensor) -> Tensor:
        x = x + self.dropout(sublayer_output)
        return x if self.norm_first else self.norm(x)


def causal_mask(queries: int, earlier: int, device: torch.device) -> Tensor:
    """[query, key]: a position sees itself and those before it, so it cannot read the token that it must predict."""
    return torch.ones(queries, earlier + queries, dtype=torch.bool, device=device).tril(earlier)


# 3.2 Attention


class ScaledDotProductAttention(nn.Module):
    """Attention(Q, K, V) = softmax(QKᵀ / √d_k) V, equation 1. `ops.attention.plain_attention` spells it out.

    It has no weights. It is a module so that `observe` can watch it from outside.
    """

    def forward(self, query: Tensor, key: Tensor, value: Tensor, allowed: Tensor) -> Tensor:
        return fused_attention(query, key, value, allowed)


class MultiHeadAttention(nn.Module):
    """MultiHead(Q, K, V) = Concat(head_1, …, head_h) W^O, where head_i = Attention(Q W_i^Q, K W_i^K, V W_i^V).

    The heads' matrices lie side by side, and W^K beside W^V, so that one product serves them all.
    """

    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.d_k, self.scaled = config.d_model // config.heads, config.scale_scores
        self.w_q = linear(config.d_model, config.d_model)
        self.w_kv = linear(config.d_model, 2 * config.d_model)
        self.w_o = linear(config.d_model, config.d_model)
        self.attention = ScaledDotProductAttention()

    def keys_values(self, x: Tensor) -> KeysValues:
        return KeysValues(*map(self.split_heads, self.w_kv(x).chunk(2, dim=-1)))

    def forward(self, x: Tensor, seen: KeysValues, allowed: Tensor) -> Tensor:
        query = self.w_q(x) if self.scaled else self.w_q(x) * math.sqrt(self.d_k)
        heads = self.attention(self.split_heads(query), seen.key, seen.value, allowed)
        return self.w_o(heads.transpose(1, 2).flatten(2))

    def split_heads(self, x: Tensor) -> Tensor:
        """[batch, position, d_model] → [batch, head, position, d_k]"""
        return x.unflatten(-1, (-1, self.d_k)).transpose(1, 2)


# 3.3 Position-wise feed-forward networks


class FeedForward(nn.Module):
    """FFN(x) = max(0, x W_1 + b_1) W_2 + b_2, equation 2."""

    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.w_1 = linear(config.d_model, config.d_ff)
        self.w_2 = linear(config.d_ff, config.d_model)

    def forward(self, x: Tensor) -> Tensor:
        return self.w_2(self.w_1(x).relu())


# 3.4 Embeddings and softmax


class Embedding(nn.Module):
    """One matrix embeds source and target, scaled by √d_model, and also makes the logits."""

    def __init__(self, config: ModelConfig, pieces: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.randn(pieces, config.d_model) / math.sqrt(config.d_model))
        self.config, self.dropout = config, Dropout(config.dropout)
        if config.positions == "learned":
            self.learned = nn.Parameter(torch.randn(LEARNED_POSITIONS, config.d_model) / math.sqrt(config.d_model))

    def forward(self, tokens: Tensor, first_position: int = 0) -> Tensor:
        words = F.embedding(tokens, self.weight) * math.sqrt(self.config.d_model)
        return self.dropout(words + self.positions(tokens.size(1), first_position))

    def positions(self, length: int, first: int = 0) -> Tensor:
        position = torch.arange(first, first + length, device=self.weight.device)
        if self.config.positions == "learned":
            return F.embedding(position.clamp(max=LEARNED_POSITIONS - 1), self.learned) * math.sqrt(self.config.d_model)
        height = self.config.position_scale if self.config.positions == "sinusoidal" else 0.0
        return height * sinusoidal_positions(position, self.config.d_model, self.config.position_base)


# 3.5 Positional encoding


def sinusoidal_positions(position: Tensor, d_model: int, base: float = 10_000) -> Tensor:
    """[position, d_model]: PE(pos, 2i) = sin(pos / 10000^(2i/d_model)), and PE(pos, 2i+1) is the cosine."""
    angle = position[:, None] / base ** (torch.arange(0, d_model, 2, device=position.device) / d_model)
    return torch.stack([angle.sin(), angle.cos()], dim=-1).flatten(1)


# 5.4 Regularisation, and the starting weights, which the paper does not give


class Dropout(nn.Dropout):
    def forward(self, input: Tensor) -> Tensor:
        return fast_dropout(input, self.p) if self.training else input


def linear(inputs: int, outputs: int) -> nn.Linear:
    layer = nn.Linear(inputs, outputs)
    nn.init.xavier_uniform_(layer.weight)
    nn.init.zeros_(layer.bias)
    return layer
