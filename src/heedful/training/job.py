"""From text and a recipe to a finished run: start it, resume it, extend it, or find it done."""

from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any, NamedTuple

import torch

from heedful.backend import Backend
from heedful.config import Config
from heedful.data.vocabulary import Vocabulary
from heedful.errors import HeedfulError, log
from heedful.models.build import build_model, count_parameters
from heedful.models.parts import Parts, part_names
from heedful.runs.checkpoint import Checkpoint, Ending, Progress, Weights
from heedful.runs.description import Description, Extension
from heedful.runs.folder import Run
from heedful.runs.loaded import LoadedModel, check_same_parts
from heedful.runs.memory import check_micro_batch_fits, check_weights_fit, micro_batch_fits
from heedful.training import resuming
from heedful.training.loop import Monitor, Trainer
from heedful.training.resuming import Request
from heedful.training.task import Task, TaskData
from heedful.training.workers import Workers, start_workers


class _Start(NamedTuple):
    """What the leader found in the folder. It is sent to the other ranks, which need not see the folder."""

    description: Description
    vocabulary: bytes
    checkpoint: Checkpoint | None = None
    extension: Extension | None = None
    final_weights: Weights | None = None  # With `ending`, what an extension without a checkpoint starts from.
    ending: Ending | None = None

    @property
    def is_new(self) -> bool:
        return not (self.checkpoint or self.extension)


@dataclass(frozen=True)
class Job:
    """One training command."""

    task_data: TaskData
    config: Config
    request: Request
    run: Run
    backend: Backend
    parts: Parts | None = None
    init: dict[str, str] = field(default_factory=dict)  # What run.json should say of the starting model.
    monitor: Monitor | None = None

    def train(self) -> Task[Any] | None:
        """The trained task, or None if the run was already finished or another process leads."""
        asked = self.task_data.describe(self.config).with_inputs(self.init | {"request": self.request.text()})
        asked = replace(asked, parts=part_names(self.parts))
        if not self.run.finished:
            check_weights_fit(self.config.model, 1, self.parts, self.backend.device)  # Before there is a vocabulary.
        with start_workers(self.backend) as workers, ExitStack() as folder:
            start: _Start | HeedfulError | None = None
            if workers.leads:
                try:
                    folder.enter_context(self.run.held())
                    start = self._starting_point(asked)
                except HeedfulError as error:
                    start = error  # Every rank should stop for this reason, and not for having lost the leader.
            start = workers.from_leader(start)
            if isinstance(start, HeedfulError):
                raise start
            if start is None:
                return None
            trainer = self._trainer(start, workers)
            loaded = trainer.task.loaded
            if workers.leads:
                # A new run's task has measured its corpus. Any other run keeps what it measured at first.
                self.run.begin(loaded.description if start.is_new else start.description, loaded.vocabulary)
                self.run.cut_back(trainer.progress.step)
            del start  # Its weights have been copied.
            trainer.train(self.monitor)
            return trainer.task if workers.leads else None

    def _starting_point(self, asked: Description) -> _Start | None:
        """None if there is nothing to do."""
        run = self.run
        stored = resuming.earlier_run(run)
        if stored:
            check_same_parts(stored, self.parts, run.folder)
            resuming.refuse_differences(run, stored, asked, self.request.extend)
        if not (stored and run.has_weights):
            return _Start(asked, self.task_data.vocabulary(self.config).serialised)
        vocabulary = run.vocabulary()
        model = run.model(stored.config, len(vocabulary), self.parts)  # Names the file if it is damaged.
        if self.request.extend:
            return self._extension_start(stored, vocabulary, model.state_dict())
        if run.finished:
            log.warning("%s is already finished: there is nothing to do.", run.folder)
            if stopped := resuming.stopped_extension(run, stored):
                log.warning("An extension of it was stopped. %s resumes that.", resuming.extension_flags(stopped))
            return None
        return _Start(replace(stored, config=self.config), vocabulary.serialised, self._checkpoint())

    def _extension_start(self, stored: Description, vocabulary: Vocabulary, final_weights: Weights) -> _Start:
        run = self.run
        extension = resuming.asked_extension(run, stored, self.request)
        if resuming.stopped_extension(run, stored):
            done = stored.extensions[:-1]
        else:
            done = stored.extensions
            run.discard_checkpoint()  # A kill at the very end of training can leave one behind.
        description = replace(stored, extensions=(*done, extension))
        if run.has_checkpoint:
            return _Start(description, vocabulary.serialised, self._checkpoint(), extension)
        log.warning("Extending %s from step %d.", run.folder, extension.from_step)
        return _Start(description, vocabulary.serialised, None, extension, final_weights, run.ending())

    def _checkpoint(self) -> Checkpoint:
        checkpoint = self.run.checkpoint()
        log.warning("Resuming %s from step %d.", self.run.folder, checkpoint.progress.step)
        return checkpoint

    def _trainer(self, start: _Start, workers: Workers) -> Trainer:
        config = start.description.config
        if start.extension:
            config = start.extension.applied_to(config)
        task = self._task(replace(start.description, config=config), Vocabulary(start.vocabulary), workers)
        if start.is_new:
            task.set_starting_weights()
        trainer = Trainer(task, config, self.run, workers, start.extension)
        if start.checkpoint:
            trainer.resume(start.checkpoint)
        elif start.extension and start.final_weights:
            task.model.load_state_dict(start.final_weights)
            trainer.progress = _progress_at(start.extension, start.ending, task)
        return trainer

    def _task(self, description: Description, vocabulary: Vocabulary, workers: Workers) -> Task[Any]:
        config = description.config
        backend = workers.backend
        check_weights_fit(config.model, len(vocabulary), self.parts, backend.device)
        torch.manual_seed(config.train.seed)
        model = build_model(config.model, len(vocabulary), self.parts).to(backend.device)
        task = self.task_data.task(LoadedModel(model, vocabulary, description, backend))
        _check_first_update_fits(task, workers)
        shape = f"{len(vocabulary):,} pieces, {count_parameters(model):,} parameters"
        means = f"{backend}, compiled kernels" if task.uses_kernels else str(backend)
        log.info("Training on %s: %s; %s; %s.", description.inputs["corpus"], task.summary, shape, means)
        return task


def _progress_at(extension: Extension, ending: Ending | None, task: Task[Any]) -> Progress:
    """An extension goes on with the batch after the run's last."""
    progress = Progress(extension.from_step, extension.from_seconds, extension.from_tokens)
    if ending:
        progress.epoch = ending.epoch
        progress.batch = ending.batch
    else:  # Release 1 did not note the place, but its seed plans the same batches again.
        for update in islice(task.updates((0, 0), 1), extension.from_step):
            progress.epoch, progress.batch = update.following
    return progress


def _check_first_update_fits(task: Task[Any], workers: Workers) -> None:
    """A small corpus never fills a huge batch, so only a real update can show that the settings are too large."""
    config = task.loaded.config
    device = workers.backend.device
    longest_row = 4 * config.model.segment + 2 * config.model.memory  # A language model's rows are never cut.
    if micro_batch_fits(config, max(config.train.micro_batch_tokens, longest_row), device):
        return
    update = next(task.updates((0, 0), workers.count))
    check_micro_batch_fits(config, update.tokens // len(update.micro_batches), device)
