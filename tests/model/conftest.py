import pytest
import torch

from heedful.config import ModelConfig
from heedful.models.build import build_model

TRANSFORMERS = {"post-norm": {"norm": "post"}, "pre-norm": {"norm": "pre"}}
OTHERS = {
    "learned, unscaled": {"positions": "learned", "scale_scores": False},
    "feeding lstm": {"arch": "lstm", "positions": "none", "heads": 1},
    "fused lstm": {"arch": "lstm", "positions": "none", "heads": 1, "input_feeding": False},
    "convs2s": {"arch": "convs2s", "positions": "learned", "heads": 1},
}


@pytest.fixture
def random_model():
    """Its biases and norms are random too, so that mixing them up shows."""

    def model(pieces=30, **settings):
        torch.manual_seed(0)
        shape = {"d_model": 16, "d_ff": 24, "d_hidden": 12, "heads": 4, "encoder_layers": 2, "decoder_layers": 2}
        built = build_model(ModelConfig(**shape | settings), pieces).eval()
        with torch.no_grad():
            for parameter in built.parameters():
                parameter += 0.2 * torch.randn_like(parameter)
        return built

    return model


@pytest.fixture(params=TRANSFORMERS | OTHERS)
def build(request, random_model):
    return lambda pieces=30: random_model(pieces, **(TRANSFORMERS | OTHERS)[request.param])


@pytest.fixture
def model(build):
    return build()


@pytest.fixture(params=TRANSFORMERS)
def transformer(request, random_model):
    return random_model(**TRANSFORMERS[request.param])
