import numpy as np
import pytest

import heedful
from heedful import HeedfulError
from heedful.cli.app import app

WRONG = {
    "corpus": [None, 3],
    "out": [None, 3, b"run", "a\0b", "a\ud800"],
    "dev": [3],
    "pair": [("en", "de")],
    "preset": [None],
    "arch": [3],
    "minutes": ["soon", [1], True, float("inf")],
    "steps": [1.5, True, 10**30],
    "seed": [{}, -1],
    "init": [3],
    "config": [{"model.heads": 2}],
    "settings": ["model.heads=2", {"model.heads": None}, {3: 4}],
    "patience": [-1, "some"],
    "snapshots": [True, 10**6],
    "extend": ["no", None],
    "tensorboard": ["logs"],
    "encoding": [8],
    "threads": ["2", 1.5],
    "device": [None, 0],
    "precision": [None, 32],
    "parts": [[], {"positions": None}],
}


@pytest.mark.parametrize(("name", "value"), [(name, value) for name, values in WRONG.items() for value in values])
def test_a_wrong_argument_is_named_and_leaves_nothing(toy_corpus, tmp_path, name, value):
    with pytest.raises(HeedfulError, match=f"{name.removesuffix('s')}|model.heads|NUL|corpus"):
        heedful.train(**{"corpus": toy_corpus, "out": tmp_path / "run", name: value})
    assert not list(tmp_path.iterdir())


def test_numpys_numbers_and_nested_settings_are_taken(train, recipe):
    weights = train(steps=np.int64(1), threads=np.int64(1), settings={"model": {"d_ff": np.int32(10)}})
    assert weights["encoder.0.feed_forward.w_1.bias"].shape == (10,)


@pytest.mark.parametrize("command", ["translate dog", "evaluate copy", "heads", "align copy", "lm generate A"])
def test_a_second_model_is_refused_by_a_command_that_takes_one(command):
    with pytest.raises(HeedfulError, match=r"--model was given 2 times \(a, b\)"):
        app([*command.split(), "--model=a", "--model=b"], standalone_mode=False)
