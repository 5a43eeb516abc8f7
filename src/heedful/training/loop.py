"""The training loop: update, log, validate, save, until the budget is used."""

import math
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from functools import partial
from typing import Any

import torch

from heedful.config import Config
from heedful.errors import HeedfulError, log
from heedful.runs.folder import Checkpoint, Run
from heedful.training.display import display
from heedful.training.optimiser import Optimiser
from heedful.training.schedule import checkpoints_due, rate_factor
from heedful.training.task import Task, Update
from heedful.training.workers import Workers

SECONDS_BETWEEN_CHECKPOINTS = 30.0
_STEPS_BETWEEN_LINES, _SECONDS_BETWEEN_LINES = 10, 5.0
_MOST_FAILURES_IN_A_ROW = 10
_VALIDATION_SHARE, _MOST_FOR_ONE_VALIDATION = 0.02, 0.02  # Of a budget in minutes.
_VALIDATION_COST = 3  # Translating and scoring a token takes about this many times as long as training on one.


@dataclass
class Progress:
    """With the weights and the optimiser's state, all that resuming needs. Random numbers follow from the step."""

    step: int = 0
    seconds: float = 0.0
    tokens: int = 0
    epoch: int = 0
    batch: int = 0
    stage: int = 0  # How many of the times set for validation have passed.
    validation_total: float = 0.0  # Seconds.
    validation_seconds: float = 0.0  # How long the latest took: the budget keeps that much for the last.
    averaged: int = 0


