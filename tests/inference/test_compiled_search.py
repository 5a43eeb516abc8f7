"""The compiled beam search against its plain twin."""

import ctypes
import math
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
import torch

import heedful
from heedful import HeedfulError
from heedful.attention.hooks import gate
from heedful.config import ModelConfig
from heedful.data.tokens import END, Sentences
from heedful.inference import pieces
from heedful.inference.compiled import can_compile, compiled_search
from heedful.inference.decoding import Decoding
from heedful.inference.search import beam_search
from heedful.models.transformer import FeedForward
from heedful.ops.kernels import build, structures

PIECES = 203  # No multiple of a vector or a tile.
SHAPE = {"d_model": 48, "heads": 3, "d_ff": 80, "encoder_layers": 2, "decoder_layers": 2}
LINES = ["one big dog sees", "cat", "red dog runs one cat", "sees big", "dog 42"] * 10


@pytest.fixture(autouse=True)
def kernels():
    if build.library() is None:
        pytest.skip("the kernels need Linux, g++ and a processor with AVX2")


@pytest.mark.parametrize("instructions", ["this processor", "AVX2"])
@pytest.mark.parametrize(
    ("settings", "options"),
    [
        ({"norm": "pre"}, {"beam": 4}),
        ({"norm": "post", "positions": "none"}, {"beam": 1}),
        ({"norm": "pre", "scale_scores": False}, {"beam": 5, "forbid_repeats": True}),
        ({"norm": "post", "heads": 1}, {"beam": 8, "n_best": 3, "identity": frozenset}),
    ],
)
def test_it_finds_what_the_plain_search_finds(random_model, monkeypatch, instructions, settings, options):
    if instructions == "AVX2":
        narrow = ctypes.CDLL(str(build._compiled(build._FLAGS)))
        monkeypatch.setattr(structures, "library", lambda: narrow)
    model = random_model(PIECES, **SHAPE | settings)
    with torch.no_grad():
        for matrix in (each for each in model.parameters() if each.dim() == 2):
            matrix /= 2  # Or the softmaxes are so sharp that rounding decides them.
    generator = np.random.default_rng(0)
    sources = Sentences.of(generator.integers(END + 1, PIECES, length) for length in generator.integers(0, 30, 40))
    limits = generator.integers(1, 20, len(sources)).tolist()
    expected = beam_search(model, torch.from_numpy(sources.padded()), limits, alpha=0.6, **options)
    torch.set_num_threads(1 if instructions == "AVX2" else 3)
    config = ModelConfig(**SHAPE | settings)
    found = compiled_search(model, config, sources, limits, alpha=0.6, batch_tokens=1_000, **options)
    for ours, theirs in zip(found, expected, strict=True):
        assert [each.tokens for each in ours] == [each.tokens for each in theirs]
        assert [each.score for each in ours] == pytest.approx([each.score for each in theirs], abs=1e-4)


@pytest.fixture
def translator(toy_run):
    return heedful.load(toy_run)._translator


def texts(translator, count=1):
    return [[each.text for each in found] for found in translator.translations(LINES, Decoding(count=count))]


def plain(translator):
    return replace(translator, fewest_compiled=math.inf)


@pytest.mark.parametrize("count", [1, 3])
def test_many_lines_never_reach_the_plain_search_and_come_out_the_same(translator, monkeypatch, count):
    expected = texts(plain(translator), count)
    monkeypatch.delattr(pieces, "beam_search")
    assert texts(translator, count) == expected


def test_without_a_compiler_the_plain_search_takes_over(translator, toy_run, command, tmp_path):
    no_compiler = {"CXX": str(tmp_path / "absent"), "XDG_CACHE_HOME": str(tmp_path)}
    done = command("translate", "--model", toy_run, *LINES, env=no_compiler)
    assert [[line] for line in done.stdout.decode().splitlines()] == texts(translator)
    assert done.stderr.count(b"need g++") == 1


def test_a_change_to_the_models_code_is_not_passed_over(translator, monkeypatch):
    stock = texts(translator)
    monkeypatch.setattr(FeedForward, "forward", lambda self, x: -5 * self.w_2(self.w_1(x).relu()))
    assert texts(translator) == texts(plain(translator)) != stock


def test_a_hook_rules_it_out_wherever_the_hook_acts(translator):
    with ThreadPoolExecutor(1) as other_thread:
        with gate(translator.model, {"cross": torch.zeros(len(translator.model.decoder), 2)}):
            assert not can_compile(translator)
            assert other_thread.submit(can_compile, translator).result()
        with translator.model.decoder[0].register_forward_hook(lambda *_: None):
            assert not other_thread.submit(can_compile, translator).result()


def test_a_model_that_computes_nan_is_refused(translator):
    translator.model.output_weight.data[END, 0] = math.nan
    with pytest.raises(HeedfulError, match="NaN"):
        texts(translator)
