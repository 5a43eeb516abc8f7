"""Training on several corpora at once, each with its share of the pairs."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from heedful.data.tokens import Integers
from heedful.errors import HeedfulError

Weights = str | Iterable[float]  # Numbers, or text such as '3,1'.


@dataclass(frozen=True)
class Mix:
    """Corpora laid end to end in one table of pairs, and how often training draws from each.

    A weight is a corpus's share of the pairs that training sees: with weights 3 and 1, three pairs in four come from
    the first corpus, whatever the sizes of the two. Without weights, an epoch has every pair once.
    """

    names: tuple[str, ...]
    sizes: tuple[int, ...]
    weights: tuple[float, ...] | None = None

    @property
    def name(self) -> str:
        """What messages and the run folder call the mix, as in 'tatoeba:train + multi30k:train'."""
        if self.weights is None:
            return " + ".join(self.names)
        return " + ".join(f"{name} (weight {weight:g})" for name, weight in zip(self.names, self.weights, strict=True))

    @property
    def counts(self) -> list[int]:
        """How many pairs an epoch takes from each corpus. Together, about as many as the corpora hold."""
        if self.weights is None:
            return list(self.sizes)
        relative = [weight / max(self.weights) for weight in self.weights]  # Their sum cannot overflow.
        return [max(1, round(sum(self.sizes) * weight / sum(relative))) for weight in relative]

    def draw(self, generator: np.random.Generator) -> Integers:
        """One epoch's rows of the table: each corpus whole as often as fits, then a random part of it."""
        rows = []
        first = 0
        for size, count in zip(self.sizes, self.counts, strict=True):
            repeats, remainder = divmod(count, size)
            rows.append(first + np.tile(np.arange(size), repeats))
            rows.append(first + generator.permutation(size)[:remainder])
            first += size
        return np.concatenate(rows)

    def select(self, rows: Integers) -> "Mix":
        """The mix of a table that keeps only these rows, which are in rising order."""
        ends = np.searchsorted(rows, np.cumsum(self.sizes))
        return replace(self, sizes=tuple(np.diff(ends, prepend=0).tolist()))

    def summary(self) -> str:
        """A line for each corpus, for the user."""
        counts = self.counts
        return "\n".join(
            f"  {name}: {size:,} pairs, {count / sum(counts):.0%} of training, each {count / size:.2f} times an epoch"
            for name, size, count in zip(self.names, self.sizes, counts, strict=True)
        )


def parse_weights(weights: Weights, corpora: int) -> tuple[float, ...]:
    """One number above zero for each of the corpora."""
    try:
        given: Sequence[str | float] = weights.split(",") if isinstance(weights, str) else list(weights)
        numbers = tuple(map(float, given))
    except (TypeError, ValueError, OverflowError):
        raise HeedfulError(f"--weights must be a list of numbers, as in --weights 3,1, not {weights!r}.") from None
    if len(numbers) != corpora:
        raise HeedfulError(
            f"--weights needs one number for each corpus, in the same order: {corpora}, not {len(numbers)}."
        )
    for number in numbers:
        if not 0 < number < math.inf:
            raise HeedfulError(f"--weights must be finite and above 0, not {number:g}. Leave out an unwanted corpus.")
    return numbers
