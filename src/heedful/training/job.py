"""From a task_data and a recipe to a finished run: start it, resume it, or find it done."""

from contextlib import ExitStack
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import torch

from heedful.backend import Backend
from heedful.config import Config
from heedful.data.vocabulary import Vocabulary
from heedful.errors import HeedfulError, log
from heedful.models.build import build_model, count_parameters
from heedful.runs.folder import KINDS, Checkpoint, Description, Run
from heedful.runs.loaded import LoadedModel
from heedful.training.loop import Trainer
from heedful.training.task import Task, TaskData
from heedful.training.workers import start_workers


class _Start(NamedTuple):
    config: Config
    vocabulary: bytes
    checkpoint: Checkpoint | None = None


@dataclass(frozen=True)
class Job:
    task_data: TaskData
    config: Config
    request: str  # The preset and the changes as they were asked for.
    run: Run
    backend: Backend

    def train(self) -> Task[Any] | None:
        """The trained task, or None if the run was already finished or another process leads."""
        description = self.task_data.describe(self.config)
        description.inputs["request"] = self.request
        with start_workers(self.backend) as workers, ExitStack() as folder:
            start: _Start | HeedfulError | None = None
            if workers.leads:
                try:
                    folder.enter_context(self.run.held())
                    start = self._starting_point(description)
                except HeedfulError as error:
                    start = error  # Every rank should stop for this reason, and not for having lost the leader.
            start = workers.from_leader(start)
            if isinstance(start, HeedfulError):
                raise start
            if start is None:
                return None
            task = self._task(replace(description, config=start.config), Vocabulary(start.vocabulary), workers.backend)
            trainer = Trainer(task, start.config, self.run, workers)
            if start.checkpoint:
                trainer.resume(start.checkpoint)
            if workers.leads:
                self.run.begin(task.loaded.description, task.loaded.vocabulary)
                self.run.cut_metrics(trainer.progress.step)
            trainer.train()
            return task if workers.leads else None

    def _starting_point(self, asked: Description) -> _Start | None:
        """None if the run is finished. Only the leader needs to see the folder."""
        config = self.config
        if self.run.started:
            stored = self.run.description()
            if stored.inputs.get("request") == self.request:
                config = stored.config  # The same command resumes, even if a later release has retuned its preset.
            self._refuse_differences(stored, replace(asked, config=config))
            if self.run.finished or self.run.has_checkpoint:
                vocabulary = self.run.vocabulary()
                self.run.model(config, len(vocabulary))  # Names the file if it is damaged.
                if self.run.finished:
                    log.warning("%s is already finished: there is nothing to do.", self.run.folder)
                    return None
                checkpoint = self.run.checkpoint()
                log.warning("Resuming %s from step %d.", self.run.folder, checkpoint.progress["step"])
                return _Start(config, vocabulary.serialised, checkpoint)
        return _Start(config, self.task_data.vocabulary(config).serialised)

    def _refuse_differences(self, stored: Description, asked: Description) -> None:
        if stored.kind != asked.kind:
            raise HeedfulError(f"{self.run.folder} holds {KINDS[stored.kind].what}. Choose another --out.")
        before, now = (each.config.settings() | {"--pair": "-".join(each.pair)} for each in (stored, asked))
        del now["train.micro_batch_tokens"]  # The mend for running out of memory must not cost the run.
        differences = [f"{key} was {before[key]} and is now {now[key]}" for key in now if before[key] != now[key]]
        for key, label in (("corpus", "the corpus"), ("dev", "the validation set"), ("init", "--init")):
            if stored.inputs.get(f"{key}_digest") != asked.inputs.get(f"{key}_digest"):
                old, new = stored.inputs.get(key, "not given"), asked.inputs.get(key, "not given")
                differences.append(f"{label} has changed" if old == new else f"{label} was {old} and is now {new}")
        if differences:
            raise HeedfulError(
                f"{self.run.folder} holds a run with other settings: {'; '.join(differences)}. "
                "Repeat its command to resume it, or choose another --out."
            )

    def _task(self, description: Description, vocabulary: Vocabulary, backend: Backend) -> Task[Any]:
        torch.manual_seed(description.config.train.seed)
        model = build_model(description.config.model, len(vocabulary)).to(backend.device)
        task = self.task_data.task(LoadedModel(model, vocabulary, description, backend))
        shape = f"{len(vocabulary):,} pieces, {count_parameters(model):,} parameters"
        log.info("Training on %s: %s; %s; %s.", description.inputs["corpus"], task.summary, shape, backend)
        return task
