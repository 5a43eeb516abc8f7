"""The picture of the sinusoidal positions (section 3.5)."""

import numpy as np
from matplotlib import colormaps
from numpy.typing import NDArray

from heedful.views.sheet import MARGIN, MUTED, Sheet

SIDE, GAP = 190.0, 44.0
TOP = MARGIN + 58


def positions_picture(table: NDArray[np.float32]) -> Sheet:
    """The table, [position, d_model], and how alike its rows are. Interleaved, sines and cosines hide each other."""
    sheet = Sheet()
    sheet.write(MARGIN, MARGIN + 12, "Sinusoidal positions", 13, bold=True)
    sheet.write(
        MARGIN, MARGIN + 29, "One row is added to each piece. Early dimensions turn fast, late ones slowly.", 9.5
    )
    positions, dimensions = range(len(table)), range(table.shape[1])
    left = MARGIN + 36
    for first, title in enumerate(["Even dimensions: sines", "Odd dimensions: cosines"]):
        _panel(sheet, left, _shade("RdBu_r", (table[:, first::2] + 1) / 2), title, "dimension", dimensions[first::2])
        left += SIDE + GAP
    _legend(sheet, left - GAP + 8, "RdBu_r", -1)

    unit = table / np.linalg.norm(table, axis=1, keepdims=True)
    similarity = unit @ unit.T
    least = float(np.floor(10 * similarity.min()) / 10)
    left += GAP
    colors = _shade("Purples", (similarity - least) / (1 - least))
    _panel(sheet, left, colors, "Cosine similarity of two rows", "position", positions)
    _legend(sheet, left + SIDE + 8, "Purples", least)
    return sheet.finish(left + SIDE + 36, TOP + SIDE + 26)


def _panel(sheet: Sheet, left: float, colors: NDArray[np.uint8], title: str, across: str, columns: range) -> None:
    sheet.write(left, TOP - 7, title, 9.5, bold=True)
    sheet.image(left, TOP, SIDE, SIDE, colors)
    for place, row in _ticks(range(len(colors))):
        sheet.write(left - 4, TOP + place + 2.6, row, 8, align="right")
    for place, column in _ticks(columns):
        sheet.write(left + place, TOP + SIDE + 11, column, 8, align="center")
    sheet.write(left - 22, TOP + SIDE / 2, "position", 9, MUTED, align="center", upward=True)
    sheet.write(left + SIDE / 2, TOP + SIDE + 25, across, 9, MUTED, align="center")


def _ticks(numbers: range) -> list[tuple[float, str]]:
    count = len(numbers)
    return [((index + 0.5) / count * SIDE, str(numbers[index])) for index in range(0, count, max(1, count // 4))]


def _legend(sheet: Sheet, left: float, colormap: str, least: float) -> None:
    sheet.image(left, TOP, 7, SIDE, _shade(colormap, np.linspace(1, 0, 128, dtype=np.float32)[:, None]))
    for share in (0, 0.5, 1):
        label = f"{1 - share * (1 - least):g}".replace("-", "−")
        sheet.write(left + 10, TOP + share * SIDE + 2.6, label, 8, MUTED)


def _shade(colormap: str, shares: NDArray[np.floating]) -> NDArray[np.uint8]:
    return np.asarray(colormaps[colormap](shares, bytes=True))
