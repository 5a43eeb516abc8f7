"""The limits on a corpus, checked in a first reading that keeps nothing, so that refusing needs no memory."""

from collections.abc import Callable
from pathlib import Path

from heedful.data.lines import check_size, open_binary, read_chunks, stream_line_groups
from heedful.errors import HeedfulError

MAX_PAIRS = 10_000_000
MAX_COLUMNS = 16_384  # As many as a spreadsheet has.


def check_count(pairs: int, name: str) -> None:
    """Refuse more than MAX_PAIRS."""
    if pairs > MAX_PAIRS:
        raise HeedfulError(f"{name} holds more than the limit of 10 million pairs. Use a part of it.")


def check_width(columns: int, place: str) -> None:
    """Refuse more than MAX_COLUMNS columns in a table, or keys in JSON objects."""
    if columns > MAX_COLUMNS:
        raise HeedfulError(f"{place}: there are more than the limit of {MAX_COLUMNS:,} columns. Keep the two of text.")


def count_filled(lines: list[str]) -> int:
    """How many of the lines are not empty."""
    return len(lines) - lines.count("")


def survey_lines(path: Path, encoding: str | None, count: Callable[[list[str]], int], headers: int = 0) -> int:
    """Refuse a text file that is over a limit. `count` says how many pairs some lines hold; this returns its sum."""
    if not path.is_file():
        return 0  # A pipe can be read only once. The same limits are met later, as it is read.
    check_size(path.stat().st_size, str(path))
    pairs = 0
    with open_binary(path) as stream:
        for lines in stream_line_groups(stream, str(path), encoding):
            pairs += count(lines)
            check_count(pairs - headers, str(path))
    return pairs


def survey_markup(path: Path, *end_tags: bytes) -> None:
    """Refuse an XML file that is over a limit, without parsing it. Each of the end tags closes a pair."""
    check_size(path.stat().st_size, str(path))
    pairs = 0
    with open_binary(path) as stream:
        for chunk in read_chunks(stream, str(path)):
            pairs += sum(map(chunk.count, end_tags))
            check_count(pairs, str(path))
