"""Keeping held-out sentences out of training, whatever their case and punctuation."""

import unicodedata
from collections.abc import Iterable, Iterator, Sequence

from heedful.data.corpus import Corpus

_LINES_AT_ONCE = 20_000


def match_keys(lines: Sequence[str]) -> Iterator[str]:
    """Each line's letters and digits in lower case, so that 'Go on!' and 'go on.' have the same key."""
    for first in range(0, len(lines), _LINES_AT_ONCE):
        # A few passes over many lines at once are several times quicker than a pattern for each line.
        text = "\n".join(line.replace("\n", " ") for line in lines[first : first + _LINES_AT_ONCE])
        text = unicodedata.normalize("NFC", text).casefold()
        for character in set(text) - {"\n"}:
            if unicodedata.category(character)[0] not in "LMN":  # Letters, their marks, and numbers.
                text = text.replace(character, "")
        yield from text.split("\n")


def without_held_out(corpus: Corpus, held_out: Iterable[Corpus]) -> Corpus:
    """The pairs of `corpus` that share neither their source nor their target with a held-out pair."""
    held: set[str] = set()
    for other in held_out:
        held.update(match_keys(other.sources), match_keys(other.targets))
    held.discard("")  # Lines without a letter or a digit are not all the same sentence.
    keys = zip(match_keys(corpus.sources), match_keys(corpus.targets), strict=True)
    return corpus.select([index for index, sides in enumerate(keys) if held.isdisjoint(sides)])
