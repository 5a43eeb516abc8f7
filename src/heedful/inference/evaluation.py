"""Translate a corpus and score the result."""

import os
from contextlib import nullcontext
from pathlib import Path

from heedful.data.corpus import Corpus
from heedful.data.datasets.named import is_named
from heedful.data.formats.prefixes import find_sides, prefix_of
from heedful.data.in_memory import CorpusLike
from heedful.errors import log
from heedful.inference.decoding import Decoding
from heedful.inference.metrics import Scorer
from heedful.inference.output import opened_output
from heedful.inference.translator import Translator


def evaluate(
    translator: Translator,
    spec: CorpusLike,
    decoding: Decoding,
    *,
    pair: str | None,
    encoding: str | None,
    tokenize: str | None,
    output: Path | None,
) -> dict[str, float | str]:
    """The scores of the pairs that have two sides. `output` gets a line for every pair, blank for the others."""
    whole = translator.read(spec, pair, encoding)
    kept = [index for index in range(len(whole)) if not whole.has_empty_side(index)]
    if len(kept) < len(whole):
        log.warning("Left out %d of %d pairs, for an empty side.", len(whole) - len(kept), len(whole))
    scored = whole.select(kept)
    scorer = Scorer(scored.targets, scored.pair[1], scored.tokenised, tokenize)

    # The file is opened first, so that a wrong path is reported before the work and not after it.
    with opened_output(output, _files_of(spec, whole)) if output else nullcontext() as file:
        sources = ["" if whole.has_empty_side(index) else source for index, source in enumerate(whole.sources)]
        lines = [found[0].text for found in translator.translations(sources, decoding)]
        if file:
            file.writelines(f"{line}\n".encode() for line in lines)
    scores = scorer.scores([lines[index] for index in kept])
    return scores | {"nll": translator.nll(scored), "pairs": len(scored)}


def _files_of(spec: CorpusLike, corpus: Corpus) -> list[Path]:
    """The user's files that hold this corpus: one, or those of a prefix, in any language."""
    if not isinstance(spec, str | os.PathLike) or is_named(spec):
        return []
    path = Path(spec).expanduser()
    sides = [side for label, side in find_sides(path).items() if label in corpus.pair or prefix_of(side)]
    return [path, *sides]
