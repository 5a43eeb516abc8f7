"""Text in, text out: a model with its vocabulary."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import torch

from heedful.config import check_search
from heedful.data.batches import Batch, group_by_length
from heedful.data.corpus import Corpus
from heedful.data.in_memory import CorpusLike
from heedful.data.languages import language_of
from heedful.data.lines import is_blank
from heedful.data.reading import read_corpus
from heedful.data.tokens import MAX_PIECES, PAD, SPARE_PIECES, Sentences, within_limit
from heedful.data.vocabulary import normalise
from heedful.errors import log
from heedful.inference.search import beam_search
from heedful.inference.segments import Segment, segments
from heedful.models.protocol import EncoderDecoder
from heedful.ops.loss import plain_loss
from heedful.runs.loaded import LoadedModel

_SEARCH_TOKENS = 8_000  # Source tokens in a batch, times the beam.
_SCORING_TOKENS = 1_000
_WRITTEN_WITHOUT_SPACES = ("zh", "ja")


@dataclass(frozen=True)
class Translator(LoadedModel):
    model: EncoderDecoder[Any]
    kind = "translation"

    def read(self, spec: CorpusLike, pair: str | None, encoding: str | None, split: str = "test") -> Corpus:
        """A corpus for this model to translate, with a warning if it is not the kind that the model knows."""
        own = self.description.pair
        corpus = read_corpus(spec, pair=pair or "-".join(own), encoding=encoding, split=split)
        if corpus.credit:
            log.info("Data: %s.", corpus.credit)
            if corpus.tokenised != self.description.tokenised:
                log.warning("Of this model and %s, only one has tokenised text: expect less.", corpus.name)
        if list(map(language_of, corpus.pair)) != list(map(language_of, own)):
            log.warning("This model was trained on %s, but --pair is %s.", "-".join(own), "-".join(corpus.pair))
        return corpus

    def translate(self, lines: Sequence[str], beam: int | None = None) -> list[str]:
        return [best[0] for best in self.n_best(lines, beam)]

    def n_best(
        self,
        lines: Sequence[str],
        beam: int | None = None,
        count: int = 1,
        batch_tokens: int | None = None,
        first_line: int = 1,
    ) -> list[list[str]]:
        """`count` translations of each line, best first."""
        beam = self.config.search.beam if beam is None else beam
        check_search(beam, count, batch_tokens)
        by_line = [self.segments(line, number) for number, line in enumerate(lines, first_line)]
        sources = [segment.pieces for parts in by_line for segment in parts if not segment.kept]
        # Different pieces can spell the same text, so ask for spares.
        found = iter(self.search_without_loops(sources, max(beam, count), 2 * count - 1, batch_tokens))
        space = "" if language_of(self.description.pair[1]) in _WRITTEN_WITHOUT_SPACES else " "
        translations = []
        for number, parts in enumerate(by_line, first_line):
            texts = [
                [part.kept] * count if part.kept else self._texts(part, next(found), count, number) for part in parts
            ]
            translations.append([space.join(text[rank] for text in texts).strip(" ") for rank in range(count)])
        return translations

    def search(
        self,
        sources: Sequence[list[int]],
        beam: int,
        count: int = 1,
        batch_tokens: int | None = None,
        forbid_repeats: bool = False,
    ) -> list[list[list[int]]]:
        """Pieces in, pieces out: up to `count` hypotheses for each source, which is taken just as it is."""
        table, alpha = Sentences.of(sources), self.config.search.length_penalty
        found: list[list[list[int]]] = [[] for _ in sources]
        for rows in group_by_length(table.lengths, table.lengths, batch_tokens or _SEARCH_TOKENS // beam):
            source = torch.from_numpy(table.select(rows).padded()).to(self.backend.device)
            limits = [self._most_pieces(sources[row]) for row in rows]
            with self.backend.autocast():
                results = beam_search(
                    self.model, source, limits, beam=beam, alpha=alpha, n_best=count, forbid_repeats=forbid_repeats
                )
            for row, hypotheses in zip(rows, results, strict=True):
                found[row] = [hypothesis.tokens for hypothesis in hypotheses] or [[]]
        return found

    @torch.inference_mode()
    def nll(self, corpus: Corpus, batch_tokens: int = _SCORING_TOKENS, smoothing: float = 0.0) -> float:
        """Nats a target token, END included, with the reference as the decoder's input. Or else the smoothed loss."""
        total, tokens = 0.0, 0
        sources, targets = self.vocabulary.encode_all(corpus.sources), self.vocabulary.encode_all(corpus.targets)
        kept = within_limit(sources, targets, corpus.name)
        for rows in group_by_length(sources.lengths[kept], targets.lengths[kept], batch_tokens):
            batch = Batch.of(sources.select(kept[rows]), targets.select(kept[rows]), self.backend.device)
            real = batch.target_out != PAD
            with self.backend.autocast():
                hidden = self.model.hidden_states(batch.source, batch.target_in)[real]
                total += plain_loss(hidden, self.model.output_weight, batch.target_out[real], smoothing)[0].item()
            tokens += batch.tokens
        return total / tokens

    def segments(self, line: str, number: int = 1) -> list[Segment]:
        if is_blank(line):
            return []
        line, longest = normalise(line), self.description.longest_source
        if self.vocabulary.unknown_share(line) > 0.5:
            log.warning("Line %d: most of its characters are unknown to this model. Expect nonsense.", number)
        parts = list(segments(line, self.vocabulary, language_of(self.description.pair[0]), longest))
        if any(part.cut for part in parts):
            log.warning(
                "Line %d has a sentence of over %d pieces. It was cut, and translated in parts.", number, longest
            )
        return parts

    def search_without_loops(
        self, sources: list[list[int]], beam: int, count: int = 1, batch_tokens: int | None = None
    ) -> list[list[list[int]]]:
        """A beam of 1 stays plain greedy search, so that it can be held against other programs."""
        found = self.search(sources, beam, count, batch_tokens)
        looping = [row for row, source in enumerate(sources) if beam > 1 and _loops(source, found[row][0])]
        again = self.search([sources[row] for row in looping], beam, count, batch_tokens, forbid_repeats=True)
        for row, hypotheses in zip(looping, again, strict=True):
            found[row] = hypotheses
        return found

    def _texts(self, segment: Segment, hypotheses: list[list[int]], count: int, number: int) -> list[str]:
        if len(hypotheses[0]) == self._most_pieces(segment.pieces) and not _loops(segment.pieces, hypotheses[0]):
            log.warning("Line %d: the translation reached its length limit, and may be cut short.", number)
        texts = [self.text(pieces).upper() if segment.shouted else self.text(pieces) for pieces in hypotheses]
        return [*dict.fromkeys(texts), *texts * count][:count]

    def _most_pieces(self, source: Sequence[int]) -> int:
        return min(math.ceil(self.description.length_ratio * len(source)) + SPARE_PIECES, MAX_PIECES)


def _loops(source: Sequence[int], translation: Sequence[int]) -> bool:
    """Whether the translation repeats itself much more than its source does."""
    return _repeats(translation) > 2 * _repeats(source) + len(source) // 4


def _repeats(pieces: Sequence[int]) -> int:
    bigrams = list(pairwise(pieces))
    return len(bigrams) - len({(first, second) for first, second in bigrams if first != second})
