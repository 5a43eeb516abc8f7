import math
from dataclasses import replace

import numpy as np
import pytest

from heedful.config import Runtime, presets
from heedful.experiments.records import RESAMPLES
from heedful.experiments.store import Result
from heedful.experiments.study.claims import CLAIMS, Claim
from heedful.experiments.study.claims.ablations import head_count
from heedful.experiments.study.claims.architectures import architectures
from heedful.experiments.study.claims.extensions import pretraining
from heedful.experiments.study.claims.speed import sooner, sooner_to_best
from heedful.experiments.study.evidence import Check, Evidence, Runs
from heedful.experiments.study.opening import distance_from_the_paper
from heedful.experiments.study.recipes import Recipe
from heedful.experiments.study.store import StudyStore
from heedful.experiments.study.verdicts import judge
from heedful.scoring.significance import Estimate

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
        ((math.nan,) * 3, "<", "not decided yet"),
    ],
)
def test_a_check_needs_its_whole_spread_on_one_side(measured, relation, verdict):
    assert Check("", Estimate(*measured), relation, 25).verdict == verdict


def test_one_failed_check_fails_a_claim_and_a_missing_one_leaves_it_undecided():
    met, failed, missing = (Check("", Estimate(value, value, value), ">", 0) for value in (1, -1, math.nan))
    cases = ([met], [met, missing], [met, missing, failed], [], [met, replace(failed, counts=False)])
    verdicts = [Evidence(checks=checks).verdict for checks in cases]
    assert verdicts == ["met", "not decided yet", "not met", "inconclusive", "met"]


@pytest.mark.parametrize(
    ("measured", "bound", "style", "shown"),
    [
        ((0.8, 0.021, 1.5), 0, "+.1f", ("+0.8", "+0.02 to +1.5")),
        ((2.5, 1.9996, 3.2), 2, "+.1f", ("+2.5", "+1.9996 to +3.2")),
        ((0.497,) * 3, 0.5, ".0%", ("49.7%", "")),
        ((-0.01, -0.5, 0.5), -1, "+.1f", ("+0.0", "−0.5 to +0.5")),
        ((2,) * 3, 2, ".0f", ("2", "")),
    ],
)
def test_a_figure_is_never_rounded_onto_its_target(measured, bound, style, shown):
    row = Check("", Estimate(*measured), "≥", bound, style).row()
    assert (row["measured"], row["spread"]) == shown


def test_the_time_to_the_rivals_best_counts_tokens_and_speed_and_is_zero_if_it_is_never_reached():
    def seeds(*curves):
        return Runs([Result(dev_bleu_by_token=list(enumerate(curve, 1))) for curve in curves])

    theirs = seeds(*3 * [[10, 20, 25, 30, 29]])
    assert sooner_to_best(seeds([10, 31, 32], [10, 20, 25, 30], [10, 29]), theirs, 1.5) == (1.5, 0, 3)


def test_the_time_to_a_bleu_is_read_between_runs_and_never_beyond_them():
    ours = [Runs([run(20, 10)]), Runs([run(36, 100)])]
    mark, ratio = sooner(ours, [Runs([run(36, 300)]), Runs([run(20, 30)])])
    assert (mark, ratio.value) == pytest.approx((28, 3))
    assert math.isnan(sooner(ours, [Runs([run(5, 30)]), Runs([run(15, 300)])])[1].value)


@pytest.fixture
def store(tmp_path, monkeypatch):
    """Its translators score the BLEU that they are asked to, give or take `luck` by the seed."""

    def translator(workspace, corpus, seed, bleu, luck=0):
        return run(bleu + luck * (-1) ** seed)

    monkeypatch.setattr("heedful.experiments.study.experiments.translator", translator)
    results = {"budget": "full", "corpus": "grammar", "recipes": {}, "experiments": {}}
    return StudyStore(tmp_path, results, Runtime(precision="fp32"), Recipe.installed(), running=True)


def test_only_close_variants_get_three_seeds(store):
    runs = store.variants({"first": {"bleu": 30}, "close": {"bleu": 29}, "far": {"bleu": 20}})
    assert [len(each.seeds) for each in runs.values()] == [3, 3, 1]


def test_stored_seeds_count_wherever_their_run_is_shown(store):
    store.translator(4, bleu=30, luck=1)
    assert store.translator(bleu=30, luck=1).bleu_text() == "30.0 (4 seeds)"


