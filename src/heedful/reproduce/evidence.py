"""What a claim is judged on. A figure that an experiment did not give is NaN, which no check can pass or fail."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from heedful.views.charts import Chart

MET, NOT_MET, INCONCLUSIVE = "met", "not met", "inconclusive"
RESAMPLES = 200
COLUMNS = {
    "chrF": ("chrf", ".1f"),
    "Training NLL": ("training_nll", ".2f"),
    "Smoothed loss": ("training_loss", ".2f"),
    "Its floor": ("floor", ".2f"),
    "Validation NLL": ("dev_nll", ".2f"),
    "Parameters": ("parameters", ",.0f"),
    "Seconds": ("seconds", ",.0f"),
    "Updates": ("steps", ",.0f"),
}


class Result(dict[str, Any]):
    def __missing__(self, key: str) -> float:
        return math.nan

    def series(self, key: str) -> dict[float, float]:
        return dict(self.get(key, []))


class Estimate(NamedTuple):
    value: float
    low: float
    high: float

    @staticmethod
    def of(value: float, resampled: NDArray[np.float64]) -> "Estimate":
        """With a 95% interval."""
        return Estimate(value, *np.percentile(resampled, [2.5, 97.5]).tolist())


@dataclass(frozen=True)
class Scores:
    """One recipe's test BLEU, by seed. Every run is resampled on the same sentences, so that differences are paired."""

    seeds: Sequence[Result]

    @property
    def mean(self) -> float:
        return self.of("bleu")

    def of(self, key: str) -> float:
        return float(np.mean([seed[key] for seed in self.seeds]))

    @property
    def run(self) -> str:
        """The first seed's folder, for an experiment that needs the model."""
        return str(self.seeds[0].get("run", ""))

    def resampled(self) -> NDArray[np.float64]:
        """Several seeds add the error of their mean. Two recipes of three seeds have four degrees of freedom."""
        draws = np.mean([np.broadcast_to(seed["resampled"], RESAMPLES) for seed in self.seeds], axis=0)
        if len(self.seeds) == 1:
            return draws
        error = np.std([seed["bleu"] for seed in self.seeds], ddof=1) / math.sqrt(len(self.seeds))
        return draws + error * np.random.default_rng(round(1e4 * np.nan_to_num(self.mean))).standard_t(4, RESAMPLES)

    def estimate(self) -> Estimate:
        return Estimate.of(self.mean, self.resampled())

    def __sub__(self, other: "Scores") -> Estimate:
        return Estimate.of(self.mean - other.mean, self.resampled() - other.resampled())

    def p_value(self, other: "Scores") -> float:
        """How often chance gives a gap this wide, by the paired bootstrap (Koehn, 2004)."""
        gaps = self.resampled() - other.resampled()
        wider = np.abs(gaps - gaps.mean()) >= abs(self.mean - other.mean)
        return math.nan if np.isnan(gaps).any() else float(1 + wider.sum()) / (1 + RESAMPLES)

    def __str__(self) -> str:
        each = f" ({', '.join(shown(seed['bleu']) for seed in self.seeds)})"
        return shown(self.mean) + each * (len(self.seeds) > 1)


@dataclass(frozen=True)
class Check:
    """Met if the whole interval is on the right side of the bound, and not met if all of it is on the other."""

    what: str
    measured: Estimate | float
    relation: str  # ≥, > or <.
    bound: float
    style: str = ".1f"

    @property
    def figures(self) -> Estimate:
        return self.measured if isinstance(self.measured, Estimate) else Estimate(*[self.measured] * 3)

    @property
    def verdict(self) -> str:
        if any(map(math.isnan, (*self.figures, self.bound))):
            return INCONCLUSIVE
        ends = self.figures.low, self.figures.high
        passed = [{"≥": end >= self.bound, ">": end > self.bound, "<": end < self.bound}[self.relation] for end in ends]
        return MET if all(passed) else INCONCLUSIVE if any(passed) else NOT_MET

    def row(self) -> dict[str, str]:
        value, low, high = (shown(number, self.style) for number in self.figures)
        target, spread = f"{self.relation} {shown(self.bound, self.style)}", "" if low == high else f"{low} to {high}"
        return {"check": self.what, "target": target, "measured": value, "spread": spread, "verdict": self.verdict}


@dataclass
class Evidence:
    checks: list[Check] = field(default_factory=list)
    tables: list[list[list[str]]] = field(default_factory=list)  # Each starts with its headings.
    charts: list[list[Chart]] = field(default_factory=list)  # A picture for each list.
    pictures: list[str] = field(default_factory=list)  # Files that an experiment drew.
    notes: list[str] = field(default_factory=list)

    def check(self, what: str, measured: Estimate | float, relation: str, bound: float, style: str = ".1f") -> None:
        self.checks.append(Check(what, measured, relation, bound, style))

    def beats(self, runs: Mapping[str, Scores], better: str, worse: str) -> None:
        self.check(f"BLEU of {better} over {worse}", runs[better] - runs[worse], ">", 0, "+.1f")

    def table(self, heading: str, rows: Iterable[str], columns: Mapping[str, Iterable[str]]) -> None:
        self.tables.append([[heading, *columns], *map(list, zip(rows, *columns.values(), strict=True))])

    def runs(self, heading: str, runs: Mapping[str, Scores], *names: str, **others: Iterable[str]) -> None:
        """A table of BLEU, and of the named columns."""
        columns = {name: [shown(run.of(COLUMNS[name][0]), COLUMNS[name][1]) for run in runs.values()] for name in names}
        self.table(heading, runs, {"BLEU": map(str, runs.values()), **others, **columns})

    def curves(self, runs: Mapping[str, Scores], by_time: bool = False) -> None:
        axis, key = ("minutes", "curve") if by_time else ("updates", "curve_by_update")
        lines = {name.replace("`", ""): run.seeds[0].series(key) for name, run in runs.items()}
        self.charts.append([Chart(axis, "training NLL, with dropout", lines)])

    @property
    def verdict(self) -> str:
        verdicts = {check.verdict for check in self.checks}
        return NOT_MET if NOT_MET in verdicts else MET if verdicts == {MET} else INCONCLUSIVE


def shown(number: float, style: str = ".1f") -> str:
    return "—" if math.isnan(number) else format(number, style).replace("-", "−")
