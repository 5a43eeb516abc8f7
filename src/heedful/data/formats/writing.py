"""Pairs to a CSV, TSV or JSON Lines file that the readers give back as the same pairs."""

import csv
import json
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from heedful.data.corpus import Corpus
from heedful.data.formats.columns import named_columns
from heedful.data.formats.formulas import GUARDED_COLUMN, guarded, looks_like_formula
from heedful.data.formats.tables import read_table
from heedful.data.languages import Pair, as_pair
from heedful.errors import HeedfulError

WRITTEN_SUFFIXES = (".csv", ".tsv", ".jsonl")
# JSON allows these as they are, but many programs would end a line at them.
_LINE_SEPARATORS = {code: f"\\u{code:04x}" for code in (0x85, 0x2028, 0x2029)}


def json_line(value: object) -> str:
    """JSON that every program takes for one line, with its letters unescaped."""
    return json.dumps(value, ensure_ascii=False).translate(_LINE_SEPARATORS)


def column_names(pair: Pair) -> tuple[str, str]:
    """The plainest header that keeps its direction when read without --pair: 'en, de' or 'source_de, target_en'."""
    for names in pair, (f"source_{pair[0]}", f"target_{pair[1]}"):
        with suppress(HeedfulError):
            columns = named_columns([*names, GUARDED_COLUMN], None, Path())
            if columns and columns.source == 0 and columns.pair == as_pair(*pair):
                return names
    return "source", "target"


def write_rows(path: Path, suffix: str, names: Sequence[str], rows: Sequence[Sequence[str | int]]) -> None:
    """Write named columns in the format of `suffix`, which is one of WRITTEN_SUFFIXES."""
    if suffix == ".jsonl":
        with path.open("w", encoding="utf-8", newline="\n") as file:
            file.writelines(json_line(dict(zip(names, row, strict=True))) + "\n" for row in rows)
        return
    cells: Iterable[Sequence[str]] = ([str(cell) for cell in row] for row in rows)
    header = list(names)
    if any(looks_like_formula(str(cell)) for row in rows for cell in row):
        cells = (guarded(names, row) for row in cells)
        header.append(GUARDED_COLUMN)
    is_csv = suffix == ".csv"
    # Excel takes a CSV file for UTF-8 only by its byte order mark. Some spreadsheets also split at semicolons, which
    # would start a new cell, and perhaps a formula, in the middle of a sentence that is not quoted.
    with path.open("w", encoding="utf-8-sig" if is_csv else "utf-8", newline="") as file:
        writer = csv.writer(file, quoting=csv.QUOTE_ALL) if is_csv else csv.writer(file, delimiter="\t")
        writer.writerow(header)
        writer.writerows(cells)


def first_change(path: Path, corpus: Corpus) -> int | None:
    """The index of the first pair that a table does not give back as it was written, if there is one.

    Tables cannot hold everything: a row that repeats the header is skipped, for instance. Spaces around a sentence
    are lost too, but no model would see them.
    """
    try:
        again = read_table(path, corpus.pair, None)
    except HeedfulError:
        return 0
    for index, (source, target) in enumerate(zip(corpus.sources, corpus.targets, strict=True)):
        if index == len(again) or not (_same(again.sources[index], source) and _same(again.targets[index], target)):
            return index
    return None if len(again) == len(corpus) else 0


def _same(text: str, other: str) -> bool:
    return text.strip(" ") == other.strip(" ")
