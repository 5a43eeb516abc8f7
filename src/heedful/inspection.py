"""Run one sentence pair through a translator, and keep what its heads did."""

import logging
import re
from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from heedful.attention_maps import KINDS, MAX_SHOWN, NO_WORD, AttentionMaps, Vectors
from heedful.corpus import is_blank
from heedful.errors import HeedfulError
from heedful.observe import record
from heedful.tokens import END, START
from heedful.translator import Translator
from heedful.vocabulary import Vocabulary, normalise

log = logging.getLogger(__name__)

_WORD = re.compile(r"[^\W_]+(?:['’-][^\W_]+)*|\S")


@torch.inference_mode()
def attention_maps(translator: Translator, text: str, target: str | None = None) -> AttentionMaps:
    """The decoder reads `target`, or else the model's own translation of the text as one sentence."""
    vocabulary = translator.vocabulary
    source = _pieces(vocabulary, text, "text")
    if target is None:
        first, *others = translator.segments(text)
        if others:
            log.warning("`translate` would take this text in %d parts. Here it is read as one.", 1 + len(others))
        elif first.shouted:
            log.warning("The model reads this text in lower case.")
            source = first.pieces
        written = translator.search_without_loops([source], translator.config.search.beam)[0][0][: MAX_SHOWN - 1]
    else:
        written = _pieces(vocabulary, target, "target")
    inputs = [torch.tensor([ids], device=translator.backend.device) for ids in ([*source, END], [START, *written])]
    with record(translator.model) as calls, translator.backend.autocast():
        translator.model(*inputs)
    weights = {kind: _stacked([call.weights() for call in calls[kind]]) for kind in KINDS}
    source_words, source_word_of = _words(vocabulary, source)
    target_words, target_word_of = _words(vocabulary, written)
    return AttentionMaps(
        source=translator.text(source),
        target=translator.text(written),
        source_tokens=vocabulary.labels([*source, END]),
        target_tokens=vocabulary.labels([START, *written]),
        source_words=source_words,
        target_words=target_words,
        source_word_of=[*source_word_of, NO_WORD],
        target_word_of=[NO_WORD, *target_word_of],
        encoder=weights["encoder"],
        decoder=weights["decoder"],
        cross=weights["cross"],
        position_base=translator.config.model.position_base,
        vectors={
            kind: Vectors(*(_stacked([call[part] for call in calls[kind]]) for part in range(3))) for kind in KINDS
        },
    )


def _pieces(vocabulary: Vocabulary, text: str, side: str) -> list[int]:
    if is_blank(text):
        raise HeedfulError(f"The {side} is empty. Give a sentence.")
    pieces = vocabulary.encode(normalise(text))
    if len(pieces) >= MAX_SHOWN:
        raise HeedfulError(
            f"The {side} has {len(pieces) + 1:,} pieces, over the limit of {MAX_SHOWN} a side. Give one sentence."
        )
    return pieces


def _stacked(layers: Sequence[Tensor]) -> NDArray[np.float32]:
    return torch.cat(list(layers)).float().cpu().numpy()


def _words(vocabulary: Vocabulary, pieces: Sequence[int]) -> tuple[list[str], list[int]]:
    """The words and punctuation marks, and for each piece the one that it starts in. A piece is never split."""
    spellings = [vocabulary.spelling(piece) for piece in pieces]
    spelled = b"".join(spellings)
    text = spelled.decode(errors="surrogateescape")
    byte_at = [0, *accumulate(len(letter.encode(errors="surrogateescape")) for letter in text)]
    word_ends = [byte_at[match.end()] for match in _WORD.finditer(text)]
    words: list[bytes] = []
    word_of, previous, offset = [], -1, 0
    for spelling in spellings:
        word = bisect_right(word_ends, offset)
        if word != previous:
            words.append(b"")
        words[-1] += spelling
        word_of.append(len(words) - 1)
        previous, offset = word, offset + len(spelling)
    return [word.decode(errors="replace").strip(" ") for word in words], word_of
