"""Line charts: learning curves, pruning curves and the report's plots."""

import io
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import cycle

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from heedful.views.labels import SIGNATURE

_COLOURS = ("#1f6fb2", "#d9731a", "#3b8f5a", "#7b52ab", "#7b8794")
_MOST_MARKED = 20  # A line of more points is drawn without them.
Points = Mapping[float, float]


@dataclass(frozen=True)
class Chart:
    x: str
    y: str
    lines: Mapping[str, Points]
    log_x: bool = False
    from_zero: bool = True
    note: str = ""

    def draw(self, axes: Axes) -> None:
        drawn, ticks = [], set[float]()
        for points, colour, marker in zip(self.lines.values(), cycle(_COLOURS), cycle("os^Dv")):
            known = sorted(x for x in points if math.isfinite(x + points[x]))  # An experiment may have given nothing.
            style, ticks = f"{marker}-" if len(points) <= _MOST_MARKED else "-", ticks | set(known)
            drawn += axes.plot(known, [points[x] for x in known], style, color=colour, lw=1.3, ms=4)
        if self.log_x and ticks:
            round_numbers = [x for x in (10, 20, 50, 100, 200, 500) if min(ticks) / 2 < x < max(ticks) * 2]
            shown = sorted(ticks) if all(x % 1 == 0 for x in ticks) else round_numbers
            axes.set_xscale("log")
            axes.minorticks_off()
            axes.set_xticks(shown, [f"{x:g}" for x in shown])
        axes.set(xlabel=self.x, ylabel=self.y)
        if self.from_zero:
            axes.set_ylim(0, 1.08 * max(axes.dataLim.y1, 1))
        axes.set_title(self.note, fontsize=8, color="#52606d", loc="left", parse_math=False, wrap=True)
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(alpha=0.25)
        if any(self.lines):
            for text in axes.legend(drawn, list(self.lines), frameon=False, fontsize=9).get_texts():
                text.set_parse_math(False)


def picture(charts: Sequence[Chart], suffix: str = "png") -> bytes:
    """The charts side by side."""
    figure = Figure(figsize=(2 + 4 * len(charts), 3.6), layout="constrained")
    for axes, chart in zip(figure.subplots(1, len(charts), squeeze=False)[0], charts, strict=True):
        chart.draw(axes)
    buffer = io.BytesIO()
    figure.savefig(buffer, format=suffix, dpi=120, metadata={"Creator": SIGNATURE})
    return buffer.getvalue()


def learning_charts(metrics: Sequence[Mapping[str, float]]) -> list[Chart]:
    """The losses against time, and validation BLEU if the run has it."""

    def over_time(key: str) -> Points:
        return {line["seconds"] / 60: line[key] for line in metrics if key in line}

    names = {"nll": "training NLL", "dev_nll": "validation NLL", "loss": "training loss, smoothed labels"}
    if over_time("loss") == over_time("nll"):
        del names["loss"]
    charts = [Chart("minutes", "nats a token", {name: over_time(key) for key, name in names.items()})]
    return charts + [
        Chart("minutes", "validation BLEU, greedy", {"": bleu}) for bleu in [over_time("dev_bleu")] if bleu
    ]


def pruning_picture(curves: Mapping[str, Mapping[int, float]], caption: str, suffix: str = "png") -> bytes:
    """Each model's curve maps the number of heads removed to BLEU, and ends with all of them removed."""
    lines = {
        f"{name} ({max(curve)} heads)": {100 * count / max(curve): bleu for count, bleu in curve.items()}
        for name, curve in curves.items()
    }
    return picture([Chart("heads removed, least useful first (%)", "BLEU, greedy", lines, note=caption)], suffix)
