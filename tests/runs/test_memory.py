from types import SimpleNamespace

import pytest

import heedful
from heedful import HeedfulError, api
from heedful.config import Config, Runtime
from heedful.config.presets import LANGUAGE_MODEL, preset_settings
from heedful.models.build import build_model, count_parameters
from heedful.runs.memory import most_parameters


@pytest.fixture(autouse=True)
def small_machine(monkeypatch):
    monkeypatch.setattr("psutil.virtual_memory", lambda: SimpleNamespace(total=4e9))


@pytest.mark.parametrize("arch", ["transformer", "lstm", "convs2s", "transformer-xl"])
@pytest.mark.parametrize("shape", [{}, {"model.d_model": 4, "model.d_ff": 999}, {"model.d_hidden": 2}])
def test_the_quick_bound_is_never_below_the_real_count(arch, shape):
    base = LANGUAGE_MODEL if arch == "transformer-xl" else preset_settings("quick", arch)
    config = Config.from_settings(base | {"model.heads": 2} | shape).model
    assert count_parameters(build_model(config, 300)) <= most_parameters(config, 300)


def test_a_model_beyond_memory_is_refused_and_leaves_nothing(toy_corpus, tmp_path):
    settings = {"model.d_model": 16_000, "model.d_ff": 60_000, "model.encoder_layers": 12}
    with pytest.raises(HeedfulError, match=r"parameters\. That takes at least \d+ GB.*has 4 GB\. Lower model.d_model"):
        heedful.train(toy_corpus, tmp_path / "run", settings=settings, device="cpu")
    assert not (tmp_path / "run").exists()


def test_a_segment_beyond_memory_is_refused_and_the_folder_can_be_used_again(tmp_path, monkeypatch):
    monkeypatch.setattr("heedful.views.charts.picture", lambda charts: b"")
    (tmp_path / "text").write_text("to and fro " * 10_000)
    (tmp_path / "dev").write_text("fro and to " * 10)

    def train(changes):
        changes |= {"train.steps": 1, "train.batch_tokens": 10}
        api.train_language_model(tmp_path / "text", tmp_path / "run", tmp_path / "dev", changes, None, Runtime())

    with pytest.raises(HeedfulError, match=r"36,768 tokens.*model.segment"):
        train({"model.segment": 4_000, "model.memory": 16_384, "model.heads": 64})
    train({})


def test_a_huge_batch_is_allowed_when_the_corpus_cannot_fill_it(toy_corpus, tiny_settings, tmp_path, monkeypatch):
    monkeypatch.setattr("heedful.views.charts.picture", lambda charts: b"")
    settings = tiny_settings | {"train.batch_tokens": 10**9, "train.micro_batch_tokens": 10**9}
    assert heedful.train(toy_corpus, tmp_path / "run", steps=1, settings=settings)
