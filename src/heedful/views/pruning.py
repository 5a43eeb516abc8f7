"""The picture of BLEU as the least useful heads are removed."""

import io
from collections.abc import Mapping
from itertools import cycle

from matplotlib.figure import Figure

from heedful.views.labels import SIGNATURE

_COLOURS = ("#1f6fb2", "#d9731a", "#3b8f5a", "#7b52ab")


def pruning_picture(curves: Mapping[str, Mapping[int, float]], caption: str, suffix: str = "png") -> bytes:
    """Each model's curve maps the number of heads removed to BLEU, and ends with all of them removed."""
    figure = Figure(figsize=(6.4, 4), layout="constrained")
    axes = figure.subplots()
    lines = [
        axes.plot([100 * count / max(curve) for count in curve], list(curve.values()), "o-", color=colour)[0]
        for curve, colour in zip(curves.values(), cycle(_COLOURS))
    ]
    legend = axes.legend(lines, [f"{name} ({max(curve)} heads)" for name, curve in curves.items()], frameon=False)
    for text in legend.get_texts():
        text.set_parse_math(False)
    axes.set_title(caption, fontsize=8, color="#52606d", loc="left", parse_math=False, wrap=True)
    axes.set(xlabel="heads removed, least useful first (%)", ylabel="BLEU, greedy", ylim=(0, None))
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.25)
    picture = io.BytesIO()
    figure.savefig(picture, format=suffix, dpi=130, metadata={"Creator": SIGNATURE})
    return picture.getvalue()
