"""From a CORPUS argument to pairs, and to a training set with its validation set."""

import random
from collections import Counter
from dataclasses import dataclass, replace

from heedful.corpus.files import read_files
from heedful.corpus.languages import parse_pair
from heedful.corpus.named import is_named, read_named
from heedful.corpus.pairs import Corpus
from heedful.errors import HeedfulError

_MOST_HELD_OUT = 1_000
_HOLD_OUT_ONE_IN = 20


@dataclass(frozen=True)
class TrainingData:
    train: Corpus
    dev: Corpus
    left_out: dict[str, int]
    """How many training pairs were dropped, by a reason that reads on from 'pairs'."""


def read_corpus(spec: str, *, pair: str | None = None, encoding: str | None = None, split: str = "test") -> Corpus:
    """Read a name, a prefix or a file. `split` is what a bare name means. Pairs with an empty side are kept."""
    languages = None if pair is None else parse_pair(pair)
    try:
        corpus = read_named(spec, languages, split) if is_named(spec) else read_files(spec, languages, encoding)
    except MemoryError:
        raise HeedfulError(f"{spec} does not fit in memory. Use a part of it.") from None
    if all(map(corpus.has_empty_side, range(len(corpus)))):
        cause = f"each of its {len(corpus):,} pairs has an empty side" if len(corpus) else "it holds no pairs"
        raise HeedfulError(f"{spec} has no translations: {cause}. Give a corpus with text in both languages.")
    return corpus


def read_training_data(
    spec: str, *, dev: str | None = None, pair: str | None = None, encoding: str | None = None
) -> TrainingData:
    """Without `dev`, a named corpus brings its validation set, and any other has some pairs held out."""
    whole = read_corpus(spec, pair=pair, encoding=encoding, split="train")
    train = whole.without_empty_sides()
    left_out = {"with an empty side": len(whole) - len(train)} if len(train) < len(whole) else {}
    if dev is None and is_named(spec) and whole.name.endswith(":train"):
        dev = spec.partition(":")[0]
    if dev is None:
        return TrainingData(*_hold_out(train), left_out)
    validation = read_corpus(dev, pair="-".join(train.pair), encoding=encoding, split="val")
    return TrainingData(train, validation.without_empty_sides(), left_out)


def _hold_out(corpus: Corpus) -> tuple[Corpus, Corpus]:
    """A source is held out with all its translations, so that validation sees no sentence that training saw."""
    counts = Counter(corpus.sources)
    if len(counts) < 2:
        raise HeedfulError(f"{corpus.name} has one sentence, so none can be held out. Add more, or give --dev.")
    room = min(_MOST_HELD_OUT, max(1, len(corpus) // _HOLD_OUT_ONE_IN))
    candidates = random.Random(0).sample(list(counts), min(len(counts) - 1, 2 * room))
    held: set[str] = set()
    for source in candidates:
        if counts[source] <= room:
            held.add(source)
            room -= counts[source]
    held = held or {min(counts, key=counts.__getitem__)}
    train = corpus.select([index for index, source in enumerate(corpus.sources) if source not in held])
    dev = corpus.select([index for index, source in enumerate(corpus.sources) if source in held])
    return train, replace(dev, name=f"{corpus.name} (held out)")
