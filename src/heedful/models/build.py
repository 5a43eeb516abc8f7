"""From settings to an untrained model."""

from collections.abc import Callable

from torch import nn

from heedful.config import ModelConfig
from heedful.models.convs2s import ConvS2S
from heedful.models.lstm import Recurrent
from heedful.models.protocol import Network
from heedful.models.transformer import Transformer
from heedful.models.transformer_xl import TransformerXL

_ARCHITECTURES: dict[str, Callable[[ModelConfig, int], Network]] = {
    "transformer": Transformer,
    "lstm": Recurrent,
    "convs2s": ConvS2S,
    "transformer-xl": TransformerXL,
}


def build_model(config: ModelConfig, pieces: int) -> Network:
    model = _ARCHITECTURES[config.arch](config, pieces)
    matrices = [module for module in model.modules() if isinstance(module, nn.Linear)]
    if config.init == "small":  # As GPT and BERT start.
        for weight in (model.output_weight, *(matrix.weight for matrix in matrices)):
            nn.init.normal_(weight, std=0.02)
    elif config.init == "torch":  # What nn.Embedding and nn.Linear do by themselves.
        nn.init.normal_(model.output_weight)
        for matrix in matrices:
            matrix.reset_parameters()
    return model


def count_parameters(model: nn.Module) -> int:
    return sum(parameter.numel() for parameter in model.parameters())
