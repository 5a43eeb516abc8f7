"""What translation and masked pretraining share: epochs of sentences, in batches of similar length (section 5.1)."""

import math
from abc import abstractmethod
from collections.abc import Iterator
from itertools import count

import numpy as np
from torch import Tensor

from heedful.data.batches import group_by_length, split_rows
from heedful.data.tokens import PAD, Pairs, Sentences
from heedful.ops.loss import fused_loss
from heedful.training.task import Task, Update


class SentenceTask(Task[Pairs]):
    """A task on separate sentences. Each epoch follows from the seed and its number, so a run can resume anywhere."""

    @abstractmethod
    def epoch(self, number: int, generator: np.random.Generator) -> Pairs:
        """All the sentences, with this epoch's noise."""

    @abstractmethod
    def predicted(self, targets: Sentences) -> int:
        """How many tokens the loss is summed over."""

    def updates(self, position: tuple[int, int], workers: int) -> Iterator[Update[Pairs]]:
        first_epoch, first_batch = position
        for epoch in count(first_epoch):
            generator = np.random.default_rng([self.recipe.seed, epoch])
            sources, targets = self.epoch(epoch, generator)
            shuffled = generator.permutation(len(sources))  # So that batches differ from epoch to epoch.
            sources = sources.select(shuffled)
            targets = targets.select(shuffled)
            groups = group_by_length(sources.lengths, targets.lengths, self.recipe.batch_tokens)
            order = generator.permutation(len(groups))
            for index in range(first_batch if epoch == first_epoch else 0, len(groups)):
                rows = groups[order[index]]
                size = int(targets.lengths[rows].sum()) + len(rows)
                micro_batches = workers * math.ceil(size / self.recipe.micro_batch_tokens / workers)
                # Rows are in order of length, so a micro-batch of neighbours has less padding than the whole.
                data = [(sources.select(part), targets.select(part)) for part in split_rows(rows, micro_batches)]
                if tokens := self.predicted(targets.select(rows)):
                    yield Update(data, tokens, epoch + index / len(groups), (epoch, index + 1))

    def losses(self, hidden: Tensor, targets: Tensor, agreement: float = 0.0) -> tuple[Tensor, Tensor]:
        """Positions whose target is PAD are dropped before the costly projection."""
        real = targets.flatten().ne(PAD).nonzero()[:, 0]
        hidden, targets = hidden.flatten(0, 1).index_select(0, real), targets.flatten()[real]
        return fused_loss(hidden, self.model.output_weight, targets, self.recipe.label_smoothing, agreement)
