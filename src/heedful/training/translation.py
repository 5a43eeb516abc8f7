"""The translation task (section 5.1), from nothing or from another model's weights."""

import hashlib
import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np
import safetensors.torch
import torch
from numpy.typing import NDArray
from torch import Tensor

from heedful.config import Config, override
from heedful.config.presets import FINE_TUNING, preset_settings
from heedful.data.batches import Batch
from heedful.data.corpus import Corpus
from heedful.data.reading import TrainingData
from heedful.data.tokens import MAX_PIECES, PAD, SPARE_PIECES, Sentences, within_limit
from heedful.data.vocabulary import Vocabulary, normalise
from heedful.errors import HeedfulError, log
from heedful.inference.metrics import Scorer
from heedful.inference.translator import Translator
from heedful.runs.folder import Description
from heedful.runs.loaded import LoadedModel
from heedful.training.sentences import Pairs, SentenceTask
from heedful.training.task import TaskData, fingerprint

_FEWEST_VALIDATED, _MOST_VALIDATED = 16, 1_024  # Pairs.
_SHORTEST_LIMIT = 64  # Sentences up to this many pieces are never cut, however short the corpus's were.


class Translation(SentenceTask):
    loaded: Translator

    def __init__(self, translator: Translator, pairs: Pairs, dev: Corpus) -> None:
        super().__init__(translator)
        self.pairs = pairs
        # Find out now, and not after the training, if validation cannot be done.
        Scorer(dev.targets[:1], dev.pair[1], dev.tokenised)
        sources, targets = map(translator.vocabulary.encode_all, (dev.sources, dev.targets))
        self.dev = dev.select(within_limit(sources, targets, dev.name).tolist())
        self.summary = f"{len(pairs[0]):,} {'→'.join(dev.pair)} pairs, validated on {len(dev):,} of {dev.name}"

    def forward(self, data: Pairs) -> tuple[Tensor, Tensor]:
        batch = Batch.of(*data, self.loaded.backend.device)
        # Agreement doubles the work, so it waits for the full dropout.
        if self.noise < 1 or not (self.recipe.r_drop and self.loaded.config.model.dropout):
            return self.losses(self.model.hidden_states(batch.source, batch.target_in), batch.target_out)
        twice = self.model.hidden_states(batch.source.repeat(2, 1), batch.target_in.repeat(2, 1))
        side_by_side = torch.stack(twice.chunk(2), dim=2).flatten(1, 2)
        loss, nll = self.losses(side_by_side, batch.target_out.repeat_interleave(2, dim=1), self.recipe.r_drop)
        return loss / 2, nll / 2

    def epoch(self, number: int, generator: np.random.Generator) -> Pairs:
        if not (rate := self.recipe.bpe_dropout * self.recipe.ramp(number)):
            return self.pairs
        sources, targets = (bpe_dropout(side, self.loaded.vocabulary.halves, rate, generator) for side in self.pairs)
        return sources, targets

    def predicted(self, targets: Sentences) -> int:
        return int(targets.lengths.sum()) + len(targets)

    def validate(self, tokens: float) -> dict[str, float]:
        """By greedy search: a beam would cost training time."""
        wanted = max(_FEWEST_VALIDATED, min(tokens / (self.pairs[1].lengths.mean() + 1), _MOST_VALIDATED))
        dev = self.dev.select(range(0, len(self.dev), math.ceil(len(self.dev) / wanted)))
        translator = replace(self.loaded, backend=replace(self.loaded.backend, bf16=False))
        longest, batch_tokens = translator.description.longest_source, self.recipe.micro_batch_tokens
        sources = [translator.vocabulary.encode(normalise(line))[:longest] for line in dev.sources]
        translations = [translator.text(best[0]) for best in translator.search(sources, 1, batch_tokens=batch_tokens)]
        bleu = Scorer(dev.targets, dev.pair[1], dev.tokenised).bleu(translations)
        return {"dev_bleu": bleu, "dev_nll": translator.nll(dev, batch_tokens), "dev_pairs": len(dev)}