def test_a_clear_lead_has_no_verdict_before_its_last_seed_and_the_rest_get_the_earlier_recipe(store, monkeypatch):
    batches = {}

    def translator(workspace, corpus, seed, steps, **options):
        if seed > 5 and stopped:
            raise RuntimeError("stopped")
        batches[seed] = options.get("train.batch_tokens")
        return run(20 if options.get("model.heads") == 1 else 30)

    def evidence():
        head_count(replace(store, tried=set()), found := Evidence())
        return found

    monkeypatch.setattr("heedful.experiments.study.experiments.translator", translator)
    stopped = True
    assert (evidence().verdict, evidence().checks[0].figure) == ("not decided yet", "+10.0")

    earlier = store.recipe
    monkeypatch.setitem(presets.PRESETS, "quick", presets.PRESETS["quick"] | {"train.batch_tokens": 77})
    store.recipe = Recipe.installed()
    stopped = False
    batches.clear()
    assert evidence().verdict == "met"
    assert batches == dict.fromkeys(range(6, 13), earlier.settings("quick")["train.batch_tokens"])
    assert {entry["recipe"] for entry in store.entries.values()} == {earlier.name}


def test_a_curve_is_labelled_as_sampled_just_where_its_run_sampled(store, monkeypatch):
    def translator(workspace, **options):
        return run(30) | {"curve_by_update": [(1, 2.0)]}

    monkeypatch.setattr("heedful.experiments.study.experiments.translator", translator)
    options = {"quick": {}, "paper": {"preset": "paper-small"}, "full": {"train.sampled_pieces": 0}}
    evidence = Evidence()
    evidence.learning_curves({name: store.translator(**each) for name, each in options.items()}, "")
    assert list(evidence.figures[0].content.lines) == ["quick (sampled: too low)", "paper", "full"]


def test_more_seeds_do_not_change_the_minutes_of_pretrainings_rival(store, monkeypatch):
    """Jobs ask anew after each result, so minutes that moved with each seed would start a long run for each."""
    rivals = []

    def encoder(workspace, corpus, minutes):
        return {"run": "encoder", "seconds": 300, "lines": 1, "removed": 0}

    def translator(workspace, corpus, seed, init=None, minutes=None, **options):
        if minutes:
            rivals.append(minutes)
        return run(22 + 3 * (-1) ** seed if init else 20) | {"seconds": 30 * seed}

    def syntax(workspace, corpus, run):
        return {}

    for experiment in (encoder, translator, syntax):
        monkeypatch.setattr(f"heedful.experiments.study.experiments.{experiment.__name__}", experiment)
    pretraining(store, Evidence())
    assert any("seed=12" in key for key in store.entries)
    assert rivals == [6, 6, 6]


def architectures_with(store, monkeypatch, translator, *long_experiments):
    """The claim's evidence on real text, with these in place of the experiments that have their names."""
    monkeypatch.setattr("heedful.experiments.study.experiments.translator", translator)
    for experiment in long_experiments:
        monkeypatch.setattr(f"heedful.experiments.study.claims.shared_runs.{experiment.__name__}", experiment)
    store.results["corpus"] = "multi30k"
    architectures(store, evidence := Evidence())
    return evidence


@pytest.mark.parametrize(
    ("rivals_bleu", "rivals_news", "verdict"),
    [(40.5, "news", "met"), (42, "news", "not met"), (40.5, "less news", "not decided yet")],
)
def test_trained_models_decide_after_equal_tuning_on_validation(store, monkeypatch, rivals_bleu, rivals_news, verdict):
    trials = []

    def translator(workspace, arch="transformer", **options):
        return run(30 + 4 * (arch == "lstm")) | {"steps": 800}

    def tuning_trial(workspace, arch="transformer", **options):
        trials.append(arch)
        return {"dev_nll": abs(options["train.muon_learning_rate"] - (0.024 if arch == "lstm" else 0.006))}

    def converged(workspace, corpus, seed, arch="transformer", **options):
        assert options["train.muon_learning_rate"] == (0.024 if arch == "lstm" else 0.006)
        assert (options["train.clean_epochs"], options["train.ramp_epochs"]) == (0, 1)  # Rising dropout stalls a run.
        dropout = options["model.dropout"]
        bleu = (rivals_bleu if arch == "lstm" else 40) + 5 * (dropout == 0.2)  # The test set would choose the other.
        text = rivals_news if (corpus, arch) == ("news", "lstm") else corpus
        return run(bleu) | {"dev_nll": 2 - dropout, "levelled_off": True, "corpus": text}

    evidence = architectures_with(store, monkeypatch, translator, tuning_trial, converged)
    assert not store.missing
    assert sorted(trials) == 3 * ["convs2s"] + 6 * ["lstm"] + 3 * ["transformer"]
    assert [table[1][1] for table in evidence.tables[:2]] == ["40.0 (3 seeds)", "40.0"]
    assert evidence.verdict == verdict
    behind = f"{rivals_bleu - 40:.1f}"
    assert evidence.finding == (
        f"trained fully, the Transformer is {behind} BLEU behind its best rival on captions and {behind} behind "
        "it on news (one behind passes). Briefly trained, it is 4.0 behind an LSTM"
    )


