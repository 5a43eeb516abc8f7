"""What a translator loses without some of its heads (Michel et al., 2019). Nothing is trained again."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Any

import numpy as np
import torch

from heedful.attention.corpus_weights import kinds_of
from heedful.attention.hooks import attention_layers, gate
from heedful.attention.maps import Head
from heedful.data.corpus import Corpus
from heedful.data.tokens import MAX_PIECES
from heedful.data.vocabulary import normalise
from heedful.errors import HeedfulError, log
from heedful.inference.metrics import Scorer
from heedful.inference.translator import Translator

_CURVE_STEPS = 10


class Trial:
    """One translator on one corpus, to be scored many times. Search is greedy."""

    def __init__(self, translator: Translator, corpus: Corpus) -> None:
        sources = [translator.vocabulary.encode(normalise(source)) for source in corpus.sources]
        kept = [row for row, ids in enumerate(sources) if len(ids) <= MAX_PIECES and not corpus.has_empty_side(row)]
        if not kept:
            raise HeedfulError(f"Every pair in {corpus.name} is over {MAX_PIECES:,} pieces. Put one sentence a line.")
        self.corpus = corpus.select(kept)
        self._translator, self._sources = translator, [sources[row] for row in kept]
        self._scorer = Scorer(self.corpus.targets, corpus.pair[1], corpus.tokenised)
        self._layers = {kind: len(attention_layers(translator.model, kind)) for kind in kinds_of(translator)}
        self._width = translator.config.model.heads
        self.heads = [
            Head(kind, *at) for kind, layers in self._layers.items() for at in np.ndindex(layers, self._width)
        ]

    def nll(self, without: Sequence[Head] = ()) -> float:
        with self._masked(without):
            return self._translator.nll(self.corpus)

    def bleu(self, without: Sequence[Head] = ()) -> float:
        with self._masked(without):
            found = self._translator.search(self._sources, beam=1)
        return self._scorer.bleu([self._translator.text(best[0]) for best in found])

    def least_useful_first(self) -> list[Head]:
        """By the NLL without each alone, which is much less noisy than BLEU."""
        log.info("Ranking %d heads on %d pairs of %s.", len(self.heads), len(self.corpus), self.corpus.name)
        return sorted(self.heads, key=lambda head: self.nll([head]))

    def pruning_curve(self, order: Sequence[Head]) -> dict[int, float]:
        """BLEU by the number of heads removed, from none to all."""
        counts = sorted({round(len(order) * step / _CURVE_STEPS) for step in range(_CURVE_STEPS + 1)})
        return {count: self.bleu(order[:count]) for count in counts}

    def _masked(self, heads: Sequence[Head]) -> AbstractContextManager[None]:
        scales = {kind: torch.ones(layers, self._width) for kind, layers in self._layers.items()}
        for kind, layer, head in heads:
            scales[kind][layer, head] = 0
        return gate(self._translator.model, scales)


def spread(corpus: Corpus, pairs: int) -> Corpus:
    """At most so many pairs, taken evenly from all of the corpus."""
    whole = corpus.without_empty_sides()
    return whole.select(np.linspace(0, len(whole), min(pairs, len(whole)), endpoint=False, dtype=int).tolist())


def masking_report(translator: Translator, corpus: Corpus) -> dict[str, Any]:
    trial = Trial(translator, corpus)
    log.info("Masking %d heads in turn, on %d pairs of %s.", len(trial.heads), len(trial.corpus), corpus.name)
    nll, bleu = trial.nll(), trial.bleu()
    heads = [
        {"kind": at.kind, "head": at[1:], "nll_change": trial.nll([at]) - nll, "bleu_change": trial.bleu([at]) - bleu}
        for at in trial.heads
    ]
    return {"corpus": corpus.name, "pairs": len(trial.corpus), "nll": nll, "bleu": bleu, "heads": heads}


def pruning_report(translator: Translator, dev: Corpus, corpus: Corpus) -> dict[str, Any]:
    """The order is chosen on `dev`, less any source that `corpus` has too."""
    scored = set(corpus.sources)
    others = dev.select([row for row, source in enumerate(dev.sources) if source not in scored])
    if not others:
        raise HeedfulError(f"The order of heads needs pairs that are not in {corpus.name}. Give others with --dev.")
    order, trial = Trial(translator, others).least_useful_first(), Trial(translator, corpus)
    return {
        "corpus": corpus.name,
        "pairs": len(trial.corpus),
        "chosen_on": dev.name,
        "order": [{"kind": kind, "head": (layer, head)} for kind, layer, head in order],
        "curve": [{"removed": count, "bleu": bleu} for count, bleu in trial.pruning_curve(order).items()],
    }
