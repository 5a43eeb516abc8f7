import math

import numpy as np
import pytest

from heedful.config import Runtime
from heedful.reproduce.claims import sooner
from heedful.reproduce.evidence import RESAMPLES, Check, Estimate, Evidence, Result, Scores
from heedful.reproduce.store import BUDGETS, ExperimentStore

NOISE = np.random.default_rng(0).normal(size=RESAMPLES)


def run(bleu, seconds=1.0):
    return Result(bleu=bleu, seconds=seconds, resampled=(bleu + NOISE).tolist())


@pytest.mark.parametrize(
    ("measured", "relation", "verdict"),
    [
        ((26, 25, 27), "≥", "met"),
        ((26, 25, 27), ">", "inconclusive"),
        ((23, 22, 24), "≥", "not met"),
        ((23, 22, 24), "<", "met"),
        ((math.nan,) * 3, "<", "inconclusive"),
    ],
)
def test_a_check_needs_its_whole_spread_on_one_side(measured, relation, verdict):
    assert Check("", Estimate(*measured), relation, 25).verdict == verdict


def test_one_failed_check_fails_a_claim_and_no_check_gives_no_verdict():
    met, failed, unknown = (Check("", value, ">", 0) for value in (1, -1, math.nan))
    verdicts = [Evidence(checks).verdict for checks in ([met], [met, unknown], [met, unknown, failed], [])]
    assert verdicts == ["met", "inconclusive", "not met", "inconclusive"]


def test_differences_are_paired_and_the_luck_of_seeds_widens_them():
    assert Scores([run(30.5)]) - Scores([run(30)]) == pytest.approx((0.5, 0.5, 0.5))
    gap = Scores([run(28), run(30.5), run(33)]) - Scores([run(30)])
    assert gap.low < -1 < 2 < gap.high


def test_the_time_to_a_bleu_is_read_between_runs_and_never_beyond_them():
    ours = [Scores([run(20, 10)]), Scores([run(36, 100)])]
    mark, ratio = sooner(ours, [Scores([run(36, 300)]), Scores([run(20, 30)])])
    assert (mark, ratio.value) == pytest.approx((28, 3))
    assert math.isnan(sooner(ours, [Scores([run(5, 30)]), Scores([run(15, 300)])])[1].value)


def test_only_close_recipes_get_three_seeds(tmp_path, monkeypatch):
    def translator(bench, corpus, seed, bleu):
        return run(bleu)

    monkeypatch.setattr("heedful.reproduce.experiments.translator", translator)
    store = ExperimentStore(
        tmp_path, BUDGETS["full"], Runtime(precision="fp32"), {}, lambda: None, "grammar", running=True
    )
    runs = store.compare({"first": {"bleu": 30}, "close": {"bleu": 29}, "far": {"bleu": 20}})
    assert [len(scores.seeds) for scores in runs.values()] == [3, 3, 1]
