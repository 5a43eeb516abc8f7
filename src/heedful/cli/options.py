"""Options that several commands share. Nothing here, or at the top of any command's file, may import torch."""

from pathlib import Path
from typing import Annotated

import typer

from heedful.errors import HeedfulError
from heedful.presets import PRESETS

Model = Annotated[str, typer.Option("--model", metavar="RUN", help="A run folder, or 'bundled'.")]
Pair = Annotated[
    str | None, typer.Option("--pair", metavar="en-de", help="Source and target language.", show_default=False)
]
Dev = Annotated[str | None, typer.Option("--dev", metavar="CORPUS", help="The validation set.", show_default=False)]
Encoding = Annotated[str | None, typer.Option("--encoding", help="How the text is encoded.", show_default="UTF-8")]
Beam = Annotated[int | None, typer.Option("--beam", metavar="K", help="Beam width; 1 is greedy.", show_default="4")]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]
Threads = Annotated[int | None, typer.Option("--threads", help="CPU threads.", show_default="all cores")]
Device = Annotated[str, typer.Option("--device", help="auto, cpu, cuda, cuda:N or mps.")]
Precision = Annotated[str, typer.Option("--precision", help="auto, fp32 or bf16.")]

Out = Annotated[str, typer.Option("--out", metavar="RUN", help="The run folder. The same command resumes it.")]
Preset = Annotated[str, typer.Option("--preset", metavar="NAME", help=f"One of {', '.join(PRESETS)}.")]
Minutes = Annotated[float | None, typer.Option("--minutes", help="Train for this long.", show_default="3 for quick")]
Steps = Annotated[int | None, typer.Option("--steps", help="Or for this many updates: then a seed repeats a run.")]
Seed = Annotated[int | None, typer.Option("--seed", help="For the weights, the batches and dropout.", show_default="1")]
Config = Annotated[
    Path | None, typer.Option("--config", metavar="FILE.toml", help="Settings that replace the preset's.")
]
Set = Annotated[
    list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="One setting, such as model.heads=8. Repeatable.")
]


def settings(changes: list[str] | None) -> dict[str, str]:
    for change in changes or []:
        if "=" not in change:
            raise HeedfulError(f"--set needs KEY=VALUE, as in --set model.heads=8, not {change!r}.")
    return {key.strip(): value for key, _, value in (change.partition("=") for change in changes or [])}