class Trainer:
    def __init__(self, task: Task[Any], config: Config, run: Run, workers: Workers) -> None:
        self.task, self.config, self.run, self.workers = task, config, run, workers
        self.optimiser = Optimiser(task.model, config, workers.backend.bf16)
        self.state = dict(self.optimiser.state)
        if config.train.average_checkpoints > 1:
            self.state["sum"] = torch.zeros_like(self.optimiser.weights)
        self.progress, self.failures = Progress(), 0
        self.unlogged: list[tuple[float, float, int]] = []  # Loss, NLL and tokens of each update.
        self.began = time.monotonic()
        workers.adopt(task.train(), self.optimiser.parameters)

    def resume(self, checkpoint: Checkpoint) -> None:
        self.task.model.load_state_dict(checkpoint.weights)
        for name, tensor in self.state.items():
            tensor.copy_(checkpoint.state[name])
        self.progress = Progress(**checkpoint.progress)

    def train(self) -> None:
        """Raises KeyboardInterrupt, after saving, if it is told to stop."""
        progress, leads = self.progress, self.workers.leads
        self.began, saved_at, logged_at = time.monotonic() - progress.seconds, progress.seconds, -math.inf
        with display(shown=leads) as shown, _stop_requests() as stop:
            for update in self.task.updates((progress.epoch, progress.batch), self.workers.count):
                stopping = self.workers.from_leader(stop.is_set())
                self.learn(update)
                used = self._used()
                self._average(used)
                validating = self._validation_due(used)
                saving = stopping or progress.seconds - saved_at >= SECONDS_BETWEEN_CHECKPOINTS
                due = progress.step % _STEPS_BETWEEN_LINES == 0 or progress.seconds - logged_at > _SECONDS_BETWEEN_LINES
                if (validating or saving or due) and self.unlogged:
                    line = self._line(self._validate() if validating else {})
                    logged_at = progress.seconds
                    if leads:
                        self.run.log(line)
                        shown.show(line, used)
                if used == 1:
                    break
                if saving and leads:
                    saved_at = progress.seconds
                    self.run.save_checkpoint(Checkpoint(self.task.model.state_dict(), self.state, asdict(progress)))
                if stopping:
                    log.warning("Stopped and saved at step %d. The same command resumes.", progress.step)
                    raise KeyboardInterrupt
            if leads:
                self.run.finish(self.task.model.state_dict())
        self.task.eval()

    def _clock(self) -> float:
        return self.workers.from_leader(time.monotonic() - self.began)

    def _used(self) -> float:
        """The share of the budget, from 0 to 1."""
        recipe, progress = self.config.train, self.progress
        if recipe.steps:
            return min(1.0, progress.step / recipe.steps)
        return min(1.0, progress.seconds / max(60 * recipe.minutes - progress.validation_seconds, 1e-9))

    def learn(self, update: Update[Any]) -> None:
        recipe, progress = self.config.train, self.progress
        self.task.ramp_noise(update.epochs)
        gradients, loss, nll = self.workers.backward(update, seed=(recipe.seed, progress.step))
        used_before, (progress.epoch, progress.batch) = self._used(), update.following
        progress.seconds = self._clock()
        if not math.isfinite(loss):
            self._skip()
            return
        progress.step, progress.tokens, self.failures = progress.step + 1, progress.tokens + update.tokens, 0
        factor = rate_factor(self.config, progress.step, (used_before + self._used()) / 2)
        self.workers.in_shares(partial(self.optimiser.step, gradients, progress.step, factor))
        self.unlogged.append((loss, nll, update.tokens))

    def _skip(self) -> None:
        self.failures += 1
        if self.failures == _MOST_FAILURES_IN_A_ROW:
            raise HeedfulError(
                f"Training has diverged: after step {self.progress.step}, {self.failures} gradients in a row were NaN "
                "or infinite. Train into a new folder with a lower learning rate, or with --precision fp32."
            )
        if self.failures == 1:
            log.warning("After step %d a gradient was NaN or infinite, and was not applied.", self.progress.step)

    def _average(self, used: float) -> None:
        """Section 6.1: the final weights are the mean of the last few checkpoints."""
        due = checkpoints_due(self.config, used)
        if "sum" in self.state and due > self.progress.averaged:
            self.state["sum"].add_(self.optimiser.weights, alpha=due - self.progress.averaged)
            self.progress.averaged = due
            if used == 1:
                self.optimiser.weights.copy_(self.state["sum"] / due)

    def _validation_due(self, used: float) -> bool:
        """At even stages of the budget. A short budget in minutes skips those that it cannot afford."""
        recipe, progress = self.config.train, self.progress
        earlier, progress.stage = progress.stage, int(used * recipe.validations)
        affordable = recipe.steps > 0 or progress.validation_total <= _VALIDATION_SHARE * progress.seconds
        return used == 1 or (progress.stage > earlier and affordable)

    def _validate(self) -> dict[str, float]:
        progress, minutes = self.progress, self.config.train.minutes
        speed = progress.tokens / (progress.seconds - progress.validation_total)
        tokens = _MOST_FOR_ONE_VALIDATION * 60 * minutes * speed / _VALIDATION_COST if minutes else math.inf
        scores = self.task.eval().validate(tokens) if self.workers.leads else {}
        self.task.train()
        seconds = self._clock()
        progress.validation_seconds, progress.seconds = seconds - progress.seconds, seconds
        progress.validation_total += progress.validation_seconds
        return scores

    def _line(self, scores: dict[str, float]) -> dict[str, float]:
        loss, nll, tokens = map(sum, zip(*self.unlogged, strict=True))
        self.unlogged.clear()
        line = {"step": self.progress.step, "seconds": self.progress.seconds, "tokens": self.progress.tokens}
        line |= {"loss": loss / tokens, "nll": nll / tokens, **scores}
        return {name: round(value, 6) for name, value in line.items()}


@contextmanager
def _stop_requests() -> Iterator[threading.Event]:
    """Let Ctrl-C or a polite kill wait until the update is whole. A second Ctrl-C acts at once."""
    requested = threading.Event()
    kinds = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()

    def request(*_: object) -> None:
        requested.set()
        signal.signal(signal.SIGINT, signal.default_int_handler)

    previous = {kind: signal.signal(kind, request) for kind in kinds}
    try:
        yield requested
    finally:
        for kind, handler in previous.items():
            signal.signal(kind, handler)
