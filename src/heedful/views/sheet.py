"""A figure laid out by hand, in points from its top left corner.

One set of axes holds every panel: a grid of real axes and ticks takes several times as long to draw.
"""

import io
import unicodedata
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import matplotlib.style
import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from numpy.typing import NDArray

from heedful.views.fonts import BASE_FAMILY, families_for
from heedful.views.labels import SIGNATURE
from heedful.views.lettering import Align, Label, Lettering, Style, width_of

INK = "#1c2330"
MUTED = "#5b6575"
RULE = "#c9ced8"
MARGIN = 14.0
DPI = 200
SCREEN_DPI = 110
MOST_PIXELS = 12e6  # A larger figure gets fewer dots an inch.
FORMATS = ("png", "svg", "pdf")


class Sheet:
    """A blank figure to write on and to place images on. Call `finish` to cut it to size, and then `render`.

    `text` is all the user's text that will be written, so that fonts can be found for it.
    """

    def __init__(self, text: str = "") -> None:
        self.families = families_for(text)
        self.labels: list[Label] = []
        with own_style():
            self.figure = Figure(facecolor="white")
            self.axes = self.figure.add_axes((0, 0, 1, 1))
        self.axes.set_axis_off()
        self.axes.set_autoscale_on(False)
        self.axes.add_artist(Lettering(self.labels))

    def finish(self, right: float, bottom: float) -> "Sheet":
        """Cut the sheet to what was drawn."""
        width = right + MARGIN
        height = bottom + MARGIN
        self.figure.set_size_inches(width / 72, height / 72)
        self.axes.set(xlim=(0, width), ylim=(height, 0))
        return self

    def write(
        self,
        x: float,
        y: float,
        text: str,
        size: float,
        color: str = INK,
        *,
        align: Align = "left",
        upward: bool = False,
        bold: bool = False,
    ) -> None:
        """Write one line, with (x, y) on its baseline. `upward` text is read from the bottom to the top."""
        # Bold is for our own headings: a fallback font may not have that weight.
        families = (BASE_FAMILY,) if bold else self.families
        self.labels.append(Label(x, y, text, Style(families, size, color, align, upward, bold)))

    def paragraph(self, x: float, y: float, text: str, size: float, width: float, color: str = INK) -> float:
        """Write wrapped text below `y`, and return where it ends."""
        for line in wrap(text, size, width):
            y += 1.35 * size
            self.write(x, y, line, size, color)
        return y

    def image(self, x: float, y: float, width: float, height: float, colors: NDArray[np.uint8]) -> None:
        """Stretch `colors`, [row, column, RGBA], over a framed rectangle whose top left corner is (x, y)."""
        extent = (x, x + width, y + height, y)
        self.axes.imshow(colors, extent=extent, origin="upper", aspect="auto", interpolation="none")
        self.axes.add_artist(Rectangle((x, y), width, height, fill=False, edgecolor=RULE, linewidth=0.5))

    def widest(self, texts: Sequence[str], size: float) -> float:
        """The width of the widest text, in points."""
        with own_style():
            return max(width_of(text, self.families, size) for text in texts)

    def render(self, format: str) -> bytes:
        """The content of a file in one of `FORMATS`. It holds no date, so the same figure gives the same bytes."""
        width, height = self.figure.get_size_inches()
        dpi = min(DPI, (MOST_PIXELS / (width * height)) ** 0.5)
        options: dict[str, dict[str, Any]] = {
            "png": {"metadata": {"Software": SIGNATURE}, "dpi": dpi, "pil_kwargs": {"compress_level": 3}},
            "svg": {"metadata": {"Creator": SIGNATURE, "Date": None}},
            "pdf": {"metadata": {"Creator": SIGNATURE, "CreationDate": None}},
        }
        buffer = io.BytesIO()
        with own_style():
            self.figure.savefig(buffer, format=format, **options[format])
        return buffer.getvalue()

    def _repr_png_(self) -> tuple[bytes, dict[str, int]]:
        """With a width, or a notebook would show the print resolution pixel for pixel."""
        return self.render("png"), {"width": round(SCREEN_DPI * self.figure.get_figwidth())}


def wrap(text: str, size: float, width: float) -> list[str]:
    """Break at spaces, or anywhere in text that has none. Widths are estimated, on the generous side."""
    room = width / size
    lines = []
    line = ""
    for character in text:
        line += character
        if sum(map(_ems, line)) > room:
            if " " in line:
                full, _, line = line.rpartition(" ")
            else:
                full = line[:-1]
                line = character
            lines.append(full)
    return [*lines, line] if line else lines


def _ems(character: str) -> float:
    """About how wide a character is, as a share of the font's size."""
    if unicodedata.east_asian_width(character) in "WF":
        return 1.05
    return 0.75 if character.isupper() else 0.57


@contextmanager
def own_style() -> Iterator[None]:
    """Keep the user's matplotlib settings out, and text as text in vector files."""
    ours = {"svg.fonttype": "none", "svg.hashsalt": SIGNATURE, "pdf.fonttype": 42, "image.composite_image": False}
    with matplotlib.style.context(["default", ours]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")  # `families_for` has said so, once.
        yield
