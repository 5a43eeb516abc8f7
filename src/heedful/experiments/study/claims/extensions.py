"""The claims of two later papers: Transformer-XL's memory, and BERT's masked pretraining."""

from statistics import fmean
from typing import NamedTuple

import numpy as np

from heedful.experiments.records import RESAMPLES
from heedful.experiments.store import Result
from heedful.experiments.study import experiments
from heedful.experiments.study.claims.heads import add_relations
from heedful.experiments.study.claims.shared_runs import SUBSETS, by_amount_of_data
from heedful.experiments.study.evidence import Evidence, Runs, seeds_so_far
from heedful.experiments.study.experiments import TEXT_PARTS
from heedful.experiments.study.findings import listed, more_or_less
from heedful.experiments.study.store import StudyStore
from heedful.scoring.significance import Estimate
from heedful.views.charts import Chart, Target
from heedful.views.reports import shown

_GOOD_NLL = 1.6  # Nats a character.
_WORTHWHILE_GAIN = 2  # BLEU.
_CLOSE_CALL = "5,000 pairs"  # The amount of data that gets many seeds.


def _language_models(store: StudyStore) -> tuple[Result, Result]:
    with_memory = store.measure(experiments.language_model, **{"train.minutes": store.minutes(10)})
    without = store.measure(experiments.language_model, **{"train.steps": with_memory["steps"], "model.memory": 0})
    return with_memory, without


def transformer_xl(store: StudyStore, evidence: Evidence) -> None:
    """A language model with memory against one without, in loss and in the speed of evaluation."""
    with_memory, without = store.together(_language_models)
    # The text is one sequence, so the bootstrap draws long parts of it instead of sentences.
    gains = np.broadcast_to(np.subtract(without["parts"], with_memory["parts"]), TEXT_PARTS)
    resampled = np.random.default_rng(0).choice(gains, (RESAMPLES, TEXT_PARTS)).mean(1)
    gain = Estimate.of(without["nll"] - with_memory["nll"], resampled)
    speed_up = with_memory["speed"] / with_memory["window_speed"]

    learns = evidence.check("Validation loss a character", with_memory["nll"], "<", _GOOD_NLL, ".3f")
    helps = evidence.check("Loss saved, against a model without memory", gain, ">", 0, "+.3f")
    faster = evidence.check("Times as fast at scoring a text as a sliding window", speed_up, "≥", 20)
    evidence.finding = (
        f"with memory the loss is {learns.figure} a character, and without it {more_or_less(helps)}. Scoring a text "
        f"is {faster.figure} times as fast as reading each character's context anew"
    )
    lines = {
        "trained with a memory of 64": with_memory.series("by_memory"),
        "trained without": without.series("by_memory"),
    }
    lines = {name: points for name, points in lines.items() if points}
    memories = next(iter(lines.values()), {})
    columns = {name: [shown(nll, ".3f") for nll in points.values()] for name, points in lines.items()}
    evidence.table("Validation loss, by the characters remembered", map(str, memories), columns)
    target = Target(_GOOD_NLL, f"target: {_GOOD_NLL}")
    evidence.figure(
        Chart("memory in evaluation, characters", "validation loss", lines, from_zero=False, target=target),
        "Each model is scored with memories of several lengths. Lower is better, and the axis does not start at zero.",
    )


class _Pretrained(NamedTuple):
    """Each of the translators' fields holds the runs by the amount of data."""

    encoder: Result
    syntax: Result
    pretrained: dict[str, Runs]
    from_nothing: dict[str, Runs]
    as_long: dict[str, Runs]  # From nothing, for as long as pretraining and training took together.


def _pretrained(store: StudyStore) -> _Pretrained:
    encoder = store.measure(experiments.encoder, corpus=store.corpus, minutes=store.minutes(5))
    folder = encoder.get("run", "")
    plain = store.recipe.plain_start()
    from_nothing = by_amount_of_data(store, plain)
    pretrained = by_amount_of_data(store, {"init": folder})
    as_long = {}
    for size, (options, _) in SUBSETS.items():
        # Later seeds are left out, or each of them would call for a rival with slightly other minutes.
        seconds = fmean(seed["seconds"] for seed in pretrained[size].seeds[: store.budget.few_seeds])
        as_long[size] = store.translator(minutes=round((encoder["seconds"] + seconds) / 60, 5), **options, **plain)
    syntax = store.measure(experiments.syntax, corpus=store.corpus, run=folder)
    return _Pretrained(encoder, syntax, pretrained, from_nothing, as_long)


def _with_many_seeds(store: StudyStore) -> _Pretrained:
    runs = _pretrained(store)
    options, steps = SUBSETS[_CLOSE_CALL]
    shared = options | {"seeds": store.budget.many_seeds, "steps": store.steps(steps)}
    runs.pretrained[_CLOSE_CALL] = store.translator(**shared, init=runs.encoder.get("run", ""))
    runs.from_nothing[_CLOSE_CALL] = store.translator(**shared, **store.recipe.plain_start())
    return runs


def pretraining(store: StudyStore, evidence: Evidence) -> None:
    """A pretrained start against a random one, on several amounts of data."""
    runs = store.together(_with_many_seeds)
    checks = []
    for size in ("1,000 pairs", _CLOSE_CALL):
        pair, partial = seeds_so_far({"ours": runs.pretrained[size], "theirs": runs.from_nothing[size]})
        runs.pretrained[size], runs.from_nothing[size] = pair.values()
        gain = pair["ours"].lead_over(pair["theirs"])
        checks.append(evidence.check(f"BLEU gained on {size}", gain, "≥", _WORTHWHILE_GAIN, "+.1f", partial=partial))
    evidence.finding = (
        f"pretraining gives {more_or_less(checks[0], 'BLEU')} with a thousand pairs, and {more_or_less(checks[1])} "
        f"with five thousand. Each gain must exceed {_WORTHWHILE_GAIN} by more than noise"
    )
    starts = {"From nothing": runs.from_nothing, "Pretrained": runs.pretrained, "From nothing, as long": runs.as_long}
    columns = {start: [each.bleu_text() for each in by_size.values()] for start, by_size in starts.items()}
    evidence.table("BLEU", SUBSETS, columns)
    _add_equal_time(evidence, runs)
    if runs.encoder:
        note = "Pretraining read {lines:,} lines, without {removed:,} that match a validation or test sentence."
        evidence.notes.append(note.format_map(runs.encoder))
    add_relations(evidence, "The pretrained encoder", runs.syntax)


def _add_equal_time(evidence: Evidence, runs: _Pretrained) -> None:
    """The checks give pretraining its time for free, so say what that time buys without it."""
    scores = [
        f"{shown(runs.as_long[size].mean('bleu'))} on {size} (pretrained: {shown(runs.pretrained[size].mean('bleu'))})"
        for size in SUBSETS
        if all([*runs.as_long[size].seeds, *runs.pretrained[size].seeds])
    ]
    if scores:
        evidence.notes.append(
            "The checks leave out the time spent on pretraining. A model that starts from nothing, and trains as long "
            f"as pretraining and training took together, scores {listed(scores)}."
        )
