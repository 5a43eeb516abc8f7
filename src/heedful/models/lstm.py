"""The recurrent baseline: a bidirectional LSTM encoder, and a decoder with the attention of Luong et al. (2015)."""

from dataclasses import replace

import torch
from torch import Tensor, nn

from heedful.config import ModelConfig
from heedful.data.tokens import PAD
from heedful.models.cache import BaselineState, KeysValues
from heedful.models.protocol import EncoderDecoder
from heedful.models.transformer import Dropout, Embedding, ScaledDotProductAttention, linear

_SHARPNESS = 4  # An h is small, so scores over √d alone leave the attention too flat. Chosen on validation.


class Recurrent(EncoderDecoder[BaselineState]):
    """It carries each decoder layer's h and c, and then the last output."""

    embedding: Embedding

    def __init__(self, config: ModelConfig, pieces: int) -> None:
        super().__init__()
        self.config, self.embedding = config, Embedding(config, pieces)
        self.encoder = nn.ModuleList(Bidirectional(config, width) for width in _inputs(config, config.encoder_layers))
        self.w_a = linear(config.d_hidden, config.d_hidden)
        self.decoder = FeedingDecoder(config) if config.input_feeding else FusedDecoder(config)

    def start(self, source: Tensor) -> BaselineState:
        real = source != PAD
        position, last = torch.arange(source.size(1), device=source.device), real.sum(1, keepdim=True) - 1
        backwards = torch.where(real, last - position, position)
        x = self.embedding(source)
        for layer in self.encoder:
            x = layer(x, backwards)
        rightward, leftward = x.chunk(2, dim=-1)
        final = torch.cat([_at(rightward, last)[:, 0], leftward[:, 0]], dim=-1)
        past = [final] * 2 * self.config.decoder_layers + [x.new_zeros(len(x), self.config.d_model)]
        return BaselineState(real[:, None, None], KeysValues(self.w_a(x)[:, None], x[:, None]), past)

    def decode(self, target: Tensor, state: BaselineState) -> tuple[Tensor, BaselineState]:
        x, past = self.decoder(self.embedding(target, state.position), state)
        return x, replace(state, past=past, position=state.position + target.size(1))


class LSTM(nn.LSTM):
    def __init__(self, inputs: int, width: int) -> None:
        super().__init__(inputs, width, batch_first=True)

    def run(self, x: Tensor, *h_and_c: Tensor) -> tuple[Tensor, tuple[Tensor, Tensor]]:
        """On a processor without bf16 the fused kernel would crash in it, where other operations emulate it."""
        if not x.is_cpu or not torch.is_autocast_enabled("cpu") or torch.ops.mkldnn._is_mkldnn_bf16_supported():
            return self(x, tuple(each[None].contiguous() for each in h_and_c) or None)
        with torch.autocast("cpu", enabled=False):
            return self.run(x.float(), *(each.float() for each in h_and_c))


class Bidirectional(nn.Module):
    """Each sentence is reversed within its own length. Packing would do the same, but leaves the fused kernel."""

    def __init__(self, config: ModelConfig, inputs: int) -> None:
        super().__init__()
        self.rightward, self.leftward = (LSTM(inputs, config.d_hidden // 2) for _ in range(2))
        self.dropout = Dropout(config.dropout)

    def forward(self, x: Tensor, backwards: Tensor) -> Tensor:
        leftward = _at(self.leftward.run(_at(x, backwards))[0], backwards)
        return self.dropout(torch.cat([self.rightward.run(x)[0], leftward], dim=-1))


class LuongAttention(nn.Module):
    """h̃ = tanh(W_c [context; h]), with the score hᵀ W_a h_s. It is normalised, as a Transformer's output is."""

    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.attention, self.w_c = ScaledDotProductAttention(), linear(2 * config.d_hidden, config.d_model)
        self.norm, self.dropout = nn.LayerNorm(config.d_model), Dropout(config.dropout)

    def forward(self, h: Tensor, state: BaselineState) -> Tensor:
        context = self.attention(_SHARPNESS * h[:, None], *state.source, state.source_allowed)[:, 0]
        return self.norm(self.w_c(self.dropout(torch.cat([context, h], dim=-1))).tanh())


class FusedDecoder(nn.Module):
    """The recurrence never sees the source again, so one kernel runs it over the whole target, and attention after."""

    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        widths = _inputs(config, config.decoder_layers)
        self.layers = nn.ModuleList(LSTM(width, config.d_hidden) for width in widths)
        self.cross_attention, self.dropout = LuongAttention(config), Dropout(config.dropout)

    def forward(self, x: Tensor, state: BaselineState) -> tuple[Tensor, list[Tensor]]:
        past = []
        for index, layer in enumerate(self.layers):
            assert isinstance(layer, LSTM)
            x, (h, c) = layer.run(self.dropout(x) if index else x, *state.past[2 * index : 2 * index + 2])
            past += [h[0], c[0]]
        return self.cross_attention(x, state), past


class FeedingDecoder(nn.Module):
    """Input feeding: each step reads the last step's h̃, so it knows what was attended to, and must wait for it."""

    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        gates, widths = 4 * config.d_hidden, _inputs(config, config.decoder_layers)
        self.w_x = linear(config.d_model, gates)
        self.layers = nn.ModuleList(linear(width + config.d_hidden, gates) for width in widths)
        self.cross_attention, self.dropout = LuongAttention(config), Dropout(config.dropout)

    def forward(self, x: Tensor, state: BaselineState) -> tuple[Tensor, list[Tensor]]:
        *past, output = state.past
        outputs = []
        for word in self.w_x(x).unbind(1):  # The words' share of the gates need not wait.
            below = output.to(word.dtype)
            for index, layer in enumerate(self.layers):
                gates = layer(torch.cat([self.dropout(below) if index else below, past[2 * index]], dim=-1))
                below, past[2 * index + 1] = lstm_cell(gates if index else gates + word, past[2 * index + 1])
                past[2 * index] = below
            output = self.cross_attention(below[:, None], state)[:, 0]
            outputs.append(output)
        return torch.stack(outputs, dim=1), [*past, output]


def lstm_cell(gates: Tensor, c: Tensor) -> tuple[Tensor, Tensor]:
    """The next h and c."""
    sigmoids, candidate = gates.split([3 * c.size(1), c.size(1)], dim=1)
    write, keep, read = sigmoids.sigmoid().chunk(3, dim=1)
    c = keep * c + write * candidate.tanh()
    return read * c.tanh(), c


def _inputs(config: ModelConfig, layers: int) -> list[int]:
    return [config.d_model] + [config.d_hidden] * (layers - 1)


def _at(x: Tensor, positions: Tensor) -> Tensor:
    rows = positions + x.size(1) * torch.arange(len(x), device=x.device)[:, None]
    return x.flatten(0, 1).index_select(0, rows.flatten()).unflatten(0, rows.shape)
