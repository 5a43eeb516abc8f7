"""Cut a line of real text into the kind of input that a model was trained on: one sentence, in its usual case."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from heedful.vocabulary import SPACE_MARK, Vocabulary

_MAY_HOLD_SEVERAL = re.compile(r"[.!?…।؟]\S{0,3} \S|[。！？].")


class Segment(NamedTuple):
    pieces: list[int]
    shouted: bool  # It was in capitals, and its translation should be too.
    cut: bool  # It is a part of a sentence that was too long.


def segments(line: str, vocabulary: Vocabulary, language: str, longest: int) -> Iterator[Segment]:
    for sentence in _sentences(line, language):
        pieces, shouted = vocabulary.encode(sentence), False
        if sentence.isupper():
            # Far fewer pieces show that training knew these words in lower case.
            quiet = vocabulary.encode(sentence.capitalize())
            if len(quiet) < 0.75 * len(pieces):
                pieces, shouted = quiet, True
        for part in _parts(pieces, vocabulary, longest):
            yield Segment(part, shouted, cut=len(pieces) > longest)


def _sentences(line: str, language: str) -> list[str]:
    if not _MAY_HOLD_SEVERAL.search(line):
        return [line]
    import sentencex

    # For a language that it does not know, sentencex splits nothing. Its English rules cover all scripts' stops.
    known = len(sentencex.segment(language, "It rains! We wait! 雨。雪。")) > 1
    found = sentencex.segment(language if known else "en", line)
    return [sentence.strip(" ") for sentence in found if sentence.strip(" ")]


def _parts(pieces: list[int], vocabulary: Vocabulary, longest: int) -> Iterator[list[int]]:
    """At most `longest` pieces each, cut before a word where there is one."""
    start = 0
    while len(pieces) - start > longest:
        latest_first = range(start + longest, start + longest // 2, -1)
        cut = next((at for at in latest_first if vocabulary.pieces[pieces[at]][0] == SPACE_MARK), start + longest)
        yield pieces[start:cut]
        start = cut
    yield pieces[start:]
