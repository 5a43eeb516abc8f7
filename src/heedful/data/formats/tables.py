"""TSV and CSV, as spreadsheets and people save them."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

from heedful.data.corpus import Corpus, Row, collect
from heedful.data.formats.cells import Cells, split_rows, usual_width
from heedful.data.formats.columns import Columns, in_order, named_columns, names_the_pair, text_columns
from heedful.data.formats.direction import UNKNOWN
from heedful.data.languages import DEFAULT_PAIR, Pair
from heedful.data.limits import check_count, count_filled, survey_lines
from heedful.data.lines import MAX_LINE_BYTES, read_lines, uncompressed
from heedful.errors import HeedfulError

_DELIMITERS = "\t;|,"  # The rarer a mark is in sentences, the sooner it is believed.
_SAMPLE_LINES, _MOST_TITLE_ROWS = 100, 12


@dataclass(frozen=True)
class _Layout:
    columns: Columns
    width: int
    header: Cells | None = None


def read_table(path: Path, pair: Pair | None, encoding: str | None) -> Corpus:
    filled_lines = survey_lines(path, encoding, count_filled, headers=_MOST_TITLE_ROWS)
    lines = read_lines(path, encoding)
    sample = _take_sample(lines)
    if declared := re.fullmatch(r'"?sep=(.)"?[\t;|,]*', sample[0] if sample else "", re.IGNORECASE):
        sample[0] = ""
    delimiter = declared[1] if declared else _find_delimiter(sample, pair, path)
    rows = split_rows(chain(sample, lines), delimiter, sample, str(path))
    first_rows = list(islice(rows, _SAMPLE_LINES))
    layout = _find_header(first_rows, pair, path) or _guess_layout(first_rows, pair, path)
    check_count(filled_lines - (layout.header[0] if layout.header else 0), str(path))
    return collect(str(path), layout.columns.pair, _pairs(chain(first_rows, rows), layout, delimiter, path))


def _take_sample(lines: Iterator[str]) -> list[str]:
    sample, filled, size = [], 0, 0
    for line in lines:
        sample.append(line)
        filled, size = filled + bool(line.strip()), size + len(line)
        if filled == _SAMPLE_LINES or size > MAX_LINE_BYTES:
            break
    return sample


def _find_delimiter(sample: Sequence[str], pair: Pair | None, path: Path) -> str:
    """The one that shows a header, or else the one that gives most rows the same number of cells."""
    tables = {delimiter: _rows_until_a_fault(sample, delimiter) for delimiter in _DELIMITERS}
    for delimiter, rows in tables.items():
        if any(names_the_pair(cells, pair) for _, cells in rows[:_MOST_TITLE_ROWS]):
            return delimiter
    regular = {delimiter: _count_regular(rows) for delimiter, rows in tables.items()}
    best = max(_DELIMITERS, key=regular.__getitem__)
    if uncompressed(path).suffix.lower() == ".csv":
        return best if regular[best] else ","
    # Plain text has commas too, but not as many on every line, nor without a space after them.
    is_table = regular[best] == len(tables["\t"]) and not all(f"{best} " in line for line in sample if line)
    return best if is_table and not regular["\t"] else "\t"


def _rows_until_a_fault(sample: Sequence[str], delimiter: str) -> list[Cells]:
    rows: list[Cells] = []
    with suppress(HeedfulError):  # The sample may end inside a cell. A real fault is met again, and reported then.
        rows.extend(split_rows(sample, delimiter, sample, ""))
    return rows


def _count_regular(rows: Sequence[Cells]) -> int:
    widths = [len(cells) for _, cells in rows]
    return widths.count(usual_width(widths))


def _find_header(rows: Sequence[Cells], pair: Pair | None, path: Path) -> _Layout | None:
    """The header is the first row with two cells filled, unless a row soon after it leaves no doubt."""
    candidates = [row for row in rows[:_MOST_TITLE_ROWS] if sum(map(bool, row[1])) > 1]
    sure = [row for row in candidates if names_the_pair(row[1], pair)]
    for number, names in (sure or candidates)[:1]:
        columns = named_columns(names, pair, path)
        below = next((cells for later, cells in rows if later > number and cells != names), [])
        if columns and not _repeats(below, names, columns):
            return _Layout(columns, len(names), (number, names))
    return None


def _repeats(row: Sequence[str], names: Sequence[str], columns: Columns) -> bool:
    """Rows such as 'en, de, Yes, Ja' all begin with what looks like a header."""
    return len(row) == len(names) and all(row[at] == names[at] for at in (columns.source, columns.target))


def _guess_layout(rows: Sequence[Cells], pair: Pair | None, path: Path) -> _Layout:
    if rows and all(len(cells) == 1 for _, cells in rows):
        raise HeedfulError(
            f"{path}, line {rows[0][0]:,}: there is only one column. Separate each source from its target with a tab, "
            "or give the prefix of two files, as in data/train for data/train.en and data/train.de."
        )
    width = usual_width(len(cells) for _, cells in rows)
    header = next((row for row in rows if sum(map(bool, row[1])) > 1), None)
    if header and not _numbers_the_columns(header[1]):
        header = None
    texts = text_columns([cells for number, cells in rows if not header or number > header[0]], width)
    if len(texts) != 2:
        raise HeedfulError(
            f"{path}, line {rows[0][0]:,}: there are {width} columns, and no header says which two to read. "
            f"Put '{(pair or DEFAULT_PAIR)[0]}' above the sources and '{(pair or DEFAULT_PAIR)[1]}' above the targets."
        )
    return _Layout(in_order(texts[0], texts[1], UNKNOWN, pair, path), width, header)


def _numbers_the_columns(cells: Sequence[str]) -> bool:
    """'1', '2' or 'Column1', 'Column2': what tools write when the columns have no names."""
    names = [cell for cell in cells if cell]
    stem = names[0][:-1]
    return any(names == [f"{stem}{start + index}" for index in range(len(names))] for start in (0, 1))


def _pairs(rows: Iterable[Cells], layout: _Layout, delimiter: str, path: Path) -> Iterator[Row]:
    header_line, header = layout.header or (0, None)
    source, target, width = layout.columns.source, layout.columns.target, layout.width
    for number, cells in rows:
        if number <= header_line or cells == header:  # Files that were joined repeat their header.
            continue
        if len(cells) != width:
            if any(cells[width:]):
                mend = "Remove the stray tab" if delimiter == "\t" else f"Quote each cell that holds '{delimiter}'"
                raise HeedfulError(
                    f"{path}, line {number:,}: this row has {len(cells)} cells but the table has {width} columns. "
                    f"{mend}, or give every column a name in a header."
                )
            cells += [""] * (width - len(cells))
        yield number, cells[source], cells[target]
