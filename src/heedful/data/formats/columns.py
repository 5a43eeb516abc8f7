"""Which two columns of a table, or keys of a JSON object, hold the text."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from heedful.data.formats.direction import UNKNOWN, default_pair, orient
from heedful.data.languages import (
    DEFAULT_PAIR,
    Pair,
    answers_to,
    find_pair,
    is_language,
    is_same_label,
    language_of,
    wrong_languages,
)

# In order of preference.
_SOURCE_NAMES = ("source", "src", "original", "quelle", "ausgangstext", "input", "front", "text", "sentence")
_TARGET_NAMES = ("target", "tgt", "trg", "translation", "translated", "ziel", "zieltext", "übersetzung", "output",
                 "back")  # fmt: skip
_FILLER = re.compile(r"(?<![^\W_])(text|sentence|segment|string|phrase|word|term)s?(?![^\W_])", re.IGNORECASE)
_ROLE = re.compile(r"(?<![^\W_])(source|src|original|target|tgt|trg|translation)(?![^\W_])", re.IGNORECASE)
_ROW_NUMBERS = ("id", "no")  # These are also the codes of Indonesian and Norwegian.
_NOT_A_SENTENCE = re.compile(r"[\W\d_]*|(?=\S*(\d|\w[._/:]\w))[!-~]+|[\d:. /T-]+( ?[AP]M)?|CC[- ]?(BY|0).*")


@dataclass(frozen=True)
class Columns:
    source: int
    target: int
    pair: Pair


def in_order(first: int, second: int, declared: Pair, pair: Pair | None, path: Path) -> Columns:
    pair, turned = orient(declared, pair, path)
    return Columns(second, first, pair) if turned else Columns(first, second, pair)


def named_columns(names: Sequence[str], pair: Pair | None, path: Path) -> Columns | None:
    """The columns that a header names, by language or else as source and target. None if it is no header."""
    languages = _languages(names, pair)
    labels = list(languages.values())
    if _are_several(labels):
        chosen = pair or default_pair(labels, str(path))
        if found := find_pair(labels, chosen, str(path)):
            return Columns(list(languages)[found[0]], list(languages)[found[1]], chosen)
        raise wrong_languages(str(path), labels, chosen)
    source, target = _find_role(names, _SOURCE_NAMES), _find_role(names, _TARGET_NAMES)
    if source is not None and target is not None:
        return in_order(source, target, UNKNOWN, pair, path)
    if len(languages) == 1:
        [(index, label)] = languages.items()
        return _beside_one_language(names, index, label, source if target is None else target, pair, path)
    return None


def names_the_pair(names: Sequence[str], pair: Pair | None) -> bool:
    """Whether a row is surely a header. In a list of words, 'it' beside 'es' is not."""
    labels = _languages(names, pair).values()
    if all(any(answers_to(label, language) for label in labels) for language in pair or DEFAULT_PAIR):
        return True
    if "en" in map(language_of, labels) and _are_several(list(labels)):
        return True
    return _find_role(names, _SOURCE_NAMES[:3]) is not None and _find_role(names, _TARGET_NAMES[:4]) is not None


def text_columns(rows: Sequence[Sequence[str]], width: int) -> list[int]:
    """The columns of a table with no header that hold sentences, not ids, dates, tags or attributions."""
    if width == 2:
        return [0, 1]
    cells = [[row[index] for row in rows if index < len(row) and row[index]] for index in range(width)]
    texts = [index for index in range(width) if _holds_text(cells[index])]
    return texts[:2] + [index for index in texts[2:] if not _holds_notes(cells[index], len(rows))]


def _holds_notes(cells: Sequence[str], rows: int) -> bool:
    """A third language fills every row with something new. Notes are few, or follow a pattern."""
    patterns = {re.sub(r"\d+", "", cell)[:12] for cell in cells}
    return 2 * len(patterns) <= rows


def _holds_text(cells: Sequence[str]) -> bool:
    sentences = sum(not _NOT_A_SENTENCE.fullmatch(cell[:200]) for cell in cells)
    repeats_itself = len(cells) > 1 and len(set(cells)) <= max(1, len(cells) // 10)
    return 2 * sentences > len(cells) and not repeats_itself


def _languages(names: Sequence[str], pair: Pair | None) -> dict[int, str]:
    """The language that each column names, as in 'DE', 'en_text' or 'Source (en-US)'."""
    languages = {}
    for index, name in enumerate(names):
        bare = re.sub(r"^[\s_(\[:-]+|[\s_:*\]-]+$", "", _ROLE.sub("", _FILLER.sub("", name[:80])))
        bare = bare if "(" in bare else bare.removesuffix(")")
        if any(is_same_label(name[:80], language) for language in pair or ()) and not name.endswith("."):
            languages[index] = name
        elif is_language(bare) and (bare.lower() not in _ROW_NUMBERS or (index, len(names)) == (1, 2)):
            languages[index] = bare
    return languages


def _are_several(labels: Sequence[str]) -> bool:
    """'English' beside 'Englisch' is a word and its translation, but 'en-US' beside 'en-GB' is a header."""
    return any(not is_same_label(label, labels[0]) for label in labels)


def _find_role(names: Sequence[str], choices: Sequence[str]) -> int | None:
    bare = [(_FILLER.sub("", name[:80]).strip(" _-:") or name).lower() for name in names]
    return next((bare.index(choice) for choice in choices if choice in bare), None)


def _beside_one_language(
    names: Sequence[str], index: int, label: str, other: int | None, pair: Pair | None, path: Path
) -> Columns | None:
    """'English, Translation' is a header. So is 'English, Notes', but it lacks the other side."""
    if other is None:
        expected = any(answers_to(label, language) for language in pair or DEFAULT_PAIR)
        if expected and all(len(name.split()) < 3 for name in names):
            raise wrong_languages(str(path), names, pair or DEFAULT_PAIR)
        return None
    if other > index or language_of(label) == "en":
        return in_order(index, other, (label, ""), pair, path)
    return in_order(other, index, ("", label), pair, path)
