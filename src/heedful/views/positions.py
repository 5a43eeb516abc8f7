"""The picture of the sinusoidal positions (section 3.5)."""

import numpy as np
from numpy.typing import NDArray

from heedful.views.sheet import MARGIN, Sheet, own_style


def positions_picture(table: NDArray[np.float32]) -> Sheet:
    """The table, [position, d_model], and how alike its rows are. Interleaved, sines and cosines hide each other."""
    unit = table / np.linalg.norm(table, axis=1, keepdims=True)
    sheet = Sheet()
    sheet.write(MARGIN, 26, "Sinusoidal positions", 13, bold=True)
    sheet.write(MARGIN, 43, "One row is added to each piece. Early dimensions turn fast, late ones slowly.", 9.5)
    # A title, the name of the x axis, the values, the axis's length, the colours, and the bottom of their scale.
    panels = [
        ("Even dimensions: sines", "dimension", table[:, ::2], table.shape[1], "RdBu_r", -1),
        ("Odd dimensions: cosines", "dimension", table[:, 1::2], table.shape[1], "RdBu_r", -1),
        ("Cosine similarity of two rows", "position", unit @ unit.T, len(table), "Purples", None),
    ]
    with own_style():
        row = sheet.figure.subplots(1, 3, gridspec_kw={"left": 0.06, "right": 0.96, "top": 0.75, "bottom": 0.15})
        for axes, (title, across, values, width, colors, least) in zip(row, panels, strict=True):
            extent = (0, width, len(table), 0)
            image = axes.imshow(values, colors, vmin=least, vmax=1, extent=extent, aspect="auto", interpolation="none")
            axes.set(title=title, xlabel=across, ylabel="position")
            sheet.figure.colorbar(image, ax=axes, format="%g")
    return sheet.finish(960, 300)
