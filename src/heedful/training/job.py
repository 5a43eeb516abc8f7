"""From a corpus and a recipe to a finished run: start it, resume it, or find it done."""

import hashlib
import logging
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import safetensors.torch
import torch

from heedful.config import Config, override
from heedful.corpus import Corpus, TrainingData
from heedful.errors import HeedfulError
from heedful.models.transformer import Transformer
from heedful.presets import FINE_TUNING, preset_settings
from heedful.run import Checkpoint, Description, Run
from heedful.runtime import Backend
from heedful.tokens import MAX_PIECES, SPARE_PIECES, within_limit
from heedful.training.loop import Trainer
from heedful.training.translation import Pairs, Translation
from heedful.training.workers import Workers, start_workers
from heedful.translator import Translator
from heedful.vocabulary import Vocabulary

log = logging.getLogger(__name__)

_SHORTEST_LIMIT = 64  # Sentences up to this many pieces are never cut, however short the corpus's were.


def resolve_config(preset: str, changes: Mapping[str, object], init: Translator | None) -> Config:
    """A model that goes on from another keeps its shape and vocabulary."""
    base = preset_settings(preset)
    if init is None:
        return override(base, changes)
    settings = init.config.settings()
    fixed = {key: value for key, value in settings.items() if key.startswith(("model.", "vocab."))}
    del fixed["model.dropout"]
    config = override(base | FINE_TUNING | fixed, changes)
    for key, value in fixed.items():
        if config.settings()[key] != value:
            raise HeedfulError(f"{key} cannot change with --init: that model has {key}={value}. Leave it out.")
    return config


class _Start(NamedTuple):
    config: Config
    vocabulary: bytes
    checkpoint: Checkpoint | None = None


