"""Sets of translators that several claims rest on. The store trains each run only once."""

import math
from collections.abc import Iterable
from typing import Any

from heedful.reproduce.evidence import Runs
from heedful.reproduce.store import ExperimentStore
from heedful.reproduce.timing import ARCHITECTURES

AS_GOOD = -1.0  # A Transformer whose lead in BLEU is at least this can replace its rival.
SUBSETS: dict[str, tuple[dict[str, Any], int]] = {  # The options for each amount of data, and its number of updates.
    "1,000 pairs": ({"pairs": 1_000, "model.dropout": 0.3}, 400),
    "5,000 pairs": ({"pairs": 5_000}, 800),
    "all pairs": ({}, 800),
}


def main_run(store: ExperimentStore) -> Runs:
    """The `quick` Transformer for the budget's minutes, whose heads are the ones that the study looks at."""
    return store.translator(minutes=store.budget.minutes)


def at_equal_time(store: ExperimentStore, names: Iterable[str] = ARCHITECTURES, minutes: float = 0) -> dict[str, Runs]:
    minutes = minutes or store.budget.minutes
    return {name: store.translator(minutes=minutes, **ARCHITECTURES[name]) for name in names}


def at_equal_tokens(store: ExperimentStore, names: Iterable[str] = ARCHITECTURES) -> dict[str, Runs]:
    # A quick study must fit its time on any machine, so it takes a share of the updates that this one managed.
    steps = store.budget.steps or 0.45 * main_run(store).mean("steps")
    if not math.isnan(steps):
        steps = math.ceil(steps)
    return store.variants({name: ARCHITECTURES[name] for name in names}, AS_GOOD, steps=steps)


def by_amount_of_data(store: ExperimentStore, **shared: str) -> dict[str, Runs]:
    return {
        name: store.three_seeds(steps=store.steps(steps), **options, **shared)
        for name, (options, steps) in SUBSETS.items()
    }
