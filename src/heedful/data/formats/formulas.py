"""Text that a spreadsheet would run as a formula: how a table keeps it as text, and how it is read back.

The usual guard is an apostrophe before the cell. A sentence may begin with one of its own, as in "'+' means plus.",
so a table with guarded cells has one more column, which names them. Only those lose their apostrophe when read.
"""

from collections.abc import Sequence

GUARDED_COLUMN = "apostrophe added to"
_FORMULA_STARTS = tuple("=+-@＝＋－＠")


def looks_like_formula(text: str) -> bool:
    """Some spreadsheets skip white space before they look at the first character."""
    return text.startswith(("\t", "\r", "\n")) or text.lstrip().startswith(_FORMULA_STARTS)


def guarded(names: Sequence[str], cells: Sequence[str]) -> list[str]:
    """A row's cells with their guards, and then its cell of GUARDED_COLUMN."""
    needing = [name for name, cell in zip(names, cells, strict=True) if looks_like_formula(cell)]
    safe = ["'" + cell if name in needing else cell for name, cell in zip(names, cells, strict=True)]
    return [*safe, " ".join(needing)]


def unguarded(names: Sequence[str], cells: Sequence[str]) -> list[str]:
    """The cells as they were. The last of the `names` is GUARDED_COLUMN."""
    needing = set(cells[len(names) - 1].split()) if len(cells) >= len(names) else set()
    return [cell.removeprefix("'") if name in needing else cell for name, cell in zip(names, cells, strict=False)]
