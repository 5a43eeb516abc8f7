"""Sets of translators that several claims rest on. The store trains each run only once."""

import math
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from heedful.experiments.store import Result
from heedful.experiments.study.converging import NEWS, converged, tuning_trial
from heedful.experiments.study.evidence import Runs
from heedful.experiments.study.recipes import FULL_DROPOUT, Options, arch_of
from heedful.experiments.study.rivals import ARCHITECTURES, PRESET, SHARED_SETTINGS, TRANSFORMER
from heedful.experiments.study.store import StudyStore

LONG_RUN = "`best` for 10,000 updates"
SUBSETS: dict[str, tuple[Options, int]] = {  # The options for each amount of data, and its number of updates.
    "1,000 pairs": ({"pairs": 1_000, "model.dropout": 0.3}, 400),
    "5,000 pairs": ({"pairs": 5_000}, 800),
    "all pairs": ({}, 800),
}
_MINUTES_FROM_A_PLAIN_START = 2  # At least. Heads take longer to find their roles than a model takes to pass 25 BLEU.

# Every architecture gets the same tuning trials: a short run at each rate, and then a whole one with each dropout.
RATES = (0.5, 1, 2)  # Times the preset's.
DROPOUTS = (0.2, 0.3)
_TRIAL_STEPS = 1_200
_MOST_STEPS = 16_000
_MOST_STEPS_ON_NEWS = 10_000  # The four runs take over two hours of a fast core in all.
_WARM_UP_STEPS = 200
_STEPS_BETWEEN_VALIDATIONS = 400
_PATIENCE = 3
_COOL_DOWN = 0.2  # The share of all its updates over which a run's rate falls to zero.


def main_run(store: StudyStore) -> Runs:
    """`quick` as it comes, for the budget's minutes."""
    return store.translator(minutes=store.budget.minutes)


def plain_run(store: StudyStore) -> Runs:
    """The `quick` Transformer whose heads the study looks at."""
    if not (start := store.recipe.plain_start()):
        return main_run(store)
    return store.translator(minutes=max(store.budget.minutes, store.minutes(_MINUTES_FROM_A_PLAIN_START)), **start)


def long_run(store: StudyStore) -> Runs:
    """A deeper Transformer, trained until its loss has settled. Its heads are scored too, so it starts plain."""
    return store.translator(preset="best", steps=store.steps(10_000), **store.recipe.plain_start("best"))


def rivals(store: StudyStore, names: Iterable[str] = ARCHITECTURES) -> dict[str, Options]:
    """The options that train each of these architectures on equal terms."""
    options = {name: ARCHITECTURES[name] for name in names}
    return {name: own | store.recipe.equal_terms(arch_of(own)) for name, own in options.items()}


def at_equal_time(store: StudyStore, names: Iterable[str] = ARCHITECTURES, minutes: float = 0) -> dict[str, Runs]:
    """A run of each architecture for these minutes, or for the budget's."""
    minutes = minutes or store.budget.minutes
    return {name: store.translator(minutes=minutes, **options) for name, options in rivals(store, names).items()}


def at_equal_tokens(store: StudyStore, names: Iterable[str] = ARCHITECTURES) -> dict[str, Runs]:
    """Runs of each architecture for the same number of updates."""
    # A quick study must fit its time on any machine, so it takes a share of the updates that this one managed.
    steps = store.budget.steps or 0.45 * at_equal_time(store, [TRANSFORMER])[TRANSFORMER].mean("steps")
    if not math.isnan(steps):
        steps = math.ceil(steps)
    return {name: store.translator(steps=steps, **options) for name, options in rivals(store, names).items()}


def by_time(store: StudyStore) -> list[dict[str, Runs]]:
    """Short runs of each architecture, for several lengths of time."""
    if not store.budget.full:
        return [at_equal_tokens(store), at_equal_time(store)]
    return [at_equal_time(store, minutes=minutes) for minutes in (store.minutes(0.25), store.minutes(0.75), 0)]


def by_amount_of_data(store: StudyStore, start: Options) -> dict[str, Runs]:
    """A few seeds on each of `SUBSETS`. `start` holds the options that choose the starting weights."""
    return {
        name: store.translator(store.budget.few_seeds, steps=store.steps(steps), **options, **start)
        for name, (options, steps) in SUBSETS.items()
    }


class Tuned(NamedTuple):
    """One architecture's tuning trials, and what the validation set chose. The test set has no say."""

    by_rate: dict[float, Result]
    by_dropout: dict[float, Result]
    options: Options  # Of `converged`. They hold a NaN, and so nothing runs, while a trial has no result.


def tuned(store: StudyStore, name: str) -> Tuned:
    own: Options = {"preset": PRESET, **ARCHITECTURES[name], **SHARED_SETTINGS}
    preset = store.recipe.settings(PRESET, arch_of(own))

    def at_rate(factor: float) -> Options:
        return own | {key: factor * preset[key] for key in ("train.learning_rate", "train.muon_learning_rate")}

    by_rate = {rate: store.train(tuning_trial, **at_rate(rate), **_schedule(store, _TRIAL_STEPS)) for rate in RATES}
    options = at_rate(lowest_loss(by_rate)) | _until_level(store, _MOST_STEPS)
    by_dropout = {rate: store.train(converged, **options, **{"model.dropout": rate}) for rate in DROPOUTS}
    return Tuned(by_rate, by_dropout, options | {"model.dropout": lowest_loss(by_dropout)})


def _schedule(store: StudyStore, steps: int) -> Options:
    """A short trial has the warm-up and the steady rate of a whole run, so that its best rate carries over."""
    warm_up = round(_WARM_UP_STEPS / steps, 3)
    return {"steps": store.steps(steps), "train.warmup_share": warm_up, "train.decay_share": _COOL_DOWN}


def _until_level(store: StudyStore, most_steps: int) -> Options:
    """Dropout is full from the start. While it rises the validation loss stalls, which would end a run far too soon."""
    validations = max(1, store.steps(most_steps) // _STEPS_BETWEEN_VALIDATIONS)
    stopping = {"train.validations": validations, "train.patience": _PATIENCE, "train.best_by": "nll"}
    return _schedule(store, most_steps) | stopping | FULL_DROPOUT


def lowest_loss(trials: Mapping[float, Result]) -> float:
    """The setting whose trial ended with the lowest validation loss, or NaN until all have ended."""
    return min(trials, key=lambda setting: trials[setting]["dev_nll"]) if all(trials.values()) else math.nan


def trained_to_the_end(store: StudyStore, name: str, corpus: str) -> Runs:
    """A few seeds on the study's corpus, of which the first is a tuning trial. The news has time for only one."""
    options = tuned(store, name).options
    if corpus == NEWS:
        return Runs([store.train(converged, corpus=NEWS, **options | _until_level(store, _MOST_STEPS_ON_NEWS))])
    seeds = range(1, store.budget.few_seeds + 1)
    return Runs([store.train(converged, corpus=corpus, seed=seed, **options) for seed in seeds])


def kinds_of_text(store: StudyStore) -> dict[str, str]:
    """The corpora that decide a comparison of architectures, by what the report calls them."""
    if not store.has_real_text:
        return {"made-up text": store.corpus}
    return {"captions": store.corpus, "news": NEWS} if store.budget.full else {"captions": store.corpus}