@dataclass(frozen=True)
class ParallelText(TaskData):
    data: TrainingData
    init: LoadedModel | None = None

    def describe(self, config: Config) -> Description:
        inputs: dict[str, str] = {}
        for role, corpus in (("corpus", self.data.train), ("dev", self.data.dev)):
            pairs = zip(corpus.sources, corpus.targets, strict=True)
            inputs |= fingerprint(role, corpus.name, chain.from_iterable(pairs))
        if self.init:
            weights = safetensors.torch.save(self.init.model.state_dict())
            inputs |= {"init": "a trained model", "init_digest": hashlib.sha256(weights).hexdigest()}
        return Description("translation", config, inputs, self.data.train.pair, self.data.train.tokenised)

    def vocabulary(self, config: Config) -> Vocabulary:
        sides = [self.data.train.sources, self.data.train.targets]
        return self.init.vocabulary if self.init else Vocabulary.learn(sides, config.vocab.size)

    def task(self, untrained: LoadedModel) -> Translation:
        sources, targets = pairs = self._encoded(untrained.vocabulary)
        longest = max(int(sources.lengths.max()), _SHORTEST_LIMIT)
        ratio = max(float(np.quantile((targets.lengths - SPARE_PIECES) / sources.lengths, 0.99)), 2.0)
        if self.init:
            # Without a decoder of its own, the encoder's layers start both stacks (Lample and Conneau, 2019).
            weights = self.init.model.state_dict()
            copied = {name.replace("encoder", "decoder"): weight for name, weight in weights.items()}
            untrained.model.load_state_dict(copied | weights, strict=False)
            longest = max(longest, self.init.description.longest_source)
        description = replace(untrained.description, longest_source=longest, length_ratio=round(ratio, 2))
        return Translation(Translator.of(replace(untrained, description=description)), pairs, self.data.dev)

    def _encoded(self, vocabulary: Vocabulary) -> Pairs:
        corpus = self.data.train
        sources, targets = vocabulary.encode_all(corpus.sources), vocabulary.encode_all(corpus.targets)
        kept = within_limit(sources, targets, corpus.name)
        left_out = self.data.left_out | {f"too long (over {MAX_PIECES:,} pieces a side)": len(corpus) - len(kept)}
        if total := sum(left_out.values()):
            reasons = ", ".join(f"{count:,} {reason}" for reason, count in left_out.items() if count)
            log.warning("Left out %s: %s.", "1 pair" if total == 1 else f"{total:,} pairs", reasons)
        return sources.select(kept), targets.select(kept)


def resolve_config(preset: str, changes: Mapping[str, object], init: LoadedModel | None) -> Config:
    """A model that goes on from another keeps its shape and vocabulary."""
    if init and init.description.kind == "language":
        raise HeedfulError("--init names a language model. Give a translator, or an encoder from `heedful pretrain`.")
    arch = init.config.model.arch if init else str(changes.get("model.arch", "transformer"))
    base, fixed = preset_settings(preset, arch), {}
    if init:
        fixed = {key: value for key, value in init.config.settings().items() if key.startswith(("model.", "vocab."))}
        del fixed["model.dropout"]
        if init.description.kind == "pretraining":
            del fixed["model.decoder_layers"]
        else:
            base |= FINE_TUNING
    config = override(base | fixed, changes)
    for key, value in fixed.items():
        if config.settings()[key] != value:
            raise HeedfulError(f"{key} cannot change with --init: that model has {key}={value}. Leave it out.")
    if not config.model.decoder_layers:
        raise HeedfulError("model.decoder_layers must be at least 1. For an encoder alone, use `heedful pretrain`.")
    return config


def bpe_dropout(text: Sentences, halves: NDArray[np.int32], rate: float, generator: np.random.Generator) -> Sentences:
    """Undo each piece's last merge with probability `rate`: a cheap form of BPE-dropout (Provilkov et al., 2020)."""
    split = np.flatnonzero((generator.random(len(text.ids), np.float32) < rate) & (halves[text.ids, 0] != PAD))
    ids = np.insert(text.ids, split + 1, halves[text.ids[split], 1])
    ids[split + np.arange(len(split))] = halves[text.ids[split], 0]
    starts, ends = (at + np.searchsorted(split, at) for at in (text.starts, text.starts + text.lengths))
    return Sentences(ids, starts, ends - starts)
