"""What Heedful's models and outside ones share in making a `Reading`: the limits, and tensors as plain data."""

from bisect import bisect_right
from collections.abc import Callable, Sequence
from itertools import accumulate

import torch
from torch import Tensor

from heedful.attention.maps import MAX_SHOWN, WORDS_AND_PUNCTUATION, Candidate, Step
from heedful.attention.words import Floats
from heedful.data.lines import is_blank
from heedful.errors import HeedfulError

LIKELIEST = 5  # Candidates for each step.
NO_TARGET = "--target needs a translator. Leave it out for this model."
SHOWN_CUT = f"The translation goes on, but only its first {MAX_SHOWN - 1} pieces are shown."


def check_text(text: str, side: str) -> None:
    """Refuse a text that is empty or is not valid Unicode. `side` names it in the message."""
    if is_blank(text):
        raise HeedfulError(f"The {side} is empty. Give a sentence.")
    try:
        text.encode()
    except UnicodeEncodeError as error:
        raise HeedfulError(
            f"Character {error.start + 1} of the {side} is half of a surrogate pair. Remove it."
        ) from None


def check_size(tokens: int, side: str) -> None:
    """`tokens` counts the start and end marks too."""
    if tokens > MAX_SHOWN:
        raise HeedfulError(
            f"The {side} has {tokens:,} pieces, over the limit of {MAX_SHOWN} a side. Give one sentence."
        )


def stacked(layers: Sequence[Tensor]) -> Floats:
    """Each layer's [1, head, ...] as one array [layer, head, ...], which is empty if there are no layers."""
    joined = torch.cat(list(layers)) if layers else torch.empty(0, 0, 0, 0)
    return joined.float().cpu().numpy()


def decoder_steps(logits: Tensor, written: Sequence[int], labels: Callable[[Sequence[int]], list[str]]) -> list[Step]:
    """A step for each row of `logits` [position, piece]. `labels` names pieces.

    A language model's text has no end mark, so its last row writes nothing. That step shows the likeliest piece.
    """
    probabilities = logits.float().softmax(-1).cpu()
    best = probabilities.topk(min(LIKELIEST, logits.size(-1)))
    pieces = [*written, *best.indices[len(written) :, 0].tolist()]
    steps = []
    for row, (piece, label) in enumerate(zip(pieces, labels(pieces), strict=True)):
        names = [label if other == piece else labels([other])[0] for other in best.indices[row].tolist()]
        likeliest = list(map(Candidate, names, best.values[row].tolist()))
        steps.append(Step(label, probabilities[row, piece].item(), likeliest))
    return steps


def group_into_words(spellings: Sequence[bytes]) -> tuple[list[str], list[int]]:
    """The words and punctuation marks, and for each piece the one that it starts in. A piece is never split."""
    text = b"".join(spellings).decode(errors="surrogateescape")
    byte_at = [0, *accumulate(len(letter.encode(errors="surrogateescape")) for letter in text)]
    word_ends = [byte_at[match.end()] for match in WORDS_AND_PUNCTUATION.finditer(text)]
    words: list[bytes] = []
    word_of = []
    previous = -1
    offset = 0
    for spelling in spellings:
        word = bisect_right(word_ends, offset)
        if word != previous:
            words.append(b"")
        words[-1] += spelling
        word_of.append(len(words) - 1)
        previous = word
        offset += len(spelling)
    return [word.decode(errors="replace").strip(" ") for word in words], word_of
