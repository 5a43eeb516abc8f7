"""Wall time from the command to 25 and to 32 BLEU on Multi30k validation."""

import math
from collections.abc import Callable, Generator
from contextlib import closing
from dataclasses import asdict, replace
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any

from . import ours
from .bench import Bench, BenchmarkError, progress
from .data import bleu
from .machine import bf16_pays
from .recipes import ENDLESS, HEEDFUL_MINUTES, IN_FLOAT32, MARKS, OURS, RACE, SAVE_EVERY, Recipe
from .toolkits import PEERS, Peer

CONTESTANTS = (*OURS, *PEERS)
Finish = dict[str, Any]


def measure(bench: Bench, name: str, limit_minutes: float) -> dict[str, Any]:
    """`marks` holds a finish for each mark that was reached, and `scores` every BLEU that was taken."""
    bench = replace(bench, float32=name == IN_FLOAT32 or not bf16_pays(bench))
    result: dict[str, Any] = {"limit_minutes": limit_minutes, "float32": bench.float32, "marks": {}, "scores": []}
    if name in OURS:
        _race_heedful(bench, OURS[name], result)
        return result
    peer = PEERS[name](bench)
    recipes = RACE[name]
    fitted = _fit_to_machine(peer, next(iter(recipes.values())))
    for marks, recipe in recipes.items():
        _race_peer(peer, replace(recipe, **fitted), list(marks), result)
    return result


def _fit_to_machine(peer: Peer, recipe: Recipe) -> dict[str, Any]:
    """Changes that drop bfloat16 where a short trial shows that it is slower."""
    if recipe.precision == "fp32":
        return {}
    if peer.bench.float32:
        return {"precision": "fp32", "muon": 0.0}  # PyTorch's Muon computes in bfloat16.

    def trial(precision: str) -> float:
        run = peer.bench.fresh_folder(f"trial-{peer.name}")
        command = peer.train_command(run, replace(recipe, precision=precision))
        with closing(peer.bench.updates(command, run / "train.log")) as updates:
            return sum(islice(updates, 15, 35))  # The first updates build a kernel for each new shape.

    # Later updates meet fewer new shapes, which helps bfloat16 most, so a close trial goes its way.
    return {"precision": "bf16" if trial("bf16") < 1.1 * trial("fp32") else "fp32"}


def _race_peer(peer: Peer, recipe: Recipe, marks: list[int], result: dict[str, Any]) -> None:
    """A schedule that ends short of its mark is tried again on a new clock, half as long again, while time lasts."""
    seconds_left = 60 * result["limit_minutes"]
    while True:
        seconds = _attempt(peer, recipe, marks, result)
        seconds_left -= seconds
        if not marks or 1.5 * seconds > seconds_left:
            return
        recipe = replace(recipe, steps=SAVE_EVERY * math.ceil(1.5 * recipe.steps / SAVE_EVERY))


def _race_heedful(bench: Bench, settings: dict[str, object], result: dict[str, Any]) -> None:
    """Ever longer budgets, each a run of its own, until both marks are reached."""
    for minutes in HEEDFUL_MINUTES:
        if minutes > result["limit_minutes"] or len(result["marks"]) == len(MARKS):
            return
        folder = bench.fresh_folder("race-heedful")
        precision = "fp32" if bench.float32 else "auto"
        seconds = ours.train(bench, folder, "multi30k", settings, minutes=minutes, precision=precision)
        score = bleu(ours.translate(bench, folder, "val")[0], bench.data, "val")
        progress(f"  --minutes {minutes}: {seconds:.0f} s, {score:.1f} BLEU")
        result["scores"].append({"minutes": minutes, "seconds": seconds, "bleu": score})
        for mark in MARKS:
            if score >= mark:
                result["marks"].setdefault(str(mark), result["scores"][-1])


def _attempt(peer: Peer, recipe: Recipe, marks: list[int], result: dict[str, Any]) -> float:
    """Train once, move each mark that is reached from `marks` to `result`, and return the seconds on the clock."""
    run = peer.bench.fresh_folder(f"race-{peer.name}-to-{marks[-1]}")
    clock: dict[int, float] = {}

    @cache
    def look(step: int) -> Finish:
        score = bleu(peer.translate(run, step, "val")[0], peer.data, "val")
        progress(f"  update {step}: {clock[step]:.0f} s, {score:.1f} BLEU")
        result["scores"].append({"step": step, "steps": recipe.steps, "seconds": clock[step], "bleu": score})
        result["model"] = {"run": run.name, "step": step}
        return dict(result["scores"][-1])

    below = 0
    next_look = 6 * SAVE_EVERY if recipe.steps == ENDLESS else 0.75 * recipe.steps
    with closing(_checkpoints(peer, run, recipe)) as checkpoints:
        for step, clock[step] in checkpoints:
            late = clock[step] >= 60 * result["limit_minutes"]
            if step < min(next_look, recipe.steps) and not late:
                continue
            while marks and look(step)["bleu"] >= marks[0]:
                mark = marks.pop(0)
                result["marks"][str(mark)] = _earliest(look, mark, below, step) | {"recipe": asdict(recipe)}
            if late or not marks:
                break
            # Scoring costs as much as a hundred updates or more, so look seldom while the mark is far off.
            below = step
            next_look = step * min(2, 1.05 + 0.05 * (marks[0] - look(step)["bleu"]))
    return clock[step]


def _checkpoints(peer: Peer, run: Path, recipe: Recipe) -> Generator[tuple[int, float], None, None]:
    """Each checkpoint's step and time, once the next update or the exit shows that it is wholly written."""
    step = 0
    clock = 0.0
    with closing(peer.bench.updates(peer.train_command(run, recipe), run / "train.log")) as updates:
        for seconds in updates:
            if step and step % SAVE_EVERY == 0:
                yield step, clock  # These seconds went mostly on saving, and are not counted.
            else:
                clock += seconds
            step += 1
    if step != recipe.steps:
        raise BenchmarkError(f"{peer.name} stopped after {step} updates. Its output is in {run / 'train.log'}.")
    yield step, clock


def _earliest(look: Callable[[int], Finish], mark: int, below: int, above: int) -> Finish:
    """Bisect the checkpoints between one that is below the mark and one that is not."""
    while above - below > SAVE_EVERY:
        middle = (below + above) // 2 // SAVE_EVERY * SAVE_EVERY
        below, above = (below, middle) if look(middle)["bleu"] >= mark else (middle, above)
    return look(above)
