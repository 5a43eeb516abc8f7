"""Tables and JSON in which each row names its own languages, in columns such as `source_lang` and `target_lang`."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from heedful.data.corpus import Corpus
from heedful.data.formats.columns import Columns
from heedful.data.formats.contents import Rows, filled_cells, holds_languages
from heedful.data.formats.entries import Entry, collect, collect_by_languages
from heedful.data.languages import Pair, language_of
from heedful.errors import HeedfulError

# A column's name is compared in lower case, without spaces and punctuation.
_LANGUAGE = "(lang|language|locale|sprache)(code|id|tag)?"
_SOURCE = "(source|src|sl|from|input|text|quell|ausgangs|1)"
_TARGET = "(target|tgt|trg|tl|to|output|translation|ziel|2)"
_NAMES_THE_SOURCES = re.compile(f"{_SOURCE}{_LANGUAGE}|{_LANGUAGE}{_SOURCE}")
_NAMES_THE_TARGETS = re.compile(f"{_TARGET}{_LANGUAGE}|{_LANGUAGE}{_TARGET}")
_NAMES_BOTH = re.compile(f"({_LANGUAGE})?(pair|direction)|lp")
_CODE = re.compile(r"[A-Za-z]{2,3}([-_]\w{2,4}){0,2}")
_TWO_CODES = re.compile(r"([A-Za-z]{2,3}(?:_\w{2,4})?)-([A-Za-z]{2,3}(?:_\w{2,4})?)")


@dataclass(frozen=True)
class LanguageColumns:
    """The columns that name a row's languages. `both` holds the two at once, as in 'en-de'."""

    source: int | None = None
    target: int | None = None
    both: int | None = None

    def indices(self) -> list[int]:
        """The columns that are there."""
        return [index for index in (self.source, self.target, self.both) if index is not None]


def find_language_columns(names: Sequence[str], rows: Rows, columns: Columns, path: Path) -> LanguageColumns | None:
    """The columns that a header gives to each row's languages. None if the text's own columns name both."""
    if all(columns.declared):
        return None
    others = {index: re.sub(r"[\W_]", "", name.lower()) for index, name in enumerate(names)}
    del others[columns.source], others[columns.target]
    source = _find_side(others, rows, _NAMES_THE_SOURCES, _SOURCE)
    target = _find_side(others, rows, _NAMES_THE_TARGETS, _TARGET)
    if source is not None or target is not None:
        return LanguageColumns(source, target)
    for index, name in others.items():
        if _NAMES_BOTH.fullmatch(name) and _all_match(_TWO_CODES, filled_cells(rows, index)):
            return LanguageColumns(both=index)
        if re.fullmatch(_LANGUAGE, name) and holds_languages(filled_cells(rows, index)):
            return _for_the_unnamed_side(index, names[index], rows, columns, path)
    return None


def guess_language_columns(rows: Rows, width: int) -> LanguageColumns | None:
    """With no header: exactly two columns of language codes, which go with the two columns of text in order."""
    found = [index for index in range(width) if holds_languages(filled_cells(rows, index))] if width > 3 else []
    return LanguageColumns(*found) if len(found) == 2 else None


def collect_rows(
    rows: Iterable[tuple[int, Mapping[int, str]]],
    columns: Columns,
    languages: LanguageColumns | None,
    pair: Pair | None,
    path: Path,
) -> Corpus:
    """The corpus in numbered rows, each of which has a cell in every one of these columns."""
    if languages is None:
        entries = (Entry(line, cells[columns.source], cells[columns.target]) for line, cells in rows)
        return collect(str(path), columns.pair, entries)
    return collect_by_languages(path, pair, (_entry(line, cells, columns, languages) for line, cells in rows))


def _entry(line: int, cells: Mapping[int, str], columns: Columns, languages: LanguageColumns) -> Entry:
    """The row in the direction in which the file has it."""
    entry = Entry(line, cells[columns.source], cells[columns.target])
    source, target = _declared_as_written(columns)
    if languages.both is not None:
        source, _, target = cells[languages.both].partition("-")
    if languages.source is not None:
        source = cells[languages.source]
    if languages.target is not None:
        target = cells[languages.target]
    as_written = entry.turned() if columns.is_turned else entry
    return as_written._replace(languages=(source, target))


def _declared_as_written(columns: Columns) -> Pair:
    """The languages that the header gives to the file's own source and target."""
    return columns.declared[::-1] if columns.is_turned else columns.declared


def _find_side(names: dict[int, str], rows: Rows, full_name: re.Pattern[str], role: str) -> int | None:
    """Under a name such as 'src_lang', any code will do. Under a mere 'from', the languages must be known ones."""
    for index, name in names.items():
        if full_name.fullmatch(name) and _all_match(_CODE, filled_cells(rows, index)):
            return index
        if (full_name.fullmatch(name) or re.fullmatch(role, name)) and holds_languages(filled_cells(rows, index)):
            return index
    return None


def _all_match(pattern: re.Pattern[str], cells: Sequence[str]) -> bool:
    return bool(cells) and all(map(pattern.fullmatch, cells))


def _for_the_unnamed_side(index: int, name: str, rows: Rows, columns: Columns, path: Path) -> LanguageColumns | None:
    """A column called only 'language' is that of the side whose own name does not say, if there is just one."""
    source, target = _declared_as_written(columns)
    found = sorted(set(map(language_of, filled_cells(rows, index))))
    if len(found) == 1 and (found[0] in (language_of(source), language_of(target)) or not (source or target)):
        return None
    if source or target:
        return LanguageColumns(target=index) if source else LanguageColumns(source=index)
    raise HeedfulError(
        f"{path}: the column '{name}' has several languages ({', '.join(found[:10])}) but does not say of which side. "
        "Rename it source_lang or target_lang, and choose the languages with --pair."
    )
