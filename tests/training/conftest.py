import pytest
import safetensors.torch

import heedful


@pytest.fixture
def recipe(tiny_settings):
    return tiny_settings | {
        "train.batch_tokens": 150,
        "train.validations": 1,
        "train.clean_epochs": 0,
        "train.ramp_epochs": 1,
    }


@pytest.fixture
def train(toy_corpus, recipe, tmp_path):
    """Train a tiny model in this process, and give its weights."""

    def run(name="run", settings=None, corpus=toy_corpus, **options):
        options = {"steps": 20, "precision": "fp32", "threads": 1} | options
        heedful.train(corpus, tmp_path / name, settings=recipe | (settings or {}), **options)
        return safetensors.torch.load((tmp_path / name / "model.safetensors").read_bytes())

    return run


@pytest.fixture
def arguments(toy_corpus, recipe, tmp_path):
    """The same, as the arguments of a command."""

    def words(name, steps, settings=None):
        changes = [f"--set={key}={value}" for key, value in (recipe | (settings or {})).items()]
        return ["train", str(toy_corpus), f"--out={tmp_path / name}", f"--steps={steps}", "--precision=fp32", *changes]

    return words


@pytest.fixture(autouse=True)
def no_picture(monkeypatch):
    """Drawing takes longer than these runs do."""
    monkeypatch.setattr("heedful.views.charts.picture", lambda charts: b"")
