"""Runs an experiment when a claim first asks for it, and keeps its result, so that a study resumes."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from heedful.backend import Backend, machine
from heedful.config import Runtime
from heedful.errors import HeedfulError, log
from heedful.reproduce import experiments
from heedful.reproduce.evidence import Result, Scores

_CLOSE = 2.0  # BLEU. Nearer than this to its bound, a difference gets three seeds.


@dataclass(frozen=True)
class Budget:
    name: str
    minutes: float  # For each architecture at equal time.
    steps: int  # For each at equal tokens, and for each ablation. 0 fits it to the minutes.
    widths: tuple[int, ...]
    lengths: tuple[int, ...]
    scale: float = 1.0  # Times every other budget of minutes or steps.

    @property
    def full(self) -> bool:
        return self.name == "full"


BUDGETS = {
    "quick": Budget("quick", 0.75, 0, (128, 512), (16, 128)),
    "full": Budget("full", 5, 800, (128, 256, 512), (16, 32, 64, 128, 256, 512)),
}


@dataclass
class ExperimentStore:
    folder: Path
    budget: Budget
    runtime: Runtime
    stored: dict[str, Any]  # By experiment: the machine, and a result or an error.
    save: Callable[[], None]
    corpus: str
    talks: bool = False  # Whether the study has had the sample of IWSLT14, now or earlier.
    gpu: bool = False  # Whether the study has had one, now or earlier.
    running: bool = False  # Otherwise it only looks results up.
    used: list[str] = field(default_factory=list)
    tried: set[str] = field(default_factory=set)

    def on(self, device: str) -> "ExperimentStore":
        """For an experiment about the CPU or a GPU. One whose device is not here is only looked up."""
        if self.runtime.device.startswith("cuda") == (device == "cuda"):
            return self
        return replace(self, runtime=Runtime(self.runtime.threads, "cpu"), running=self.running and device == "cpu")

    def measure(self, experiment: Callable[..., Mapping[str, Any]], **asked: Any) -> Result:
        """Empty if the experiment failed or has not been run. A failed one is tried again by the next command."""
        name = " ".join([experiment.__name__, *(f"{key}={value}" for key, value in sorted(asked.items()))])
        self.used.append(name)
        orphan = any(str(value) in ("", "nan") for value in asked.values())  # What it follows from gave no result.
        if self.running and not orphan and name not in self.tried and "result" not in self.stored.get(name, {}):
            self.tried.add(name)
            log.info("\nExperiment: %s", name)
            entry = {"machine": f"{machine()}; {Backend.start(self.runtime, training=True)}"}
            bench = experiments.Bench(self.folder, re.sub(r"[^\w.]+", "-", name), self.runtime)
            try:
                self.stored[name] = entry | {"result": experiment(bench, **asked)}
            except Exception as error:  # Whatever stopped this one, the others go on.
                cause = str(error) if isinstance(error, HeedfulError) else f"{type(error).__name__}: {error}"
                log.warning("It failed: %s", cause)
                self.stored[name] = entry | {"error": cause}
            self.save()
        return Result(self.stored.get(name, {}).get("result", {}))

    def translator(self, **recipe: Any) -> Scores:
        return Scores([self.measure(experiments.translator, **{"corpus": self.corpus, "seed": 1} | recipe)])

    def can_show(self, **recipe: Any) -> bool:
        """Whether this translator can be trained now, or has been tried before."""
        looking = replace(self, running=False, used=[])
        looking.translator(**recipe)
        return self.running or looking.used[0] in self.stored

    def three_seeds(self, **recipe: Any) -> Scores:
        return Scores([self.translator(**recipe, seed=seed).seeds[0] for seed in (1, 2, 3)])

    def compare(
        self, recipes: Mapping[str, Mapping[str, Any]], bound: float = 0.0, unjudged: str = "", **shared: Any
    ) -> dict[str, Scores]:
        """Each recipe is held against the first. In a full study, those whose verdict is close get three seeds."""
        single = {name: self.translator(**shared | dict(recipe)) for name, recipe in recipes.items()}
        first, *others = (name for name in recipes if name != unjudged)
        close = [name for name in others if abs(single[first].mean - single[name].mean - bound) < _CLOSE]
        again = [first, *close] if close and self.budget.full else []
        return single | {name: self.three_seeds(**shared | dict(recipes[name])) for name in again}

    def steps(self, count: int) -> int:
        return max(1, round(count * self.budget.scale))

    def minutes(self, count: float) -> float:
        return count * self.budget.scale
