"""The picture of the sinusoidal positions (section 3.5)."""

import numpy as np
from matplotlib import colormaps
from numpy.typing import NDArray

from heedful.views.sheet import MARGIN, MUTED, Sheet

HEIGHT = 190.0
TOP = MARGIN + 42


def positions_picture(table: NDArray[np.float32]) -> Sheet:
    """The table, [position, d_model], and how alike its rows are."""
    sheet = Sheet()
    sheet.write(MARGIN, MARGIN + 12, "Sinusoidal positions", 13, bold=True)
    unit = table / np.linalg.norm(table, axis=1, keepdims=True)
    left, wide = MARGIN + 36, 1.7 * HEIGHT
    _panel(sheet, left, wide, table, "dimension", "What is added to the word at each position")
    left += wide + 56
    _panel(sheet, left, HEIGHT, unit @ unit.T, "position", "Cosine between two positions")
    left += HEIGHT + 14
    sheet.image(left, TOP, 7, HEIGHT, _shade(np.linspace(1, -1, 128, dtype=np.float32)[:, None]))
    for label, share in (("1", 0), ("0", 0.5), ("−1", 1)):
        sheet.write(left + 10, TOP + share * HEIGHT + 2.6, label, 8, MUTED)
    return sheet.finish(left + 22, TOP + HEIGHT + 26)


def _panel(sheet: Sheet, left: float, width: float, values: NDArray[np.float32], across: str, title: str) -> None:
    rows, columns = values.shape
    sheet.write(left, TOP - 8, title, 9.5)
    sheet.image(left, TOP, width, HEIGHT, _shade(values))
    for row in _ticks(rows):
        sheet.write(left - 4, TOP + (row + 0.5) / rows * HEIGHT + 2.6, str(row), 8, align="right")
    for column in _ticks(columns):
        sheet.write(left + (column + 0.5) / columns * width, TOP + HEIGHT + 11, str(column), 8, align="center")
    sheet.write(left - 25, TOP + HEIGHT / 2, "position", 9, MUTED, align="center", upward=True)
    sheet.write(left + width / 2, TOP + HEIGHT + 25, across, 9, MUTED, align="center")


def _ticks(count: int) -> list[int]:
    return [*range(0, count - count // 8, max(1, count // 4)), count - 1]


def _shade(values: NDArray[np.float32]) -> NDArray[np.uint8]:
    return np.asarray(colormaps["RdBu_r"]((values + 1) / 2, bytes=True))
