from contextlib import contextmanager

import numpy as np
import pytest

from heedful.attention.maps import Head
from heedful.attention.minimal_pairs import minimal_pair_report, minimal_pairs, most_needed
from heedful.attention.opening import open_model
from heedful.config import Runtime
from heedful.errors import HeedfulError
from heedful.views.head_tables import minimal_pair_text

PLURAL_VERBS = {"können", "müssen", "hatten", "sahen", "wollten", "gingen", "sitzen", "spielen", "stehen"}
PLURAL_NOUNS = {"men", "women", "children", "dogs", "boys", "cats", "trees", "cars", "balls", "houses"}


def test_a_pair_differs_only_in_its_verb_and_has_a_noun_of_the_other_number():
    pairs = minimal_pairs(("can swim", "kann", "können", " schwimmen"), misleading=True)
    assert len(set(pairs)) == 24
    assert pairs[2] == (
        "The men behind the tree can swim.",
        "Die Männer hinter dem Baum können schwimmen.",
        "Die Männer hinter dem Baum kann schwimmen.",
    )
    for source, right, wrong in pairs:
        assert sum(word in PLURAL_NOUNS for word in source.split()) == 1
        assert ("können" in right) == (source.split()[1] in PLURAL_NOUNS) == ("kann" in wrong)


def test_the_one_head_without_which_a_model_follows_the_nearest_noun_is_found(toy_run, monkeypatch):
    model = open_model(toy_run, Runtime(device="cpu"))
    off = []

    @contextmanager
    def without(heads):
        off[:] = heads
        yield

    def log_probability(source, target):
        english = model.loaded.text(source).split()
        german = model.loaded.text(target).rstrip(".").replace("spielen", "", "wanted" in english).split()
        plural = english[1] in PLURAL_NOUNS
        if Head("decoder", 1, 1) in off:
            plural = not plural
        return [-1.0 if bool(PLURAL_VERBS & set(german)) == plural else -3.0]

    monkeypatch.setattr(model, "without", without)
    monkeypatch.setattr(model, "_batch_log_probabilities", lambda *sides: list(map(log_probability, *sides)))
    report = minimal_pair_report(model)
    assert (report["pairs"], report["accuracy"], report["margin"]) == (144, 1, 2)
    worst, second = report["heads"][:2]
    assert (worst["kind"], worst["head"], worst["accuracy"], worst["margin_change"]) == ("decoder", (1, 1), 0, -4)
    assert second["margin_change"] == 0
    assert "Switching off decoder:1.1 costs more" in minimal_pair_text(report)


def test_a_head_that_leads_only_on_the_pairs_that_chose_it_does_not_stand_out():
    noise = np.random.default_rng(0).normal(0, 0.1, (2, 40))
    lucky = np.tile([5.0, 1.0], 20) + noise[0]
    needed = most_needed({Head("cross", 0, 0): lucky, Head("cross", 0, 1): 1.1 + noise[1]})
    assert (needed["head"], needed["stands_out"]) == ((0, 0), False)


def test_a_model_of_other_languages_is_refused(toy_run):
    model = open_model(toy_run, Runtime(device="cpu"))
    model.pair = ("de", "en")
    with pytest.raises(HeedfulError, match="English with German"):
        minimal_pair_report(model)
