"""A model's vocabulary, as Python users meet it."""

import operator
import reprlib
from collections.abc import Iterable
from typing import SupportsIndex

from heedful.api.arguments import checked_text
from heedful.data import tokens, vocabulary
from heedful.errors import HeedfulError


class Vocabulary:
    """Turns text into the token ids that `Model.network` reads, and back. Both languages share it.

    Any text survives the round trip, because a character that training never saw is spelled in bytes.

    Attributes:
        pad: The id that fills a batch's shorter rows, on the right.
        start: The id that the decoder reads before a target.
        end: The id that follows every source, and that the decoder writes after a target.

    Example:
        >>> words = model.vocabulary
        >>> source = torch.tensor([[*words.encode("A dog runs."), words.end]])
        >>> target = torch.tensor([[words.start, *words.encode("Ein Hund")]])
        >>> logits = model.network(source, target)
        >>> words.decode([logits[0, -1].argmax()])  # The likeliest next piece.
    """

    pad = tokens.PAD
    start = tokens.START
    end = tokens.END

    def __init__(self, inner: vocabulary.Vocabulary) -> None:
        self._inner = inner

    def __len__(self) -> int:
        return len(self._inner)

    @property
    def pieces(self) -> list[str]:
        """The piece for each id. `▁` stands for the space before a word."""
        return list(self._inner.pieces)

    def encode(self, text: str) -> list[int]:
        """The ids of the text's pieces, without `start` or `end`.

        Raises:
            HeedfulError: If `text` is not a string, or holds a lone surrogate.
        """
        return self._inner.encode(checked_text("text", text))

    def decode(self, ids: Iterable[SupportsIndex]) -> str:
        """The text that a list, an array or a tensor of ids spells. `pad`, `start` and `end` spell nothing.

        Raises:
            HeedfulError: If `ids` is not one row of whole numbers from 0 to `len(self) - 1`.
        """
        try:
            numbers = list(map(operator.index, ids))
        except TypeError:
            raise HeedfulError(f"ids must be one row of whole numbers, not {reprlib.repr(ids)}.") from None
        for number in numbers:
            if not 0 <= number < len(self):
                raise HeedfulError(f"There is no id {number}. This vocabulary's go from 0 to {len(self) - 1}.")
        return self._inner.decode(numbers)

    def __repr__(self) -> str:
        return f"Vocabulary({len(self):,} pieces)"
