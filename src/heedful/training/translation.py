"""The translation task: sections 5.1 and 5.4."""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import count

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from heedful.batch import Batch, group_by_length, split_rows
from heedful.corpus import Corpus
from heedful.metrics import Scorer
from heedful.ops.loss import fused_loss
from heedful.tokens import PAD, Sentences, within_limit
from heedful.training.task import Task, Update
from heedful.translator import Translator
from heedful.vocabulary import normalise

Pairs = tuple[Sentences, Sentences]
_FEWEST_VALIDATED, _MOST_VALIDATED = 16, 1_024  # Pairs.


class Translation(Task[Pairs]):
    def __init__(self, translator: Translator, pairs: Pairs, dev: Corpus) -> None:
        super().__init__()
        self.model, self.translator, self.pairs = translator.model, translator, pairs
        self.recipe = translator.config.train
        # Find out now, and not after the training, if validation cannot be done.
        Scorer(dev.targets[:1], dev.pair[1], dev.tokenised)
        sources, targets = map(translator.vocabulary.encode_all, (dev.sources, dev.targets))
        self.dev = dev.select(within_limit(sources, targets, dev.name).tolist())

    def forward(self, data: Pairs) -> tuple[Tensor, Tensor]:
        batch = Batch.of(*data, self.translator.backend.device)
        hidden = self.model(batch.source, batch.target_in).flatten(0, 1)
        real = batch.target_out.flatten().ne(PAD).nonzero()[:, 0]
        weight, targets = self.translator.model.output_weight, batch.target_out.flatten()[real]
        return fused_loss(hidden.index_select(0, real), weight, targets, self.recipe.label_smoothing)

    def updates(self, position: tuple[int, int], workers: int) -> Iterator[Update[Pairs]]:
        first_epoch, first_batch = position
        for epoch in count(first_epoch):
            generator = np.random.default_rng([self.recipe.seed, epoch])
            sources, targets = self._epoch(epoch, generator)
            groups = group_by_length(sources.lengths, targets.lengths, self.recipe.batch_tokens)
            order = generator.permutation(len(groups))
            for index in range(first_batch if epoch == first_epoch else 0, len(groups)):
                rows = groups[order[index]]
                tokens = int(targets.lengths[rows].sum()) + len(rows)
                passes = workers * math.ceil(tokens / self.recipe.pass_tokens / workers)
                # Rows are in order of length, so a pass of neighbours has less padding than the whole.
                data = [(sources.select(part), targets.select(part)) for part in split_rows(rows, passes)]
                yield Update(data, tokens, epoch + index / len(groups), (epoch, index + 1))

    def validate(self, tokens: float) -> dict[str, float]:
        """By greedy search: a beam would cost training time."""
        wanted = max(_FEWEST_VALIDATED, min(tokens / (self.pairs[1].lengths.mean() + 1), _MOST_VALIDATED))
        dev = self.dev.select(range(0, len(self.dev), math.ceil(len(self.dev) / wanted)))
        translator = replace(self.translator, backend=replace(self.translator.backend, bf16=False))
        longest, batch_tokens = translator.description.longest_source, self.recipe.pass_tokens
        sources = [translator.vocabulary.encode(normalise(line))[:longest] for line in dev.sources]
        translations = [translator.text(best[0]) for best in translator.search(sources, 1, batch_tokens=batch_tokens)]
        bleu = Scorer(dev.targets, dev.pair[1], dev.tokenised).bleu(translations)
        return {"dev_bleu": bleu, "dev_nll": translator.nll(dev, batch_tokens), "dev_pairs": len(dev)}

    def _epoch(self, epoch: int, generator: np.random.Generator) -> Pairs:
        """The pairs in a new order, so that batches differ from epoch to epoch, and with the recipe's noise."""
        sides = self.pairs
        if rate := self.recipe.split_pieces * self.recipe.ramp(epoch):
            halves = self.translator.vocabulary.halves
            sides = split_pieces(sides[0], halves, rate, generator), split_pieces(sides[1], halves, rate, generator)
        order = generator.permutation(len(sides[0]))
        return sides[0].select(order), sides[1].select(order)


def split_pieces(text: Sentences, halves: NDArray[np.int32], rate: float, generator: np.random.Generator) -> Sentences:
    """Undo each piece's last merge with probability `rate`: a cheap form of BPE-dropout (Provilkov et al., 2020)."""
    split = np.flatnonzero((generator.random(len(text.ids), np.float32) < rate) & (halves[text.ids, 0] != PAD))
    ids = np.insert(text.ids, split + 1, halves[text.ids[split], 1])
    ids[split + np.arange(len(split))] = halves[text.ids[split], 0]
    starts, ends = (at + np.searchsorted(split, at) for at in (text.starts, text.starts + text.lengths))
    return Sentences(ids, starts, ends - starts)