def test_runs_that_ended_at_the_limit_are_named_and_not_called_fully_trained(store, monkeypatch):
    def translator(workspace, **options):
        return run(30) | {"steps": 800}

    def tuning_trial(workspace, **options):
        return {"dev_nll": 2}

    def converged(workspace, corpus, seed, arch="transformer", **options):
        cut_short = arch == "convs2s" and seed > 1
        return run(40) | {"dev_nll": 2, "levelled_off": not cut_short, "corpus": corpus}

    evidence = architectures_with(store, monkeypatch, translator, tuning_trial, converged)
    assert evidence.finding.startswith("trained long,")
    assert [note for note in evidence.notes if "limit" in note] == [
        "On captions, 2 of 12 runs reached the limit on updates while still improving. This affects the ConvS2S."
    ]


def test_the_opening_gives_a_transformers_score_on_news_though_a_rival_scores_more(store, monkeypatch):
    def translator(workspace, **options):
        return run(30) | {"steps": 800}

    def tuning_trial(workspace, **options):
        return {"dev_nll": 2}

    def converged(workspace, corpus, arch="transformer", **options):
        bleu = (10 if corpus == "news" else 40) + (arch != "transformer")
        return run(bleu) | {"dev_nll": 2, "levelled_off": True, "corpus": corpus}

    architectures_with(store, monkeypatch, translator, tuning_trial, converged)
    assert "the best Transformer trained for this study scores 10.0." in distance_from_the_paper(store.looking())


def test_a_claim_warns_of_runs_on_two_machines_but_not_of_a_timing_that_ran_alone(store, monkeypatch):
    def gather(store, evidence):
        store.translator(bleu=20)
        store.translator(bleu=30)
        store.measure(speed, width=16)

    def speed(workspace, width):
        return {}

    def notes_with_another_machine_for(key):
        store.entries[key]["machine"] = "another"
        return judge(claim, store)[0]["notes"]

    monkeypatch.setattr(Claim, "wording", {})
    claim = Claim("mine", "paper", gather)
    gather(store, Evidence())
    assert notes_with_another_machine_for("speed width=16") == []
    assert "not all on one machine" in notes_with_another_machine_for("translator bleu=20 corpus=grammar seed=1")[0]


def test_a_quick_study_can_judge_a_claim_that_the_published_one_lacks(store, monkeypatch):
    monkeypatch.setattr(Claim, "wording", {"title": "A reader's own claim"})
    store.results["budget"] = "quick"
    entry, _ = judge(Claim("mine", "paper", lambda store, evidence: None), store)
    assert (entry["verdict"], entry["stored"]) == ("not decided yet", False)


@pytest.mark.parametrize(
    ("budget", "offsets", "diagonal", "stored", "own_verdict"),
    [
        ("quick", [-1, 1], 0.8, False, "met"),
        ("quick", [1, 1], 0.8, True, "not met"),
        ("quick", [1, 1], 0.3, False, "not met"),
        ("full", [1, 1], 0.8, False, "not met"),
    ],
)
def test_a_quick_run_decides_the_diagonal_but_cannot_fail_for_lack_of_diverse_heads(
    store, monkeypatch, budget, offsets, diagonal, stored, own_verdict
):
    def translator(workspace, **options):
        return {"run": "plain", "steps": 2_000}

    def roles(workspace, corpus, run):
        alike = {"offset_share": 0.9, "role": "", "entropy": 1, "distance": 1}
        encoder = [alike | {"head": [0, head], "offset": offset} for head, offset in enumerate(offsets)]
        return {"encoder": encoder, "cross": [{"diagonal": diagonal}]}

    def attention_examples(workspace, run):
        return {}

    for experiment in (translator, roles, attention_examples):
        monkeypatch.setattr(f"heedful.experiments.study.experiments.{experiment.__name__}", experiment)
    store.results["budget"] = budget
    claim = next(claim for claim in CLAIMS if claim.name == "head-roles")
    claim.gather(store, Evidence())
    entry, _ = judge(claim, store)
    assert (entry["stored"], entry.get("own_verdict", entry["verdict"])) == (stored, own_verdict)
    assert f"{diagonal:.0%} of its attention" in entry.get("own_finding", entry["finding"])
