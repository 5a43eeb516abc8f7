"""The picture that training leaves behind."""

import io
from collections.abc import Mapping, Sequence

from matplotlib.figure import Figure


def learning_curve(metrics: Sequence[Mapping[str, float]]) -> bytes:
    """Loss and validation BLEU against time, as a PNG."""
    figure = Figure(figsize=(9, 3.4), layout="constrained")
    losses, bleu = figure.subplots(1, 2, sharex=True)
    curves = (
        (losses, "loss", "training loss, smoothed labels", "-", "#9aa5b1"),
        (losses, "nll", "training NLL", "-", "#1f6fb2"),
        (losses, "dev_nll", "validation NLL", "o-", "#d9731a"),
        (bleu, "dev_bleu", None, "o-", "#d9731a"),
    )
    for axes, key, label, style, colour in curves:
        lines = [line for line in metrics if key in line]
        minutes = [line["seconds"] / 60 for line in lines]
        axes.plot(minutes, [line[key] for line in lines], style, color=colour, label=label, linewidth=1.2)
    for axes, name in ((losses, "nats a token"), (bleu, "validation BLEU, greedy")):
        axes.set(xlabel="minutes", ylabel=name, xlim=(0, None), ylim=(0, 1.08 * max(axes.dataLim.y1, 1)))
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(alpha=0.25)
    losses.legend(frameon=False)
    picture = io.BytesIO()
    figure.savefig(picture, format="png", dpi=120)
    return picture.getvalue()
