"""Pairs that a Python program holds, checked as strictly as pairs that come from a file."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from itertools import chain, islice

from heedful.data.corpus import Corpus
from heedful.data.languages import Pair
from heedful.data.limits import check_count
from heedful.data.lines import is_too_long
from heedful.errors import HeedfulError

# A name, a prefix or a file; or (source, target) pairs.
CorpusLike = str | os.PathLike[str] | Iterable[Sequence[str]]
Corpora = CorpusLike | Iterable[CorpusLike]  # One corpus, or several.

_SURROGATE = re.compile("[\ud800-\udfff]")
_EXAMPLE = '[("A dog.", "Ein Hund."), ...]'


def read_pairs(name: str, pairs: object, languages: Pair) -> Corpus:
    """A corpus of any iterable of (source, target). An iterator is read once."""
    sources: list[str] = []
    targets: list[str] = []
    for source, target in _checked(name, pairs):
        check_count(len(sources) + 1, name)
        sources.append(source)
        targets.append(target)
    return Corpus(name, languages, sources, targets)


def as_list(corpora: Corpora) -> list[CorpusLike]:
    """One corpus as a list of one, and several as a list of them. The first item tells which of the two it is."""
    if isinstance(corpora, str | os.PathLike) or not _is_collection(corpora):
        return [corpora]  # type: ignore[list-item]
    items: Iterator[object] = iter(corpora)
    head = list(islice(items, 1))
    items = chain(head, items)
    return list(items) if head and _is_corpus(head[0]) else [items]  # type: ignore[arg-type,list-item]


def _is_corpus(item: object) -> bool:
    """Whether an item of a list is a whole corpus, and not one pair."""
    if isinstance(item, str | os.PathLike | Iterator):
        return True
    return isinstance(item, Iterable) and _is_collection(item) and _is_collection(next(iter(item), ()))


def _is_collection(value: object) -> bool:
    """Text, bytes and dictionaries can be iterated too, but would give letters, numbers and keys."""
    return isinstance(value, Iterable) and not isinstance(value, str | bytes | bytearray | Mapping)


def _checked(name: str, pairs: object) -> Iterator[tuple[str, str]]:
    """Each pair in turn, until one is not two strings."""
    if not isinstance(pairs, Iterable) or not _is_collection(pairs):
        raise HeedfulError(f"A corpus is a name, a path, or pairs such as {_EXAMPLE}, not {_kind(pairs)}.")
    for index, pair in enumerate(pairs):
        # A set has no order, so it cannot say which side is the source.
        if not _is_collection(pair) or isinstance(pair, Set):
            raise HeedfulError(f"{name}, index {index}: this is {_kind(pair)}, not a pair. Give {_EXAMPLE}.")
        sides = list(islice(pair, 3))
        if len(sides) != 2:
            raise HeedfulError(
                f"{name}, index {index}: a pair has two items, and this has {'more' if sides[2:] else len(sides)}. "
                f"Give {_EXAMPLE}; zip(sources, targets) makes that of two lists."
            )
        for role, text in zip(("source", "target"), sides, strict=True):
            if fault := _fault(text):
                raise HeedfulError(f"{name}, index {index}: the {role} {fault}")
        yield str(sides[0]), str(sides[1])


def _fault(text: object) -> str | None:
    """What is wrong with one side of a pair, to follow 'the source' or 'the target' in a message."""
    if not isinstance(text, str):
        return f"is {_kind(text)}, not a string. Leave that pair out, or give its text."
    if surrogate := _SURROGATE.search(text):
        return f"holds a lone surrogate ({surrogate[0]!a}), which is not text. Decode it with the right encoding."
    if is_too_long(text):
        return "is longer than the limit of 1 MiB. Put one sentence in each pair."
    return None


def _kind(value: object) -> str:
    return "None" if value is None else f"of type {type(value).__name__}"
