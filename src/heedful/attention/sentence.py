"""Run one sentence pair through a model, and keep what its heads did."""

from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from heedful.attention.hooks import record
from heedful.attention.maps import KINDS, MAX_SHOWN, NO_WORD, WORDS_AND_PUNCTUATION, AttentionMaps, Vectors
from heedful.data.lines import is_blank
from heedful.data.tokens import END, START
from heedful.data.vocabulary import Vocabulary, normalise
from heedful.errors import HeedfulError, log
from heedful.inference.language_model import LanguageModel
from heedful.inference.translator import Translator
from heedful.runs.loaded import LoadedModel


@torch.inference_mode()
def attention_maps(trained: LoadedModel, text: str, target: str | None = None) -> AttentionMaps:
    """A translator's decoder reads `target`, or else its own translation. Other models have one stack, for `text`."""
    vocabulary, kind = trained.vocabulary, trained.description.kind
    if kind == "translation":
        source, written = _pair(Translator.of(trained), text, target)
    elif target is not None:
        raise HeedfulError("--target needs a translator. Leave it out for this model.")
    else:
        pieces = _pieces(vocabulary, text, "text")
        source, written = ([], pieces[1:]) if kind == "language" else (pieces, [])
    first = int(LanguageModel.of(trained).encode("")[0]) if kind == "language" else START
    inputs = [torch.tensor([ids], device=trained.backend.device) for ids in ([*source, END], [first, *written])]
    with record(trained.model) as calls, trained.backend.autocast():
        trained.model(*inputs[kind == "language" :])
    weights = {kind: _stacked([call.weights() for call in calls[kind]]) for kind in KINDS}
    # Relative positions add to the scores, which queries and keys alone would then not explain.
    explained = [kind for kind in KINDS if calls[kind] and not calls[kind][0].allowed.is_floating_point()]
    source_words, source_word_of = _words(vocabulary, source)
    target_words, target_word_of = _words(vocabulary, written)
    shape = trained.config.model
    return AttentionMaps(
        source=trained.text(source),
        target=trained.text(written),
        source_tokens=vocabulary.labels([*source, END]),
        target_tokens=vocabulary.labels([START, *written]),
        source_words=source_words,
        target_words=target_words,
        source_word_of=[*source_word_of, NO_WORD],
        target_word_of=[NO_WORD, *target_word_of],
        encoder=weights["encoder"],
        decoder=weights["decoder"],
        cross=weights["cross"],
        position_base=shape.position_base if shape.positions == "sinusoidal" else None,
        vectors={
            kind: Vectors(*(_stacked([call[part] for call in calls[kind]]) for part in range(3))) for kind in explained
        },
    )


def _pair(translator: Translator, text: str, target: str | None) -> tuple[list[int], list[int]]:
    source = _pieces(translator.vocabulary, text, "text")
    if target is not None:
        return source, _pieces(translator.vocabulary, target, "target")
    first, *others = translator.segments(text)
    if others:
        log.warning("`translate` would take this text in %d parts. Here it is read as one.", 1 + len(others))
    elif first.shouted:
        log.warning("The model reads this text in lower case.")
        source = first.pieces
    return source, translator.search_without_loops([source], translator.config.search.beam)[0][0][: MAX_SHOWN - 1]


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
    return (torch.cat(list(layers)) if layers else torch.empty(0, 0, 0, 0)).float().cpu().numpy()


def _words(vocabulary: Vocabulary, pieces: Sequence[int]) -> tuple[list[str], list[int]]:
    """The words and punctuation marks, and for each piece the one that it starts in. A piece is never split."""
    spellings = [vocabulary.spelling(piece) for piece in pieces]
    spelled = b"".join(spellings)
    text = spelled.decode(errors="surrogateescape")
    byte_at = [0, *accumulate(len(letter.encode(errors="surrogateescape")) for letter in text)]
    word_ends = [byte_at[match.end()] for match in WORDS_AND_PUNCTUATION.finditer(text)]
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
