"""Run many sentences through a model, and hand back each one's weights with its words."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise

import numpy as np
import torch

from heedful.attention.hooks import attention_layers, record
from heedful.attention.maps import KINDS, Kind
from heedful.attention.words import Flags, Floats, Span, membership
from heedful.data.batches import Batch, group_by_length
from heedful.data.tokens import MAX_PIECES, Sentences
from heedful.data.vocabulary import Vocabulary, normalise
from heedful.runs.loaded import LoadedModel

_BATCH_TOKENS = 1_000


@dataclass(frozen=True)
class Text:
    """One side of a pair, without its start or end mark. Spans count the bytes that the pieces spell."""

    ids: list[int]
    pieces: list[Span]
    words: list[Span]

    @staticmethod
    def of(vocabulary: Vocabulary, text: str, words: Sequence[Span] | re.Pattern[str]) -> "Text":
        """`words` are spans of characters in the text as given, or a pattern that finds them."""
        ids = vocabulary.encode(normalise(text))
        if len(ids) > MAX_PIECES:
            return Text(ids, [], [])

        def spelled_before(index: int) -> int:
            # A word's span takes in the space before it, as its first piece does. The first word is given one too.
            before = normalise(text[:index])
            return len(before.encode()) + 1 if before else 0

        spans = [match.span() for match in words.finditer(text)] if isinstance(words, re.Pattern) else words
        pieces = list(pairwise([0, *accumulate(len(vocabulary.spelling(piece)) for piece in ids)]))
        return Text(ids, pieces, [(spelled_before(start), spelled_before(end)) for start, end in spans])

    @property
    def usable(self) -> bool:
        """Neither empty nor over the limit."""
        return bool(self.words)

    def members(self) -> Flags:
        return membership(self.words, self.pieces)


def kinds_of(trained: LoadedModel) -> list[Kind]:
    return [kind for kind in KINDS if attention_layers(trained.model, kind)]


def watch(
    trained: LoadedModel, sources: Sequence[Text], targets: Sequence[Text] | None, kinds: Sequence[Kind]
) -> Iterator[tuple[int, dict[Kind, Floats]]]:
    """The index and weights of each usable pair, in no particular order. Without targets, only the encoder runs.

    Weights are [layer, head, query, key]. The source ends with its end mark, and the target starts with its start mark.
    """
    others = sources if targets is None else targets
    kept = np.flatnonzero([source.usable and other.usable for source, other in zip(sources, others, strict=True)])
    source_ids, target_ids = (Sentences.of(side[index].ids for index in kept.tolist()) for side in (sources, others))
    for rows in group_by_length(source_ids.lengths, target_ids.lengths, _BATCH_TOKENS):
        batch = Batch.of(source_ids.select(rows), target_ids.select(rows), trained.backend.device)
        padded = _weights(trained, batch, kinds)
        for place, row in enumerate(rows):
            source, target = source_ids.lengths[row] + 1, target_ids.lengths[row] + 1
            sizes = {"encoder": (source, source), "decoder": (target, target), "cross": (target, source)}
            weights = {kind: padded[kind][place, :, :, : sizes[kind][0], : sizes[kind][1]] for kind in kinds}
            yield int(kept[row]), weights


@torch.inference_mode()
def _weights(trained: LoadedModel, batch: Batch, kinds: Sequence[Kind]) -> dict[Kind, Floats]:
    with record(trained.model) as calls, trained.backend.autocast():
        if set(kinds) == {"encoder"}:
            trained.model.encode(batch.source)  # type: ignore[operator]
        else:
            trained.model(batch.source, batch.target_in)
    return {kind: torch.stack([call.weights() for call in calls[kind]], dim=1).cpu().numpy() for kind in kinds}
