"""Word links from cross-attention, read at the step where the target word is the input (Chen et al., 2020)."""

import re

from heedful.attention.corpus_weights import Text, kinds_of, watch
from heedful.attention.hooks import attention_layers
from heedful.attention.words import Flags, Floats, merge_pieces
from heedful.data.corpus import Corpus
from heedful.data.languages import language_of
from heedful.data.tokens import MAX_PIECES
from heedful.errors import HeedfulError, log, one_of
from heedful.inference.translator import Translator

Links = set[tuple[int, int]]  # A source word and a target word, from 0.

# Row i reads piece i - 1, or the start mark, and writes piece i, or the end mark.
STEPS = {"input": slice(1, None), "output": slice(None, -1)}
_WORD = re.compile(r"\S+")


def layer_count(translator: Translator) -> int:
    if "cross" not in kinds_of(translator):
        raise HeedfulError("This model has no cross-attention heads to read. Name a Transformer with --model.")
    return len(attention_layers(translator.model, "cross"))


def align(translator: Translator, corpus: Corpus, layer: int = 0, step: str = "input") -> list[Links]:
    """Links for every pair; none for one that has an empty side or is over the limit.

    A corpus that runs against the model's direction is read the model's way, and its links are turned back.
    """
    if not 0 <= layer < layer_count(translator):
        raise HeedfulError(f"--layer must be from 0 to {layer_count(translator) - 1} for this model, not {layer}.")
    step = one_of("--step", step, STEPS)
    backwards = _runs_backwards(translator, corpus)
    sides = (corpus.targets, corpus.sources) if backwards else (corpus.sources, corpus.targets)
    sources, targets = ([Text.of(translator.vocabulary, line, _WORD) for line in side] for side in sides)
    links: list[Links] = [set() for _ in sources]
    for row, weights in watch(translator, sources, targets, ["cross"]):
        if not corpus.has_empty_side(row):
            found = _strongest(weights["cross"][layer][:, STEPS[step]], sources[row].members(), targets[row].members())
            links[row] = {(j, i) for i, j in found} if backwards else found
    for row, found in enumerate(links):
        if not found and not corpus.has_empty_side(row):
            log.warning("Line %d has no links: a side is over %d pieces.", corpus.line_number(row), MAX_PIECES)
    return links


def _strongest(weights: Floats, source: Flags, target: Flags) -> Links:
    """Each target word's strongest source word, by the mean of one layer's [head, query, key]."""
    words = merge_pieces(weights.mean(0)[:, :-1], target, source)  # The last column is the end mark.
    return {(int(i), j) for j, i in enumerate(words.argmax(-1))}


def _runs_backwards(translator: Translator, corpus: Corpus) -> bool:
    ours, theirs = ([language_of(label) for label in pair] for pair in (translator.description.pair, corpus.pair))
    return ours != theirs and ours == theirs[::-1]
