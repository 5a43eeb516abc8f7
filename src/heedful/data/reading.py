"""From a CORPUS argument to pairs, and to a training set with its validation set."""

import random
from collections import Counter
from dataclasses import dataclass, replace

from heedful.data.corpus import Corpus
from heedful.data.datasets.named import is_named, read_named
from heedful.data.formats.files import read_files
from heedful.data.languages import parse_pair
from heedful.errors import HeedfulError, log

_MOST_HELD_OUT = 1_000
_HOLD_OUT_ONE_IN = 20


@dataclass(frozen=True)
class TrainingData:
    train: Corpus
    dev: Corpus
    left_out: dict[str, int]  # How many training pairs were dropped, by a reason that reads on from 'pairs'.


def read_corpus(spec: str, *, pair: str | None = None, encoding: str | None = None, split: str = "test") -> Corpus:
    """Read a name, a prefix or a file. `split` is what a bare name means. Pairs with an empty side are kept."""
    languages = None if pair is None else parse_pair(pair)
    try:
        corpus = read_named(spec, languages, split) if is_named(spec) else read_files(spec, languages, encoding)
    except MemoryError:
        raise HeedfulError(f"{spec} does not fit in memory. Use a part of it.") from None
    if all(map(corpus.has_empty_side, range(len(corpus)))):
        cause = f"each of its {len(corpus):,} pairs has an empty side" if len(corpus) else "it holds no pairs"
        cause += "".join(f", apart from {count:,} {reason}" for reason, count in corpus.left_out.items())
        raise HeedfulError(f"{spec} has no translations: {cause}. Give a corpus with text in both languages.")
    return corpus


def read_training_data(
    spec: str, *, dev: str | None = None, pair: str | None = None, encoding: str | None = None
) -> TrainingData:
    """Without `dev`, a named corpus brings its validation set, and any other has some pairs held out."""
    whole = read_corpus(spec, pair=pair, encoding=encoding, split="train")
    train = whole.without_empty_sides()
    counts = {"with an empty side": len(whole) - len(train), **whole.left_out}
    left_out = {reason: count for reason, count in counts.items() if count}
    validation = read_dev(spec, whole, dev, encoding)
    if not is_named(spec):
        _warn_of_faults(whole, validation)
    if validation is None:
        return TrainingData(*_hold_out(train), left_out)
    return TrainingData(train, validation.without_empty_sides(), left_out)


def read_dev(spec: str, train: Corpus, dev: str | None, encoding: str | None) -> Corpus | None:
    """The validation set that was asked for, or else the one that belongs to a named training set."""
    if dev is None and is_named(spec) and train.name.endswith(":train"):
        dev = spec.partition(":")[0]
    return None if dev is None else read_corpus(dev, pair="-".join(train.pair), encoding=encoding, split="val")


def _warn_of_faults(corpus: Corpus, dev: Corpus | None) -> None:
    """The two faults that would spoil a run unseen. Neither is certain enough to refuse it for."""
    from heedful.data.checks.health import find_overlap
    from heedful.data.checks.misalignment import find_misalignments
    from heedful.data.checks.report import describe_misalignment

    for slip in find_misalignments(corpus.sources, corpus.targets)[:1]:
        log.warning("%s: %s Look there.", corpus.name, describe_misalignment(corpus, slip))
    if dev is not None and (shared := len(find_overlap(corpus, dev).dev_pairs)):
        log.warning(
            "The training set holds %s of the dev pairs. `heedful corpus` with --dev lists them.", f"{shared:,}"
        )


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
