"""The compiled kernels against their plain twins."""

import ctypes

import numpy as np
import pytest
import torch

from heedful.backend import Backend
from heedful.config import ModelConfig
from heedful.data.batches import Batch
from heedful.data.tokens import END, PAD, Sentences
from heedful.models.transformer import FeedForward
from heedful.ops.dropout import seeded_dropout
from heedful.ops.kernels import build, structures
from heedful.ops.loss import plain_loss
from heedful.ops.muon import compiled_muon_step, muon_step
from heedful.ops.sampling import draw_sample
from heedful.training.compiled import CompiledLoss

CPU = Backend(torch.device("cpu"), bf16=False)
PIECES = 203  # No multiple of a vector or a tile.
SHAPE = {"d_model": 48, "heads": 3, "d_ff": 80, "encoder_layers": 2, "decoder_layers": 2, "dropout": 0.0}


@pytest.fixture(autouse=True)
def kernels():
    if build.library() is None:
        pytest.skip("the kernels need Linux, g++ and a processor with AVX2")


@pytest.fixture(params=["this processor", "AVX2"])
def instructions(request, monkeypatch):
    if request.param == "AVX2":
        narrow = ctypes.CDLL(str(build._compiled(build._FLAGS)))
        monkeypatch.setattr(structures, "library", lambda: narrow)


def pairs(count, seed=0):
    generator = np.random.default_rng(seed)
    lengths = generator.integers(0, 40, (2, count))
    return tuple(Sentences.of(generator.integers(END + 1, PIECES, length) for length in side) for side in lengths)


def gradient(loss, model):
    return torch.autograd.grad(loss, list(model.parameters()))


@pytest.mark.parametrize(("bf16", "tolerance"), [(False, 1e-3), (True, 0.15)])
@pytest.mark.parametrize(
    ("settings", "sentences", "sampled"),
    [
        ({"norm": "pre"}, 31, False),
        ({"norm": "post"}, 1, False),
        ({"norm": "pre", "scale_scores": False, "positions": "none", "d_ff": 528}, 5, False),
        ({"norm": "post", "heads": 1}, 3, True),
    ],
)
def test_the_compiled_step_equals_the_models(instructions, random_model, settings, sentences, sampled, bf16, tolerance):
    model = random_model(PIECES, **SHAPE | settings)
    with torch.no_grad():
        for matrix in (each for each in model.parameters() if each.dim() == 2):
            matrix /= 2  # Or the softmaxes are so sharp that rounding decides them.
    data = pairs(sentences)
    sample = draw_sample(data[1].padded(), np.ones(PIECES), 20, np.random.default_rng(0)) if sampled else None
    assert (sample is not None) == sampled
    batch = Batch.of(*data)
    real = batch.target_out != PAD
    hidden = model.hidden_states(batch.source, batch.target_in)[real]
    expected = plain_loss(hidden, model.output_weight, batch.target_out[real], 0.1, sample=sample)
    ours = CompiledLoss(model, ModelConfig(**SHAPE | settings))(data, 0.1, 0, sample, bf16)
    torch.testing.assert_close(ours, expected, rtol=tolerance / 20, atol=0)
    for our, their in zip(gradient(3 * ours[0], model), gradient(3 * expected[0], model), strict=True):
        assert (our - their).norm() <= tolerance * their.norm()


def test_dropout_follows_the_seed_and_its_gradient_is_the_slope_of_its_loss(random_model):
    model = random_model(PIECES, **SHAPE | {"dropout": 0.3, "norm": "pre"}).train()
    compiled = CompiledLoss(model, ModelConfig(**SHAPE | {"norm": "pre"}))

    def loss(seed):
        with seeded_dropout([seed], CPU.device):
            return compiled(pairs(4), 0.1, 0, None, False)[0]

    assert loss(0) == loss(0) != loss(1)
    slopes = gradient(loss(0), model)
    steepness = torch.cat([slope.flatten() for slope in slopes]).norm()
    ends = []
    for move in (1e-3, -2e-3):
        for parameter, slope in zip(model.parameters(), slopes, strict=True):
            parameter.data += move * slope / steepness
        ends.append(loss(0).item())
    assert (ends[0] - ends[1]) / 2e-3 == pytest.approx(steepness.item(), rel=0.03)


@pytest.mark.parametrize("r_drop", [0, 2])
def test_with_dropout_the_mean_loss_and_gradient_are_the_models(random_model, r_drop):
    shape = SHAPE | {"norm": "pre", "encoder_layers": 1, "decoder_layers": 1, "dropout": 0.3}
    model = random_model(PIECES, **shape).train()
    sources, targets = (Sentences.of([[5, 6, 7]] * 3_000) for _ in range(2))
    batch = Batch.of(sources, targets)
    copies = 2 if r_drop else 1
    hidden = model.hidden_states(batch.source.repeat(copies, 1), batch.target_in.repeat(copies, 1))
    hidden = torch.stack(hidden.chunk(copies), dim=2).flatten(0, 2)
    right = batch.target_out.flatten().repeat_interleave(copies)
    expected, _ = plain_loss(hidden, model.output_weight, right, 0.1, r_drop)
    with seeded_dropout([0], CPU.device):
        ours, _ = CompiledLoss(model, ModelConfig(**shape))((sources, targets), 0.1, r_drop, None, False)
    assert ours.item() == pytest.approx(expected.item(), rel=0.015)
    our, their = (torch.cat([part.flatten() for part in gradient(loss, model)]) for loss in (ours, expected))
    assert (our - their).norm() < 0.2 * their.norm()


def test_a_model_whose_code_was_changed_is_trained_by_its_own_code(random_model, monkeypatch, caplog):
    model = random_model(PIECES, **SHAPE)
    assert CompiledLoss.of(model, ModelConfig(**SHAPE), CPU)
    monkeypatch.setattr(FeedForward, "forward", lambda self, x: self.w_2(torch.nn.functional.gelu(self.w_1(x))))
    assert CompiledLoss.of(model, ModelConfig(**SHAPE), CPU) is None
    assert "without the fast kernels" in caplog.text


def test_without_a_compiler_there_is_a_warning_and_no_library(monkeypatch, tmp_path, caplog):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setenv("CXX", str(tmp_path / "absent"))
    assert build.library.__wrapped__() is None
    assert "need g++" in caplog.text


@pytest.mark.parametrize(("bf16", "tolerance"), [(False, 1e-3), (True, 0.1)])
@pytest.mark.parametrize(("shape", "rounds"), [((3, 16, 80), 3), ((2, 144, 48), 3), ((2, 48, 48), 2), ((0, 16, 16), 3)])
def test_the_compiled_muon_equals_the_plain_one(instructions, shape, rounds, bf16, tolerance):
    results = []
    for update in (compiled_muon_step, muon_step):
        torch.manual_seed(0)
        weights, slope, mean = (torch.randn(shape) for _ in range(3))
        change = -weights
        update(weights, slope, mean, 0.1, 0.2, 0.9, bf16 and update is compiled_muon_step, rounds)
        results.append((change + weights, mean))
    for our, their in zip(*results, strict=True):
        assert (our - their).norm() <= tolerance * their.norm()
