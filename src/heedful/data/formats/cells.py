"""Lines to rows of cells: CSV by its usual quoting, and TSV so that no quotation mark can swallow a row."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress

from heedful.data.lines import MAX_LINE_BYTES
from heedful.errors import HeedfulError

Cells = tuple[int, list[str]]  # The line at which a row starts, and its cells.

_QUOTED = re.compile(r'"(?:[^"]|"")*+"')
_OPEN_QUOTED = re.compile(r'"(?:[^"]|"")*+')
_MOST_LINES_IN_A_TSV_ROW = 50
_HIDDEN_CR = "\udc0d"  # The csv module would end a row at a lone CR. No decoded text holds a surrogate.


def split_rows(lines: Iterable[str], delimiter: str, sample: Sequence[str], name: str) -> Iterator[Cells]:
    """The rows that hold anything, without spaces around their cells. `sample` is the first of the lines."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_BYTES))
    rows = _tsv_rows(lines, sample) if delimiter == "\t" else _csv_rows(lines, delimiter, name)
    for number, padded in rows:
        cells = [cell.strip(" ") for cell in padded]
        if any(cells):
            yield number, cells


def usual_width(widths: Iterable[int]) -> int:
    """The commonest number of cells, two at least; in a tie, the smallest."""
    counts = Counter(width for width in widths if width > 1)
    return max(sorted(counts), key=counts.__getitem__, default=2)


def _csv_rows(lines: Iterable[str], delimiter: str, name: str) -> Iterator[Cells]:
    ended = (line.replace("\r", _HIDDEN_CR) + "\n" for line in lines)
    reader = csv.reader(ended, delimiter=delimiter, skipinitialspace=True, strict=True)
    start = 1
    try:
        for cells in reader:
            yield start, [cell.replace(_HIDDEN_CR, "\r") for cell in cells]
            start = reader.line_num + 1
    except csv.Error as error:
        how = "within the limit of 1 MiB" if "limit" in str(error) else "at its end"
        raise HeedfulError(
            f"{name}, line {start:,}: a cell opens with a quotation mark that is not closed {how}. "
            'Put the whole cell in quotation marks and double those inside it (""), or save the file as TSV.'
        ) from None


def _tsv_rows(lines: Iterable[str], sample: Sequence[str]) -> Iterator[Cells]:
    """Lines are joined only if together they have the tabs of one row, so two pairs never become one."""
    width = usual_width(line.count("\t") + 1 for line in sample)
    all_quoted = _quotes_every_cell(sample)
    held: list[str] = []  # Lines that may turn out to be one row, with a line break in a quoted cell.
    number = 0

    def one_row_each(end: int) -> Iterator[Cells]:
        """Give up on joining the held lines, the last of which comes before line `end`."""
        rows = [_split_at_tabs(line, width, all_quoted) for line in held]
        yield from enumerate(rows, start=end - len(held))
        held.clear()

    for number, line in enumerate(lines, 1):
        if held and not _may_be_one_row([*held, line], width):
            yield from one_row_each(number)
        if not held and not _ends_inside_quotes(line):
            yield number, _split_at_tabs(line, width, all_quoted)
            continue
        held.append(line)
        if cells := _as_quoted_row("\n".join(held), width):
            yield number + 1 - len(held), cells
            held.clear()
    yield from one_row_each(number + 1)


def _ends_inside_quotes(line: str) -> bool:
    return '"' in line and bool(_OPEN_QUOTED.fullmatch(line.rpartition("\t")[2]))


def _may_be_one_row(lines: Sequence[str], width: int) -> bool:
    tabs = sum(line.count("\t") for line in lines)
    return len(lines) <= _MOST_LINES_IN_A_TSV_ROW and tabs < width


def _split_at_tabs(line: str, width: int, all_quoted: bool) -> list[str]:
    """The cells of one line. A tab inside quotation marks is text only if the row would be too wide otherwise."""
    cells = line.split("\t")
    if '"' not in line:
        return cells
    if len(cells) > width and (quoted := _as_quoted_row(line, width)):
        return quoted
    return [cell[1:-1].replace('""', '"') if _was_quoted(cell, all_quoted) else cell for cell in cells]


def _was_quoted(cell: str, all_quoted: bool) -> bool:
    # "Stop!" is speech and keeps its marks. "Say ""stop""." was quoted by a spreadsheet, which had a reason to.
    return (all_quoted or '""' in cell or "\r" in cell) and bool(_QUOTED.fullmatch(cell))


def _as_quoted_row(text: str, width: int) -> list[str] | None:
    """The cells by the rules of CSV, if those give a row of the table's width."""
    with suppress(csv.Error):
        cells = next(csv.reader([text], delimiter="\t", strict=True))
        return cells if len(cells) == width else None
    return None


def _quotes_every_cell(sample: Sequence[str]) -> bool:
    """Whether the program that wrote the file put all text in quotation marks, which then are not part of it."""
    whole_rows = (line for line in sample if "\t" in line and line.count('"') % 2 == 0)
    cells = [cell for line in whole_rows for cell in line.split("\t") if any(map(str.isalpha, cell))]
    return bool(cells) and all(map(_QUOTED.fullmatch, cells))
