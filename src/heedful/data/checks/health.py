"""What is wrong with a corpus, and on which lines."""

import math
import unicodedata
from typing import NamedTuple

import numpy as np

from heedful.data.corpus import Corpus

_MISMATCH_RATIO = 3
_SHORT_SENTENCE = 10  # Characters added to both sides, so that 'No.' may become 'Auf keinen Fall.'


class Overlap(NamedTuple):
    """Each list holds line numbers."""

    pairs: list[int]
    dev_pairs: list[int]
    sources_only: list[int]  # Pairs whose source is in the dev set with another translation.


def examine(corpus: Corpus) -> dict[str, list[int]]:
    """The lines of each kind of fault, among the pairs that have both sides."""
    full = corpus.without_empty_sides()
    finders = {"Duplicate": _duplicates, "Untranslated": _untranslated, "Mismatched lengths": _mismatched}
    return {fault: list(map(full.line_number, find(full))) for fault, find in finders.items()}


def find_overlap(corpus: Corpus, dev: Corpus) -> Overlap:
    """Pairs count as the same if a model would see the same: spacing and the form of accents do not matter."""
    corpus, dev = corpus.without_empty_sides(), dev.without_empty_sides()
    dev_pairs = [(_plain(source), _plain(target)) for source, target in zip(dev.sources, dev.targets, strict=True)]
    known_pairs, known_sources = set(dev_pairs), {source for source, _ in dev_pairs}
    shared, pairs, sources_only = set(), [], []
    for index, source in enumerate(map(_plain, corpus.sources)):
        if source not in known_sources:
            continue
        if (pair := (source, _plain(corpus.targets[index]))) in known_pairs:
            shared.add(pair)
            pairs.append(corpus.line_number(index))
        else:
            sources_only.append(corpus.line_number(index))
    return Overlap(pairs, [dev.line_number(at) for at, pair in enumerate(dev_pairs) if pair in shared], sources_only)


def _plain(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).split())


def _duplicates(corpus: Corpus) -> list[int]:
    """Every occurrence of a pair but the first."""
    first: dict[tuple[str, str], int] = {}
    pairs = zip(corpus.sources, corpus.targets, strict=True)
    return [index for index, pair in enumerate(pairs) if first.setdefault(pair, index) != index]


def _untranslated(corpus: Corpus) -> list[int]:
    """A number or a row of dots is the same in every language, and does not count."""
    return [
        index
        for index, (source, target) in enumerate(zip(corpus.sources, corpus.targets, strict=True))
        if source.strip().casefold() == target.strip().casefold() and any(map(str.isalpha, source))
    ]


def _mismatched(corpus: Corpus) -> list[int]:
    """One side is three times as long as the other, after allowing for the corpus's usual ratio."""
    sources, targets = (np.fromiter(map(len, side), dtype=np.float64) for side in (corpus.sources, corpus.targets))
    usual = float(np.median(targets / sources))
    sources, targets = sources * max(usual, 1), targets / min(usual, 1)
    ratios = np.log((targets + _SHORT_SENTENCE) / (sources + _SHORT_SENTENCE))
    return [int(index) for index in np.flatnonzero(np.abs(ratios) > math.log(_MISMATCH_RATIO))]
