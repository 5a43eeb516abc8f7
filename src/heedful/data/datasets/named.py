"""The corpora that are asked for by name."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace

from heedful.data.corpus import Corpus
from heedful.data.datasets import grammar, iwslt14, multi30k, synthetic
from heedful.data.languages import DEFAULT_PAIR, Pair, find_pair, language_of, wrong_languages
from heedful.errors import HeedfulError


@dataclass(frozen=True)
class NamedCorpus:
    read: Callable[[str, Pair], Corpus]
    splits: Collection[str]
    test_split: str = "test"
    languages: Pair | None = DEFAULT_PAIR  # None for made-up text, which is accepted under any pair.
    tokenised: bool = False
    credit: str = ""


NAMED = {
    "multi30k": NamedCorpus(multi30k.read_raw, multi30k.SPLITS, "test2016", credit=multi30k.CREDIT),
    "multi30k-tok": NamedCorpus(
        multi30k.read_tokenised, multi30k.TOKENISED_SPLITS, "test2016", tokenised=True, credit=multi30k.CREDIT
    ),
    "iwslt14": NamedCorpus(iwslt14.read, iwslt14.SPLITS, credit=iwslt14.CREDIT),
    "grammar": NamedCorpus(grammar.read, grammar.SPLITS),
    "copy": NamedCorpus(synthetic.read_copy, synthetic.COPY_SPLITS, languages=None),
}


def is_named(spec: str) -> bool:
    return spec.partition(":")[0] in NAMED


def read_named(spec: str, pair: Pair | None, default_split: str) -> Corpus:
    name, _, split = spec.partition(":")
    named = NAMED[name]
    split = split or default_split
    split = {"test": named.test_split, "dev": "val", "valid": "val"}.get(split, split)
    if split not in named.splits:
        raise HeedfulError(f"{name} has no split '{split}'. Choose from {', '.join(named.splits)}.")
    pair = pair or named.languages or DEFAULT_PAIR
    if named.languages:
        if not find_pair(named.languages, pair, name):
            raise wrong_languages(name, named.languages, pair)
        pair = language_of(pair[0]), language_of(pair[1])
    return replace(named.read(split, pair), name=f"{name}:{split}", tokenised=named.tokenised, credit=named.credit)
