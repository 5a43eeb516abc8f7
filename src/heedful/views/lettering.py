"""Thousands of short labels as one artist. matplotlib's own text lays out every label afresh, at milliseconds each."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Literal, NamedTuple

import numpy as np
from matplotlib.artist import Artist
from matplotlib.backend_bases import RendererBase
from matplotlib.backends.backend_agg import RendererAgg
from matplotlib.colors import to_rgba
from matplotlib.font_manager import FontProperties
from matplotlib.path import Path
from matplotlib.text import Text
from matplotlib.textpath import text_to_path
from matplotlib.transforms import Affine2D, IdentityTransform

Align = Literal["left", "center", "right"]
_SHARE_BEFORE_ANCHOR = {"left": 0.0, "center": 0.5, "right": 1.0}


class Style(NamedTuple):
    """How a label is set. Each character comes from the first of `families` that has it."""

    families: tuple[str, ...]
    size: float
    color: str
    align: Align
    upward: bool
    bold: bool


class Label(NamedTuple):
    """(x, y) is on the baseline. The text is never read as mathematics or TeX."""

    x: float
    y: float
    text: str
    style: Style


class Lettering(Artist):
    """Outlines in a bitmap, where a repeated label is shaped once; real text in SVG and PDF."""

    zorder = 3

    def __init__(self, labels: Sequence[Label]) -> None:
        super().__init__()
        self.labels = labels

    def draw(self, renderer: RendererBase) -> None:
        context = renderer.new_gc()
        context.set_linewidth(0)
        context.set_snap(False)
        pixels_a_point = np.asarray(renderer.points_to_pixels(1.0)).item()
        is_bitmap = issubclass(type(renderer), RendererAgg)
        anchors = self.get_transform().transform([(label.x, label.y) for label in self.labels])
        for (x, y), (_, _, text, style) in zip(anchors, self.labels, strict=True):
            angle = 90 * style.upward
            width = width_of(text, style.families, style.size, style.bold) * pixels_a_point
            back = _SHARE_BEFORE_ANCHOR[style.align] * width
            start = (x, y - back) if style.upward else (x - back, y)
            if is_bitmap:
                place = Affine2D().scale(style.size * pixels_a_point).rotate_deg(angle).translate(*start)
                renderer.draw_path(context, _outline(text, style.families, style.bold), place, to_rgba(style.color))
                continue
            # SVG takes the alignment from this, so a label stays by its row in a viewer with other fonts.
            anchor = Text(x, y, ha=style.align, rotation_mode="anchor", transform=IdentityTransform())
            baseline = renderer.get_canvas_width_height()[1] - start[1] if renderer.flipy() else start[1]
            context.set_foreground(style.color)
            font = _font(style.families, style.bold, style.size)
            renderer.draw_text(context, start[0], baseline, text, font, angle, mtext=anchor)
        context.restore()


def width_of(text: str, families: tuple[str, ...], size: float, bold: bool = False) -> float:
    """In points, to the right edge of the last stroke."""
    vertices = np.asarray(_outline(text, families, bold).vertices)
    return size * float(vertices[:, 0].max())


@lru_cache(maxsize=4096)
def _outline(text: str, families: tuple[str, ...], bold: bool) -> Path:
    """The shape of the text at size 1."""
    vertices, codes = text_to_path.get_text_path(_font(families, bold, 1), text, ismath=False)
    if not len(vertices):
        return Path([(0, 0)])
    return Path(vertices, codes).transformed(Affine2D().scale(1 / text_to_path.FONT_SCALE))


@lru_cache(maxsize=256)
def _font(families: tuple[str, ...], bold: bool, size: float) -> FontProperties:
    weight = "bold" if bold else "normal"
    return FontProperties(family=[*families], style="normal", weight=weight, stretch="normal", size=size)
