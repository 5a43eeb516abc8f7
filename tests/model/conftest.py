import pytest
import torch

from heedful.config import ModelConfig
from heedful.models.transformer import Transformer


@pytest.fixture(params=["post", "pre"])
def build(request):
    """A random model. Its biases and norms are random too, so that mixing them up shows."""

    def model(pieces=30):
        torch.manual_seed(0)
        shape = {"d_model": 16, "d_ff": 24, "heads": 4, "encoder_layers": 2, "decoder_layers": 2}
        built = Transformer(ModelConfig(**shape, norm=request.param), pieces).eval()
        with torch.no_grad():
            for parameter in built.parameters():
                parameter += 0.2 * torch.randn_like(parameter)
        return built

    return model


@pytest.fixture
def model(build):
    return build()