@dataclass(frozen=True)
class Job:
    data: TrainingData
    config: Config
    request: str  # The preset and the changes as they were asked for.
    run: Run
    backend: Backend
    init: Translator | None = None

    def train(self) -> Translation | None:
        """The trained task, or None if the run was already finished or another process leads."""
        inputs = self._inputs()
        with start_workers(self.backend) as workers, ExitStack() as folder:
            start: _Start | HeedfulError | None = None
            if workers.leads:
                try:
                    folder.enter_context(self.run.held())
                    start = self._starting_point(inputs)
                except HeedfulError as error:
                    start = error  # Every rank should stop for this reason, and not for having lost the leader.
            start = workers.from_leader(start)
            if isinstance(start, HeedfulError):
                raise start
            if start is None:
                return None
            job = replace(self, config=start.config, backend=workers.backend)
            task = job._task(Vocabulary(start.vocabulary), inputs, workers)
            trainer = Trainer(task, start.config, self.run, workers)
            if start.checkpoint:
                trainer.resume(start.checkpoint)
            if workers.leads:
                self.run.begin(task.translator.description, task.translator.vocabulary)
                self.run.cut_metrics(trainer.progress.step)
            trainer.train()
            return task if workers.leads else None

    def _inputs(self) -> dict[str, str]:
        inputs = {"request": self.request, "corpus": self.data.train.name, "corpus_digest": _digest(self.data.train)}
        inputs |= {"dev": self.data.dev.name, "dev_digest": _digest(self.data.dev)}
        if self.init:
            weights = safetensors.torch.save(self.init.model.state_dict())
            inputs |= {"init": "a trained model", "init_digest": hashlib.sha256(weights).hexdigest()}
        return inputs

    def _starting_point(self, inputs: dict[str, str]) -> _Start | None:
        """None if the run is finished. Only the leader needs to see the folder."""
        config = self.config
        if self.run.started:
            stored = self.run.description()
            if stored.inputs.get("request") == self.request:
                config = stored.config  # The same command resumes, even if a later release has retuned its preset.
            self._refuse_differences(stored, config, inputs)
            if self.run.finished or self.run.has_checkpoint:
                vocabulary = self.run.vocabulary()
                self.run.model(config, len(vocabulary))  # Names the file if it is damaged.
                if self.run.finished:
                    log.warning("%s is already finished: there is nothing to do.", self.run.folder)
                    return None
                checkpoint = self.run.checkpoint()
                log.warning("Resuming %s from step %d.", self.run.folder, checkpoint.progress["step"])
                return _Start(config, vocabulary.serialised, checkpoint)
        if self.init:
            return _Start(config, self.init.vocabulary.serialised)
        sides = [self.data.train.sources, self.data.train.targets]
        return _Start(config, Vocabulary.learn(sides, config.vocab.size).serialised)

    def _refuse_differences(self, stored: Description, config: Config, inputs: dict[str, str]) -> None:
        before = stored.config.settings() | {"--pair": "-".join(stored.pair)}
        now = config.settings() | {"--pair": "-".join(self.data.train.pair)}
        del now["train.pass_tokens"]  # The mend for running out of memory must not cost the run.
        differences = [f"{key} was {before[key]} and is now {now[key]}" for key in now if before[key] != now[key]]
        for key, label in (("corpus", "the corpus"), ("dev", "the validation set"), ("init", "--init")):
            if stored.inputs.get(f"{key}_digest") != inputs.get(f"{key}_digest"):
                old, new = stored.inputs.get(key, "not given"), inputs.get(key, "not given")
                differences.append(f"{label} has changed" if old == new else f"{label} was {old} and is now {new}")
        if differences:
            raise HeedfulError(
                f"{self.run.folder} holds a run with other settings: {'; '.join(differences)}. "
                "Repeat its command to resume it, or choose another --out."
            )

    def _task(self, vocabulary: Vocabulary, inputs: dict[str, str], workers: Workers) -> Translation:
        corpus = self.data.train
        sources, targets = pairs = self._encoded(vocabulary, announce=workers.leads)
        longest = max(int(sources.lengths.max()), _SHORTEST_LIMIT)
        ratio = max(float(np.quantile((targets.lengths - SPARE_PIECES) / sources.lengths, 0.99)), 2.0)
        description = Description(self.config, corpus.pair, corpus.tokenised, inputs, longest, round(ratio, 2))
        torch.manual_seed(self.config.train.seed)
        model = Transformer(self.config.model, len(vocabulary))
        if self.init:
            model.load_state_dict(self.init.model.state_dict())
            description = replace(description, longest_source=max(longest, self.init.description.longest_source))
        if workers.leads:
            size = sum(parameter.numel() for parameter in model.parameters())
            pairs_used = f"{len(sources):,} pairs, validated on {len(self.data.dev):,} of {self.data.dev.name}"
            shape = f"{pairs_used}; {len(vocabulary):,} pieces, {size:,} parameters"
            log.info("Training on %s (%s): %s; %s.", corpus.name, "→".join(corpus.pair), shape, self.backend)
        translator = Translator(model.to(self.backend.device), vocabulary, description, self.backend)
        return Translation(translator, pairs, self.data.dev)

    def _encoded(self, vocabulary: Vocabulary, announce: bool) -> Pairs:
        corpus = self.data.train
        sources, targets = vocabulary.encode_all(corpus.sources), vocabulary.encode_all(corpus.targets)
        kept = within_limit(sources, targets, corpus.name)
        left_out = self.data.left_out | {f"too long (over {MAX_PIECES:,} pieces a side)": len(corpus) - len(kept)}
        if announce and (total := sum(left_out.values())):
            reasons = ", ".join(f"{count:,} {reason}" for reason, count in left_out.items() if count)
            log.warning("Left out %s: %s.", "1 pair" if total == 1 else f"{total:,} pairs", reasons)
        return sources.select(kept), targets.select(kept)


def _digest(corpus: Corpus) -> str:
    digest = hashlib.sha256()
    for source, target in zip(corpus.sources, corpus.targets, strict=True):
        digest.update(f"{source}\0{target}\0".encode(errors="replace"))
    return digest.hexdigest()
