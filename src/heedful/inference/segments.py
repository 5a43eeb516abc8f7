"""Cut a line of real text into the kind of input that a model was trained on: one sentence, in its usual case."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from heedful.data.lines import is_blank
from heedful.data.vocabulary import SPACE_MARK, Vocabulary

_MAY_HOLD_SEVERAL = re.compile(r"[.!?…।؟]\S{0,3} \S|[。！？].")
_ENCLOSED = re.compile(r"""(["'“”„‘’«»(\[「『]+)(.+?)(["'“”‘’«»)\]」』]+\.?)""")


class Segment(NamedTuple):
    pieces: list[int]
    shouted: bool = False  # It was in capitals, and its translation should be too.
    cut: bool = False  # It is a part of a sentence that was too long.
    kept: str = ""  # Instead of pieces: a list number or an emoji beside a sentence, which is passed through.


def segments(line: str, vocabulary: Vocabulary, language: str, longest: int) -> Iterator[Segment]:
    sentences = _sentences(line, language) if _has_letters(line) else [line]
    for sentence in sentences:
        if len(sentences) > 1 and not _has_letters(sentence):
            yield Segment([], kept=sentence)
            continue
        pieces, shouted = vocabulary.encode(sentence), False
        if sentence.isupper():
            # Far fewer pieces show that training knew these words in lower case.
            quiet = vocabulary.encode(sentence.capitalize())
            if len(quiet) < 0.75 * len(pieces):
                pieces, shouted = quiet, True
        for part in _parts(pieces, vocabulary, longest):
            yield Segment(part, shouted, cut=len(pieces) > longest)


def _has_letters(text: str) -> bool:
    return any(map(str.isalpha, text))


def _sentences(line: str, language: str) -> list[str]:
    sentences = []
    for sentence in _split(line, language):
        # sentencex keeps a quotation whole, however many sentences it holds.
        if (match := _ENCLOSED.fullmatch(sentence)) and len(inner := _split(match[2], language)) > 1:
            sentences += [match[1] + inner[0], *inner[1:-1], inner[-1] + match[3]]
        else:
            sentences.append(sentence)
    return sentences


def _split(text: str, language: str) -> list[str]:
    if not _MAY_HOLD_SEVERAL.search(text):
        return [text]
    import sentencex

    # For a language that it does not know, sentencex splits nothing. Its English rules cover all scripts' stops.
    known = len(sentencex.segment(language, "It rains! We wait! 雨。雪。")) > 1
    plain = re.sub(r"\s", " ", text)  # It crashes on some no-break spaces.
    ends = [0]
    for sentence in sentencex.segment(language if known else "en", plain)[:-1]:
        ends.append(plain.index(sentence, ends[-1]) + len(sentence))
    found = (text[start:end].strip(" ") for start, end in zip(ends, [*ends[1:], None], strict=True))
    return [sentence for sentence in found if not is_blank(sentence)]


def _parts(pieces: list[int], vocabulary: Vocabulary, longest: int) -> Iterator[list[int]]:
    """At most `longest` pieces each, cut before a word where there is one."""
    start = 0
    while len(pieces) - start > longest:
        latest_first = range(start + longest, start + longest // 2, -1)
        cut = next((at for at in latest_first if vocabulary.pieces[pieces[at]][0] == SPACE_MARK), start + longest)
        yield pieces[start:cut]
        start = cut
    yield pieces[start:]
