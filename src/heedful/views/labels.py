"""What the rows and columns of an attention map are called, as pieces and as words."""

import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from heedful.attention.maps import KINDS, NO_WORD, AttentionMaps, Kind

Roles = Mapping[Kind, list[list[str]]]  # [layer][head] -> what the head was measured to do.

SIGNATURE = "Made by Heedful"  # In every file that we write, so that we replace only our own.
END = "</s>"
CONTINUES = "·"  # Before a piece that is not the first of its word.

TITLES: dict[Kind, str] = {
    "encoder": "Encoder self-attention",
    "decoder": "Masked decoder self-attention",
    "cross": "Cross-attention",
}


@dataclass(frozen=True)
class Side:
    """One axis of a map. Word i is made of the pieces `members[i]`; a start or end mark is a word by itself."""

    pieces: list[str]
    words: list[str]
    members: list[list[int]]

    def labels(self, by_word: bool) -> list[str]:
        return self.words if by_word else self.pieces

    def membership(self) -> NDArray[np.bool_]:
        """[word, piece]"""
        return np.array([np.isin(range(len(self.pieces)), members) for members in self.members])


def sides(maps: AttentionMaps) -> dict[str, Side]:
    """The source, and the decoder's steps named twice: by the token that each reads, and by the one it writes."""
    return {
        "source": _side(maps.source_tokens, maps.source_word_of, maps.source_words),
        "read": _side(maps.target_tokens, maps.target_word_of, maps.target_words),
        "written": _side([*maps.target_tokens[1:], END], [*maps.target_word_of[1:], NO_WORD], maps.target_words),
    }


# The sides of each kind's queries and keys. A step consults the source to write its next token, so that names it.
AXES: dict[Kind, tuple[str, str]] = {
    "encoder": ("source", "source"),
    "decoder": ("read", "read"),
    "cross": ("written", "source"),
}


def kinds_of(maps: AttentionMaps) -> list[Kind]:
    """The kinds of attention that the model has."""
    return [kind for kind in KINDS if maps.weights(kind).size]


def role_of(roles: Roles | None, kind: Kind, layer: int, head: int) -> str:
    return roles[kind][layer][head] if roles and roles.get(kind) else ""


def visible(text: str) -> str:
    """Spell out control characters, which no font draws and which an SVG file may not hold."""
    unwritable = ("Cc", "Cs", "Zl", "Zp")
    return "".join(ascii(c)[1:-1] if unicodedata.category(c) in unwritable or c in "\ufffe\uffff" else c for c in text)


def _side(tokens: Sequence[str], word_of: Sequence[int], words: Sequence[str]) -> Side:
    members: list[list[int]] = []
    for index, word in enumerate(word_of):
        if index and word != NO_WORD and word == word_of[index - 1]:
            members[-1].append(index)
        else:
            members.append([index])
    starts = {group[0] for group in members}
    pieces = [
        ("" if index in starts else CONTINUES) + visible(text.replace("▁", " ").strip(" ") or "␣")
        for index, text in enumerate(tokens)
    ]
    names = [pieces[first] if word_of[first] == NO_WORD else visible(words[word_of[first]]) for first, *_ in members]
    return Side(pieces, names, members)
