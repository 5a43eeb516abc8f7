"""What a column holds, judged from its first cells: sentences, or only something about them."""

import re
from collections.abc import Sequence

from heedful.data.languages import is_language

Rows = Sequence[Sequence[str]]

_NO_LETTERS = r"[\W\d_]*"
_IDENTIFIER = r"(?=\S*(\d|\w[._/:]\w))[!-~]+"  # Such as s17, menu.open or an address.
_DATE = r"[\d:. /T-]+( ?[AP]M)?"
_LICENCE = r"CC[- ]?(BY|0).*"
_NOT_A_SENTENCE = re.compile("|".join([_NO_LETTERS, _IDENTIFIER, _DATE, _LICENCE]))
_ENOUGH_OF_A_CELL = 200
_SENTENCE_ENDS = tuple(".!?…。！？।؟\"”“»'")


def filled_cells(rows: Rows, index: int) -> list[str]:
    """The cells of one column that are not empty."""
    return [row[index] for row in rows if index < len(row) and row[index]]


def text_columns(rows: Rows, width: int, without: Sequence[int]) -> list[int]:
    """The columns of a table with no header that hold sentences, not ids, dates, tags or attributions."""
    if width == 2:
        return [0, 1]
    texts = [index for index in range(width) if index not in without and holds_text(filled_cells(rows, index))]
    further = [index for index in texts[2:] if not _holds_notes(filled_cells(rows, index), len(rows))]
    return texts[:2] + further


def holds_text(cells: Sequence[str]) -> bool:
    """Whether most cells are words or sentences, and not the same few again and again."""
    sentences = sum(not _NOT_A_SENTENCE.fullmatch(cell[:_ENOUGH_OF_A_CELL]) for cell in cells)
    repeats_itself = len(cells) > 1 and len(set(cells)) <= max(1, len(cells) // 10)
    return 2 * sentences > len(cells) and not repeats_itself


def holds_languages(cells: Sequence[str]) -> bool:
    """Whether most cells are codes or names of languages. Beside 'yes', 'no' is not Norwegian."""
    if any(cell.lower() == "yes" for cell in cells):
        return False
    return 2 * sum(is_language(cell[:_ENOUGH_OF_A_CELL]) for cell in cells) > len(cells)


def holds_provenance(cells: Sequence[str], translations: Sequence[str], rivals: Sequence[Sequence[str]]) -> bool:
    """Whether a column says where each row came from, rather than what its translation is a translation of.

    The names of corpora and sites do not end like sentences. Either they repeat, or they are addresses, or they are
    less like their translations than is one of the `rivals` for the source's place.
    """
    if not cells or _are_sentences(cells):
        return False
    if 4 * len(set(cells)) <= len(cells):
        return True
    if _are_addresses(cells) and not _are_addresses(translations):
        return True
    if _are_sentences(translations):
        return _are_single_words(cells) or any(map(_are_sentences, rivals))
    return _are_single_words(cells) and _are_phrases(translations) and any(map(_are_phrases, rivals))


def holds_tags(cells: Sequence[str]) -> bool:
    """Whether a column has the same few single words again and again, as 'web, web, news, web' does."""
    return _are_single_words(cells) and 2 * len(set(cells)) <= len(cells)


def _are_sentences(cells: Sequence[str]) -> bool:
    """Whether most cells end as sentences do."""
    return 2 * sum(cell.endswith(_SENTENCE_ENDS) for cell in cells) > len(cells)


def _are_phrases(cells: Sequence[str]) -> bool:
    """Whether most cells have several words but are no sentences, like the labels in a program."""
    return 2 * sum(" " in cell for cell in cells) > len(cells) and not _are_sentences(cells)


def _are_addresses(cells: Sequence[str]) -> bool:
    return 2 * sum(cell.startswith(("http://", "https://", "www.")) for cell in cells) > len(cells)


def _are_single_words(cells: Sequence[str]) -> bool:
    return all(cell.isascii() and " " not in cell for cell in cells)


def _holds_notes(cells: Sequence[str], rows: int) -> bool:
    """A third language fills every row with something new. Notes are few, or follow a pattern."""
    patterns = {re.sub(r"\d+", "", cell)[:12] for cell in cells}
    return 2 * len(patterns) <= rows
